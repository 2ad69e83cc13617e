#!/bin/sh
# Runs a native program, and those that it starts, under callgrind.
exec valgrind --quiet --tool=callgrind --trace-children=yes --compress-strings=no --compress-pos=no \
  --callgrind-out-file="$ALMA_OUT/profile/%p.callgrind" "$@"
