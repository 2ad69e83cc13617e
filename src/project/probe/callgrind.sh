#!/bin/sh
# Runs a native program, and those that it starts, under callgrind.
# Go's signals for preemption confuse valgrind.
export GODEBUG="${GODEBUG:+$GODEBUG,}asyncpreemptoff=1"
exec valgrind --quiet --tool=callgrind --trace-children=yes --compress-strings=no --compress-pos=no \
  --callgrind-out-file="$ALMA_OUT/profile/%p.callgrind" "$@"
