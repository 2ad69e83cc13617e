#!/bin/sh
# Cargo starts every test, benchmark and program through this.
[ "$ALMA_WATCH" != native ] || exec "$ALMA_PROBE/callgrind.sh" "$@"
[ "$ALMA_WATCH:${ALMA_TEST-}" = tests: ] || exec "$@"
# Where Cargo keeps a test differs between its versions; how it starts one does not. It waits for a test as its
# parent, where `cargo run` becomes the program and a doctest is rustdoc's child.
if [ -z "${NEXTEST-}" ] && [ "$(readlink "/proc/$PPID/exe")" != "$(readlink -f "${CARGO-}")" ]; then
  [ -n "${LLVM_PROFILE_FILE-}" ] || exec "$@"
  # The lines of a doctest count if it passes.
  LLVM_PROFILE_FILE="${TMPDIR:-/tmp}/$$.doctest.%p.profraw" "$@" || exit
  mv "${TMPDIR:-/tmp}/$$".doctest.*.profraw "$ALMA_OUT/lines" 2>/dev/null
  exec "$ALMA_PROBE/rust/maps.sh" "$1"
fi

program=$1
shift
target=${program##*/}
target=$CARGO_PKG_NAME/${target%-*}
log=$ALMA_OUT/tests/$$.libtest
export ALMA_TEST="$target"
echo "$target" >"$log.target"
if grep -q -a RUST_TEST_NOCAPTURE "$program"; then
  cat "$ALMA_PROBE/without.txt" "$ALMA_PROBE/skip.txt" 2>/dev/null |
    awk -v start="$target::" 'index($0, start) == 1 { print substr($0, length(start) + 1) }' >"${TMPDIR:-/tmp}/left-out.$$"
  if [ -s "${TMPDIR:-/tmp}/left-out.$$" ]; then
    # No test is called `?`, and with no name all would run. Names hold no spaces.
    # shellcheck disable=SC2046
    set -- "$@" --exact '?' $("$program" "$@" --list | sed -n 's/: \(test\|benchmark\)$//p' | grep -v -x -F -f "${TMPDIR:-/tmp}/left-out.$$")
  fi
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
! grep -q -s -x -F "$target::main" "$ALMA_PROBE/without.txt" "$ALMA_PROBE/skip.txt" || exit 0
"$program" "$@"
status=$?
if [ "$status" = 0 ]; then echo "ok main"; else echo "failed main"; fi >"$log"
exit "$status"
