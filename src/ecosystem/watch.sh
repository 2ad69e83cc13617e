#!/bin/sh
# Runs one command with the probes attached, then gathers the JUnit and LCOV files that it wrote.
export ALMA_PROBE="$ALMA_IN/probe"
mkdir -p "$ALMA_OUT/tests" "$ALMA_OUT/lines" "$ALMA_OUT/harness" "$ALMA_OUT/profile"

export PYTHONPATH="$ALMA_PROBE/python${PYTHONPATH:+:$PYTHONPATH}"
export TOX_OVERRIDE="testenv.pass_env+=ALMA_*,PYTHONPATH${TOX_OVERRIDE:+;$TOX_OVERRIDE}"
export PATH="$ALMA_PROBE/bin:$PATH"
for site in ./*/lib/python3*/site-packages ./.[!.]*/lib/python3*/site-packages \
  ./*/.venv/lib/python3*/site-packages ./*/*/.venv/lib/python3*/site-packages \
  "$ALMA_REPO"/.venv/lib/python3*/site-packages "$HOME"/.local/lib/python3*/site-packages; do
  [ ! -d "$site" ] || cp -f "$ALMA_PROBE/python/alma.pth" "$site" 2>/dev/null
done

if ALMA_NODE=$(command -v node); then
  export ALMA_NODE PATH="$ALMA_PROBE/node/bin:$PATH"
fi

machine=$(uname -m | tr '[:lower:]' '[:upper:]')
export "CARGO_TARGET_${machine}_UNKNOWN_LINUX_GNU_RUNNER=$ALMA_PROBE/rust/runner.sh"
export "CARGO_TARGET_${machine}_UNKNOWN_LINUX_MUSL_RUNNER=$ALMA_PROBE/rust/runner.sh"
export CRITERION_HOME="$ALMA_OUT/harness/criterion"
export GOFLAGS="${GOFLAGS:+$GOFLAGS }-exec=$ALMA_PROBE/go/runner.sh"

case $ALMA_WATCH in
  # Test ids that come from a set must be the same in every run.
  tests) export PYTHONHASHSEED="${PYTHONHASHSEED:-0}" ;;
  lines) ;;
  *) exec sh -c "$1" ;;
esac

(cd "$ALMA_REPO" && pwd -P) >"$ALMA_OUT/root"
# Some file systems keep coarse times, and a report must be newer than that file.
sleep 0.02
sh -c "$1"
status=$?

find . \( -name .git -o -name node_modules -o -name site-packages \) -prune -o -type f \
  \( -name '*.xml' -o -name '*.info' -o -name '*.lcov' \) -newer "$ALMA_OUT/root" -size -32768k \
  -exec sh -c 'for file; do
    if head -c 4096 "$file" | grep -q -e "<testsuite" -e "^SF:"; then
      mkdir -p "$ALMA_OUT/found/${file%/*}" && cp "$file" "$ALMA_OUT/found/$file"
    fi
  done' gather {} + 2>/dev/null
exit "$status"
