#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The stress test, for OPERATIONS operations. stress_full.sh asks for a million.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

OPERATIONS=${OPERATIONS:-20000}
SEED=${SEED:-$RANDOM}
PROVIDER=$SRC/selftests/dma/provider.sh
LIMIT=$((60 + OPERATIONS / 5000))

# provider.sh refuses to run outside the guest, and so guards the loading that follows.
race() {
	local group
	"$PROVIDER" load 2 ordered=1 blocking=1 depth=8
	timeout -k 2 $((LIMIT * SLOW)) "$BUILD/selftests/harden/stress" "$OPERATIONS" "$SEED" \
		>"$TMP/counts" &
	group=$!
	# After a failure, the workers are still there.
	trap 'kill -KILL -- -"$group" 2>/dev/null || :' EXIT
	wait "$group"
}

echo "# SEED=$SEED"
check "stress: $OPERATIONS racing operations give documented results and leave nothing" race
[[ ! -f $TMP/counts ]] || sed 's/^/# /' "$TMP/counts"
check "stress: the modules unload" "$PROVIDER" unload
finish
