#!/usr/bin/env bash
# Finds or downloads the alma binary, and gives its path as the step's output.
set -euo pipefail

fail() {
  echo "::error title=alma::$1"
  exit "$2"
}

if [ -n "${INPUT_ALMA_PATH:-}" ]; then
  if [[ $INPUT_ALMA_PATH == *[[:cntrl:]]* || ! -f $INPUT_ALMA_PATH || ! -x $INPUT_ALMA_PATH ]]; then
    fail "alma-path is not an executable file. Build or install alma in an earlier step." 2
  fi
  echo "path=$(realpath -- "$INPUT_ALMA_PATH")" >>"$GITHUB_OUTPUT"
  exit 0
fi

version=${INPUT_VERSION#v}
[[ $version =~ ^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.]+)?$ ]] || fail "version is not a release such as 0.1.0." 2
case "$(uname -s) $(uname -m)" in
  "Linux x86_64") target=x86_64-unknown-linux-musl ;;
  "Linux aarch64") target=aarch64-unknown-linux-musl ;;
  "Darwin arm64") target=aarch64-apple-darwin ;;
  *) fail "There is no release of alma for this runner. Use an Ubuntu runner, or alma-path." 2 ;;
esac

archive=alma-$version-$target.tar.gz
pinned=$(cd "$(dirname "$0")" && pwd)/SHA256SUMS
cd "$(mktemp -d "$RUNNER_TEMP/alma-download.XXXXXX")"

download() {
  curl --fail --silent --show-error --location --retry 3 --output "$1" \
    "${ALMA_RELEASES_URL:-https://github.com/alma/alma/releases/download}/v$version/$1" ||
    fail "Cannot download $1. Check the version, or build alma and give alma-path." 3
}

listed_in() {
  [ ! -f "$1" ] || awk -v name="$archive" '$2 == name { print $1 }' "$1"
}

# A release writes its checksums beside this script, so that pinning the Action pins the binary.
expected=$(listed_in "$pinned")
if [ -z "$expected" ]; then
  download SHA256SUMS
  expected=$(listed_in SHA256SUMS)
fi
download "$archive"
actual=$(if command -v sha256sum >/dev/null; then sha256sum "$archive"; else shasum -a 256 "$archive"; fi)
[ "${actual%% *}" = "$expected" ] || fail "$archive does not have its published checksum, so it was not run." 3

tar -xzf "$archive" alma
echo "path=$PWD/alma" >>"$GITHUB_OUTPUT"
