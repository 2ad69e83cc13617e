# shellcheck shell=sh
export GOFLAGS="${GOFLAGS:+$GOFLAGS }-exec=$ALMA_PROBE/go/runner.sh"
