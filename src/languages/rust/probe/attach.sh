# shellcheck shell=sh
machine=$(uname -m | tr '[:lower:]' '[:upper:]')
export "CARGO_TARGET_${machine}_UNKNOWN_LINUX_GNU_RUNNER=$ALMA_PROBE/rust/runner.sh"
export "CARGO_TARGET_${machine}_UNKNOWN_LINUX_MUSL_RUNNER=$ALMA_PROBE/rust/runner.sh"
export CRITERION_HOME="$ALMA_OUT/harness/criterion"

# callgrind needs line tables.
[ "$ALMA_WATCH" != native ] || export CARGO_PROFILE_RELEASE_DEBUG=1 CARGO_PROFILE_RELEASE_STRIP=none \
  CARGO_PROFILE_BENCH_DEBUG=1 CARGO_PROFILE_BENCH_STRIP=none
