#!/bin/sh
# `go test` and `go run` start every program through this.
[ "$ALMA_WATCH" != native ] || exec "$ALMA_PROBE/callgrind.sh" "$@"
program=$1
shift
case ${ALMA_TEST-}:$program:$GOFLAGS in
  :*.test:*-coverpkg=./...*) tracer=$ALMA_PROBE/go/lines.sh ;;
  *) tracer= ;;
esac
folder=${PWD#"$ALMA_REPO"}
folder=${folder#/}
# A test is left out with any subtest whose lines must not count, but is skipped only if it is named itself.
left_out=${TMPDIR:-/tmp}/left-out.$$
for list in skip without; do sed "s/^/$list /" "$ALMA_PROBE/$list.txt"; done 2>/dev/null |
  awk -v start="${folder:-.}::" '{ id = substr($0, length($1) + 2) } index(id, start) == 1 {
    if (split(substr(id, length(start) + 1), name, "/") == 1 || $1 == "without") print name[1]
  }' >"$left_out"
case ${ALMA_TEST-}:$program in
  :*.test)
    [ ! -s "$left_out" ] ||
      set -- "$@" "-test.run=^($("$program" -test.list . | grep -E '^[[:alnum:]_]+$' | grep -v -x -F -f "$left_out" | paste -s -d '|'))\$"
    ;;
esac
case $ALMA_WATCH:${ALMA_TEST-}:$program in
  tests::*.test) log=$ALMA_OUT/tests/$$.gotest ;;
  harness::*.test) log=$ALMA_OUT/harness/$$.gobench ;;
  *) exec ${tracer:+"$tracer"} "$program" "$@" ;;
esac

# From 1.20, Go can start each of its own lines with a control character. Before, that is added here.
frame=
if [ "$ALMA_WATCH" = tests ]; then
  set -- "$@" -test.failfast=false -test.v
  if grep -q -a test2json "$program"; then set -- "$@" -test.v=test2json; else frame=$(printf '\026'); fi
fi
export ALMA_TEST="$program"
${tracer:+"$tracer"} "$program" "$@" >"$log.printed" 2>&1
status=$?
{ echo "$folder" && sed -E "s/^ *(=== |--- )/$frame&/" "$log.printed"; } >"$log"
tr -d '\026' <"$log.printed"
exit "$status"
