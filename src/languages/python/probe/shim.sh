#!/bin/sh
# Stands before python and pytest on PATH, so that a script which sets its own PYTHONPATH keeps the probe.
case ${PYTHONPATH-} in
  *"$ALMA_PROBE"*) ;;
  *) export PYTHONPATH="$ALMA_PROBE/python${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
real=$(PATH=${PATH##*"$ALMA_PROBE/bin:"} command -v "${0##*/}") || { echo "${0##*/}: not found" >&2 && exit 127; }
exec "$real" "$@"
