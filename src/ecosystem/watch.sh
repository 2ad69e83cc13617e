#!/bin/sh
# Runs one command with the probes attached, then gathers the JUnit and LCOV files that it wrote.
export ALMA_PROBE="$ALMA_IN/probe"
mkdir -p "$ALMA_OUT/tests" "$ALMA_OUT/lines" "$ALMA_OUT/found"

export PYTHONPATH="$ALMA_PROBE/python${PYTHONPATH:+:$PYTHONPATH}"
# Test ids that come from a set must be the same in every run.
export PYTHONHASHSEED="${PYTHONHASHSEED:-0}"
export TOX_OVERRIDE="testenv.pass_env+=ALMA_*,PYTHONPATH${TOX_OVERRIDE:+;$TOX_OVERRIDE}"
[ -d "$HOME/.local/lib" ] || export PYTHONUSERBASE="${PYTHONUSERBASE:-$ALMA_PROBE/python}"
for site in ./*/lib/python3*/site-packages ./.[!.]*/lib/python3*/site-packages \
  "$ALMA_REPO"/.venv/lib/python3*/site-packages "$HOME"/.local/lib/python3*/site-packages; do
  [ ! -d "$site" ] || cp -f "$ALMA_PROBE/python/alma.pth" "$site" 2>/dev/null
done

: >"$ALMA_OUT/started"
sh -c "$1"
status=$?

find . \( -name .git -o -name node_modules -o -name site-packages \) -prune -o -type f \
  \( -name '*.xml' -o -name '*.info' -o -name '*.lcov' \) -newer "$ALMA_OUT/started" -size -32768k \
  -exec sh -c 'for file; do
    if head -c 4096 "$file" | grep -q -e "<testsuite" -e "^SF:"; then
      mkdir -p "$ALMA_OUT/found/${file%/*}" && cp "$file" "$ALMA_OUT/found/$file"
    fi
  done' gather {} + 2>/dev/null
exit "$status"
