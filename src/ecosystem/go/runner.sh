#!/bin/sh
# `go test` and `go run` start every program through this.
[ "$ALMA_WATCH" != native ] || exec "$ALMA_PROBE/callgrind.sh" "$@"
program=$1
shift
case $ALMA_WATCH:${ALMA_TEST-}:$program in
  tests::*.test) log=$ALMA_OUT/tests/$$.gotest && set -- "$@" -test.v=test2json -test.failfast=false ;;
  harness::*.test) log=$ALMA_OUT/harness/$$.gobench ;;
  *) exec "$program" "$@" ;;
esac

export ALMA_TEST="$program"
folder=${PWD#"$ALMA_REPO"}
echo "${folder#/}" >"$log"
"$program" "$@" >>"$log" 2>&1
status=$?
tail -n +2 "$log" | tr -d '\026'
exit "$status"
