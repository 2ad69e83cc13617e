#!/bin/sh
# Runs one command with the probes attached, then gathers the JUnit and LCOV files that it wrote.
export ALMA_PROBE="$ALMA_IN/probe"
mkdir -p "$ALMA_OUT/tests" "$ALMA_OUT/lines" "$ALMA_OUT/harness" "$ALMA_OUT/profile"

for script in "$ALMA_PROBE"/*/attach.sh; do
  # shellcheck source=/dev/null
  . "$script"
done

case $ALMA_WATCH in
  tests | lines) ;;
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
