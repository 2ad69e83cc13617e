#!/bin/sh
# Cargo starts every test, benchmark and program through this.
[ "$ALMA_WATCH" != native ] || exec "$ALMA_PROBE/callgrind.sh" "$@"
case $ALMA_WATCH:${ALMA_TEST-}:$1 in
  tests::*/deps/*) ;;
  *) exec "$@" ;;
esac

program=$1
shift
target=${program##*/}
target=$CARGO_PKG_NAME/${target%-*}
log=$ALMA_OUT/tests/$$.libtest
export ALMA_TEST="$target"
echo "$target" >"$log.target"
if grep -q -a RUST_TEST_NOCAPTURE "$program"; then
  # Newer harnesses warn that the option is deprecated. If it goes, what they print is read instead.
  if "$program" --help 2>/dev/null | grep -q -e --logfile; then
    exec "$program" --logfile "$log" "$@"
  fi
  "$program" "$@" >"$log.printed"
  status=$?
  cat "$log.printed"
  sed -n 's/^test \([^ ]*\).* \.\.\. \(ok\|FAILED\|ignored\).*/\2 \1/p' "$log.printed" >"$log"
  exit "$status"
fi

# A test with `harness = false` is one test.
"$program" "$@"
status=$?
if [ "$status" = 0 ]; then echo "ok main"; else echo "failed main"; fi >"$log"
exit "$status"
