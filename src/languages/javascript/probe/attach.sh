# shellcheck shell=sh
if ALMA_NODE=$(command -v node); then
  export ALMA_NODE PATH="$ALMA_PROBE/node/bin:$PATH"
fi
