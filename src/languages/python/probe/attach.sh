# shellcheck shell=sh
export PYTHONPATH="$ALMA_PROBE/python${PYTHONPATH:+:$PYTHONPATH}"
export TOX_OVERRIDE="testenv.pass_env+=ALMA_*,PYTHONPATH${TOX_OVERRIDE:+;$TOX_OVERRIDE}"
export PATH="$ALMA_PROBE/bin:$PATH"
for site in ./*/lib/python3*/site-packages ./.[!.]*/lib/python3*/site-packages \
  ./*/.venv/lib/python3*/site-packages ./*/*/.venv/lib/python3*/site-packages \
  "$ALMA_REPO"/.venv/lib/python3*/site-packages "$HOME"/.local/lib/python3*/site-packages; do
  [ ! -d "$site" ] || cp -f "$ALMA_PROBE/python/alma.pth" "$site" 2>/dev/null
done

# Test ids that come from a set must be the same in every run.
[ "$ALMA_WATCH" != tests ] || export PYTHONHASHSEED="${PYTHONHASHSEED:-0}"
