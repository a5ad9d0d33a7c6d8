#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The library and the module's interface still offer everything in recorded.txt.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

ABI=$SRC/selftests/abi
LIBRARY=$BUILD/lib/libshmemdev.so.1

# compare MODE: for the tree as it is.
compare() {
	[[ -s $TMP/now ]] ||
		"$ABI/describe.sh" "$LIBRARY" "$SRC/libshmemdev/include" "$SRC/uapi" >"$TMP/now"
	"$ABI/compare.sh" "$1" "$ABI/recorded.txt" "$TMP/now"
}

# update_after EDIT: tries to update a copy of the record from edited copies of the headers.
update_after() {
	rm -rf "$TMP/include" "$TMP/uapi"
	cp -r "$SRC/libshmemdev/include" "$SRC/uapi" "$ABI/recorded.txt" "$TMP"
	sed -i "$1" "$TMP/include/shmemdev/defs.h" "$TMP/uapi/shmemdev.h"
	"$ABI/describe.sh" "$LIBRARY" "$TMP/include" "$TMP/uapi" >"$TMP/edited"
	run "$ABI/compare.sh" add "$TMP/recorded.txt" "$TMP/edited"
}

# refused EDIT FACT
refused() {
	update_after "$1"
	expect_status 1
	expect_err "$2"
	cmp "$ABI/recorded.txt" "$TMP/recorded.txt"
}

growth_is_added() {
	update_after '/^struct shmemdev_job_leave {/,/^}/ s/^}/__u64 extra; }/'
	expect_status 0
	grep -q '^member shmemdev_job_leave.extra at [0-9]* __u64$' "$TMP/recorded.txt"
}

check "nothing recorded has been removed or altered" compare kept
check "everything is recorded" compare recorded
check "a changed constant is refused" \
	refused 's/define SHMEM_SYNC_SIZE .*/define SHMEM_SYNC_SIZE 1/' SHMEM_BCAST_SYNC_SIZE
check "a changed ioctl number is refused" \
	refused 's/CMD_JOB_JOIN = .*,/CMD_JOB_JOIN = 99,/' 'constant SHMEMDEV_JOB_JOIN'
check "a moved member is refused" \
	refused 's/__u32 nr_pes;/__u64 extra; &/' 'shmemdev_job_create.rank'
check "a public structure may not grow" \
	refused 's/int num_contexts;/& int extra;/' 'size shmem_team_config_t'
check "an ioctl's structure may grow at its end" growth_is_added
finish
