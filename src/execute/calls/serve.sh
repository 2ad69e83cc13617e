#!/bin/sh
# serve.sh SEED FOLDER COMMAND...
# Runs a driver's server until every request has a reply, so that a call which ends it costs that call only.
export ALMA_PROBE="$ALMA_IN/probe" PYTHONHASHSEED="$1"
cd "$ALMA_REPO/$2" || exit
shift 2
replies="$ALMA_OUT/replies.ndjson"
: >"$replies"
wanted=$(wc -l <"$ALMA_IN/requests.ndjson")
answered=0
fruitless=0
# A server that cannot start at all is not tried once for each request.
while [ "$answered" -lt "$wanted" ] && [ "$fruitless" -lt 5 ]; do
  ALMA_SKIP=$answered "$@" </dev/null >/dev/null 2>&1
  status=$?
  if [ "$(wc -l <"$replies")" -gt "$answered" ]; then fruitless=0; else fruitless=$((fruitless + 1)); fi
  [ "$status" = 0 ] || echo '{"lost":"exited"}' >>"$replies"
  answered=$(wc -l <"$replies") || exit
done
