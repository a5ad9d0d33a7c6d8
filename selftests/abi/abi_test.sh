#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The library, the module's interface and the tools' JSON still offer everything in recorded.txt.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

ABI=$SRC/selftests/abi
LIBRARY=$BUILD/lib/libshmemdev.so.1

# compare MODE: for the tree as it is.
compare() {
	[[ -s $TMP/now ]] ||
		"$ABI/describe.sh" "$LIBRARY" "$SRC/libshmemdev/include" "$SRC/uapi" "$SRC/tools" \
			>"$TMP/now"
	"$ABI/compare.sh" "$1" "$ABI/recorded.txt" "$TMP/now"
}

# update_after EDIT: tries to update a copy of the record from edited copies of the sources.
update_after() {
	rm -rf "$TMP"/{include,uapi,tools}
	cp -r "$SRC/libshmemdev/include" "$SRC"/{uapi,tools} "$ABI/recorded.txt" "$TMP"
	sed -i "$1" "$TMP/include/shmemdev/defs.h" "$TMP/uapi/shmemdev.h" \
		"$TMP"/tools/{shmemtool/status.c,shmemperf/harness.h,oshrun/profile/trace.c}
	"$ABI/describe.sh" "$LIBRARY" "$TMP/include" "$TMP/uapi" "$TMP/tools" >"$TMP/edited"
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

renamed_keys() {
	refused 's/"heap_span"/"span"/; s/"unit/"units/; s/"dur"/"length"/' 'key shmemtool heap_span$'
	expect_err 'key shmemperf unit$'
	expect_err 'key trace dur$'
}

# keys_are_recorded TOOL FILE
keys_are_recorded() {
	jq -r --arg tool "$1" '.. | objects | keys[] | "key \($tool) \(.)"' "$2" >"$TMP/keys"
	[[ -s $TMP/keys ]] || fail "$1 printed no keys"
	expect_equal "$(grep -vxFf "$ABI/recorded.txt" "$TMP/keys")" ''
}

real_output() {
	local option
	succeeds oshrun -n 2 --trace "$TMP/trace" "$BUILD/examples/hello"
	keys_are_recorded trace "$TMP/trace"
	succeeds oshrun -n 2 shmemperf --json g_8
	keys_are_recorded shmemperf "$TMP/out"
	command -v shmemtool >/dev/null || skip "shmemtool is not built"
	for option in --jobs --topo -d; do
		succeeds oshrun -n 1 sh -c "exec shmemtool --json $option pid \$PPID"
		expect_out '"rank"'
		keys_are_recorded shmemtool "$TMP/out"
	done
	run shmemtool --json --doctor
	keys_are_recorded shmemtool "$TMP/out"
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
check "a renamed JSON key is refused" renamed_keys
check "the keys of real output are in the record" real_output
finish
