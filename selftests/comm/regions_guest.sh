#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Long private blocks through the module's regions. Yama refuses alice process_vm_readv.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
export SHMEMDEV_BACKEND=device
PROVIDER=$SRC/selftests/dma/provider.sh
YAMA=/proc/sys/kernel/yama/ptrace_scope
MOST_REGIONS=/sys/module/shmemdev/parameters/max_user_regions

# as_alice COUNT CASE [ARGUMENT]: all reach the end but one that the case kills.
as_alice() {
	RANKS=$1 succeeds as-user alice "$BUILD/selftests/comm/regions" "${@:2}"
	expect_equal "$(grep -c 'is done$' "$TMP/out")" $(($1 - $([[ $2 == death ]] && echo 1 || echo 0)))
	[[ ! -s $TMP/err ]] || fail "the library has spoken"
}

counter() {
	cat "/sys/class/misc/shmem0/statistics/$1"
}

# with FILE VALUE COMMAND...
with() {
	# shellcheck disable=SC2064
	trap "echo $(<"$1") >$1" EXIT
	echo "$2" >"$1"
	"${@:3}"
}

given_up() {
	local form
	for form in blocking wait test destroy; do
		as_alice 2 alone "$form"
	done
}

# Each PE is process 1 and has the same addresses, so process_vm_readv would read the caller's own
# memory, and succeed.
pid_namespaces() {
	local before
	before=$(counter region_bytes)
	succeeds oshrun -n 2 unshare --pid --fork setarch -R \
		"$BUILD/selftests/ai/any_memory" mixed 60
	(($(counter region_bytes) > before)) || fail "no region was read"
}

with_a_channel() {
	trap '"$PROVIDER" unload' EXIT
	"$PROVIDER" load
	"$@"
}

by_dma() {
	as_alice 2 registered
	(($(counter dma_bytes) > $(counter region_bytes) / 2)) || fail "the CPU has copied most"
}

hung_channel() {
	shmemtool -W dma-timeout 500ms
	"$PROVIDER" set hold
	as_alice 2 hung
}

# The debugging kernel has no Yama. There the members make themselves unreadable.
set_scope() {
	if [[ -e $YAMA ]]; then
		echo "$1" >$YAMA
	else
		export UNREADABLE=$1
	fi
}

scope=$(cat $YAMA 2>/dev/null)
set_scope 2
check "each byte is copied once, and no region outlasts its call" as_alice 3 moves
check "a registered buffer is exposed once" as_alice 2 registered
check "one that is mapped anew takes the stage" as_alice 2 remapped
check "so does all at the user's limit" with $MOST_REGIONS 0 as_alice 2 moves staged
check "also when some members get a region" with $MOST_REGIONS 1 as_alice 3 at-the-limit
check "and on a module without regions" as_alice 2 moves old-module
check "a death during the copies fails the others, who revoke" as_alice 3 death
check "a collective that is given up revokes its region" given_up
check "random collectives between PID namespaces" pid_namespaces
check "a DMA channel makes the copy" with_a_channel by_dma
check "and its hang is an error, which names the buffer" with_a_channel hung_channel
set_scope 0
check "where process_vm_readv is allowed, no region is read" as_alice 2 registered staged
set_scope "$scope"
finish
