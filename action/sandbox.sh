#!/usr/bin/env bash
# Makes bubblewrap work on a stock Ubuntu runner, and changes nothing where it already does.
# If it cannot, alma itself says why when it needs the sandbox.
set -uo pipefail

works() {
  bwrap --unshare-all --ro-bind / / true 2>/dev/null
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo --non-interactive "$@"; fi
}

if ! command -v bwrap >/dev/null && command -v apt-get >/dev/null; then
  echo "Installing bubblewrap"
  install=(env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends bubblewrap)
  as_root "${install[@]}" || { as_root apt-get update -qq && as_root "${install[@]}"; }
fi

# Ubuntu 24.04 keeps user namespaces from programs without an AppArmor profile. A hosted runner is thrown
# away after the job; a self-hosted one is its owner's to change.
setting=kernel.apparmor_restrict_unprivileged_userns
if ! works && [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] && [ "$(sysctl -n "$setting" 2>/dev/null)" = 1 ]; then
  echo "Allowing user namespaces for this job"
  as_root sysctl -q -w "$setting=0"
fi
exit 0
