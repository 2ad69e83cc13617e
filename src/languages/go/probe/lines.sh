#!/bin/sh
# lines.sh PROGRAM ARGUMENTS...
# Runs a test program that was built for coverage, and reports its lines.
# From 1.20, a program that a test builds and runs counts its lines too.
export GOCOVERDIR="${TMPDIR:-/tmp}/cover.$$"
mkdir -p "$GOCOVERDIR"
"$@" -test.coverprofile="$GOCOVERDIR.own"
status=$?
[ -z "$(ls "$GOCOVERDIR")" ] || go tool covdata textfmt -i "$GOCOVERDIR" -o "$GOCOVERDIR.others"

# A block is "PACKAGE/FILE:LINE.COLUMN,LINE.COLUMN STATEMENTS COUNT".
{ GOFLAGS='' go list -m -f 'module {{.Path}} {{.Dir}}' && cat "$GOCOVERDIR.own" "$GOCOVERDIR.others"; } 2>/dev/null |
  awk -v root="$ALMA_REPO/" '
    $1 == "module" { folders[$2 "/"] = substr($3 "/", length(root) + 1) }
    $1 == "mode:" { print "{\"language\": \"go\"}" }
    $1 != "module" && $3 > 0 {
      split($1, place, ":"); split(place[2], span, /[.,]/); found = ""
      for (module in folders) if (index($1, module) == 1 && length(module) > length(found)) found = module
      lines = span[1]
      for (line = span[1] + 1; line <= span[3]; line++) lines = lines "," line
      print "{\"path\": \"" folders[found] substr(place[1], length(found) + 1) "\", \"ran\": [" lines "]}"
    }' >"$ALMA_OUT/lines/$$.go.ndjson"
exit "$status"
