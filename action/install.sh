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
here=$(cd "$(dirname "$0")" && pwd)

# Publishing writes both files beside this script, so that pinning the Action pins the binary.
if [[ ! -s $here/RELEASES_URL || ! -s $here/SHA256SUMS ]]; then
  fail "This copy of the Action was not published with a release, so it downloads nothing. Build alma and give alma-path." 2
fi
expected=$(awk -v name="$archive" '$2 == name { print $1; exit }' "$here/SHA256SUMS")
[ -n "$expected" ] || fail "This Action has no checksum for $archive. Leave version out, or use a later release of the Action." 2

cd "$(mktemp -d "$RUNNER_TEMP/alma-download.XXXXXX")"
curl --fail --silent --show-error --location --retry 3 --output "$archive" \
  "${ALMA_RELEASES_URL:-$(<"$here/RELEASES_URL")}/v$version/$archive" ||
  fail "Cannot download $archive. Try again, or build alma and give alma-path." 3
actual=$(if command -v sha256sum >/dev/null; then sha256sum "$archive"; else shasum -a 256 "$archive"; fi)
[ "${actual%% *}" = "$expected" ] || fail "$archive does not have its published checksum, so it was not run." 3

tar -xzf "$archive" alma
echo "path=$PWD/alma" >>"$GITHUB_OUTPUT"
