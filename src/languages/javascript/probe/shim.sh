#!/bin/sh
# Stands before node on PATH, so that a script which sets its own NODE_OPTIONS keeps the probe.
# The quotes inside NODE_OPTIONS are for node.
# shellcheck disable=SC2089,SC2090
case ${NODE_OPTIONS-} in
  *"$ALMA_PROBE"*) ;;
  *)
    NODE_OPTIONS="--require \"$ALMA_PROBE/node/probe.cjs\"${NODE_OPTIONS:+ $NODE_OPTIONS}"
    if [ "$ALMA_WATCH" = tests ] && NODE_OPTIONS=--test-reporter=tap "$ALMA_NODE" --version >/dev/null 2>&1; then
      NODE_OPTIONS="--test-reporter=\"$ALMA_PROBE/node/node-test.mjs\" --test-reporter-destination=stdout $NODE_OPTIONS"
    fi
    export NODE_OPTIONS
    ;;
esac
# With two reporters, each needs a destination.
case $ALMA_WATCH:" $*" in
  *" --test-reporter-destination"*) ;;
  tests:*" --test-reporter"*) set -- --test-reporter-destination=stdout "$@" ;;
esac
exec "$ALMA_NODE" "$@"
