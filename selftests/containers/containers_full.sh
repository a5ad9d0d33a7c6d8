#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# All of containers_guest.sh. Its guest has no network, so Hydra is unpacked here.
if [[ $(uname -m) != x86_64 ]]; then
	printf 'ok 1 containers # SKIP the guest needs an x86-64 host\n1..1\n'
	exit
fi
# shellcheck source=selftests/net/lives.sh
. "$(dirname "$0")/../net/lives.sh"
exec "$(dirname "$0")/../vm/run.sh" --timeout 900 -- env THOROUGH=1 MPICH_FILES="$MPICH_FILES" \
	selftests/containers/containers_guest.sh
