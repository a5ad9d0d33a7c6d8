#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Jobs that are short of memory, address space or descriptors, and unusual ways to link.
# shellcheck disable=SC2016,SC2317 # the PE's shell expands; check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
export SHMEMDEV_BACKEND=memfd
ulimit -c 0

SUBJECT=$BUILD/selftests/limits/subject
SOURCE=$SRC/selftests/limits/ring.c
RING=$TMP/ring
# LIMITED OPTIONS COMMAND...: runs COMMAND after ulimit OPTIONS.
LIMITED=(bash -c 'ulimit $0 && exec "$@"')
oshcc -g "$SOURCE" -o "$RING" || exit 1

# refuses PATTERN COMMAND...: with that line alone
refuses() {
	fails_with "$@"
	expect_status 1
	expect_equal "$(cat "$TMP/out" "$TMP/err" | wc -l)" 1
}

needs_network() {
	[[ -e $BUILD/lib/libshmemdev-ucx.so ]] || skip "the UCX plug-in is not built"
	export SHMEMDEV_SHM_DISABLE=1 UCX_TLS=tcp UCX_NET_DEVICES=lo
}

doubling() {
	SHMEM_SYMMETRIC_SIZE=32M succeeds oshrun -n 2 "$SUBJECT" doubles
	expect_out '^32 MiB, populated$'
	SHMEM_SYMMETRIC_SIZE=32M SHMEM_INFO=1 succeeds oshrun -n 1 "$SUBJECT" doubles : \
		-n 1 env SHMEMDEV_POPULATE=0 "$SUBJECT" doubles
	expect_out '^32 MiB, sparse$'
	expect_err 'pages: taken at first touch'
	SHMEM_SYMMETRIC_SIZE=256G SHMEMDEV_POPULATE=0 succeeds oshrun -n 2 "$SUBJECT" doubles
	expect_out '^262144 MiB, sparse$'
}

one_pe_is_limited() {
	succeeds oshrun -n 1 "$RING" : -n 1 "${LIMITED[@]}" '-v 500000' "$RING"
	succeeds oshrun -n 1 "${LIMITED[@]}" '-v 500000' "$RING" : -n 1 "$RING"
	succeeds oshrun -n 1 "$RING" : -n 1 "${LIMITED[@]}" '-f 100000' "$RING"
	succeeds oshrun -n 1 "${LIMITED[@]}" '-f 100000' "$RING" : -n 1 "$RING"
}

many_pes() {
	SHMEM_INFO=1 succeeds "${LIMITED[@]}" "$1 1000000" oshrun -n 128 "$RING"
	expect_out '^a ring of 128$'
	expect_err 'teams: up to [0-9]+ on each PE'
}

private_buffers() {
	succeeds "${LIMITED[@]}" '-f 1000000' oshrun -n 2 "$SUBJECT" sums
	succeeds "${LIMITED[@]}" '-f 60000' oshrun -n 2 "$SUBJECT" sums
	succeeds "${LIMITED[@]}" '-v 2000000' oshrun -n 4 "$SUBJECT" sums
	fails_with 'not symmetric: File too large; raise ulimit -f$' \
		"${LIMITED[@]}" '-f 16000' oshrun -n 3 "$SUBJECT" sums
}

fewer_teams() {
	succeeds "${LIMITED[@]}" '-f 100000' oshrun -n 2 "$SUBJECT" teams
	expect_out '^1023 teams$'
	succeeds "${LIMITED[@]}" '-f 16000' oshrun -n 2 "$SUBJECT" teams
	expect_out '^57 teams$'
	expect_err 'a PE can be in 57 teams at most.*raise ulimit'
}

fewer_teams_across_hosts() {
	needs_network
	succeeds oshrun -n 1 "$SUBJECT" teams : -n 1 "${LIMITED[@]}" '-f 18000' "$SUBJECT" teams
	expect_out '^[0-9]{2,3} teams$'
}

refusals() {
	local needs='the job needs [0-9.]+ [MG]iB of'
	refuses "$needs shared file, and ulimit -f allows 9.766 MiB; raise that limit\$" \
		"${LIMITED[@]}" '-f 10000' oshrun -n 16 "$RING"
	refuses "$needs address space, and ulimit -v allows 58.59 MiB; raise that limit\$" \
		oshrun -n 32 "${LIMITED[@]}" '-v 60000' "$RING"
	export SHMEM_SYMMETRIC_SIZE=1G
	refuses "$needs shared file, .*, or lower SHMEM_SYMMETRIC_SIZE\$" \
		"${LIMITED[@]}" '-f 100000' oshrun -n 2 "$RING"
	refuses "PE 1: .* needs 3[.0-9]* GiB of address space, .*, or lower SHMEM_SYMMETRIC_SIZE\$" \
		oshrun -n 1 "$RING" : -n 1 "${LIMITED[@]}" '-v 500000' "$RING"
}

few_descriptors() {
	local limit needed
	needs_network
	for limit in 6 14 20; do
		refuses "needs [0-9]+ open files, and ulimit -n allows $limit; raise" \
			oshrun -n 4 "${LIMITED[@]}" "-n $limit" "$RING"
	done
	needed=$(grep -oP 'needs \K\d+' "$TMP/err")
	succeeds oshrun -n 4 "${LIMITED[@]}" "-n $needed" "$RING"
	succeeds oshrun -n 4 "${LIMITED[@]}" '-Sn 8' "$RING"
}

archive_in_shared_object() {
	cd "$TMP"
	cc -shared -Wl,-z,text,--whole-archive "$BUILD/lib/libshmemdev.a" -Wl,--no-whole-archive \
		-pthread -ldl -o whole.so
	cc -g -I"$BUILD/include" "$SOURCE" "$TMP/whole.so" -o embedding
	succeeds oshrun -n 2 --check ./embedding leak
	expect_out '^a ring of 2$'
	expect_err 'never freed: 8 bytes .*ring\.c'
}

copies_with_no_build_id() {
	cd "$TMP"
	oshcc -g -Wl,--build-id=none "$SOURCE" -o first
	oshcc -g -Wl,--build-id=none -DSWAPPED "$SOURCE" -o swapped
	cp first copy
	strip first -o stripped
	succeeds oshrun -n 1 ./first : -n 1 ./copy : -n 1 ./stripped
	fails_with 'runs a different executable' oshrun -n 1 ./first : -n 1 ./swapped
}

# Then /proc/self/exe is the loader, for any program.
started_by_the_loader() {
	local loader
	copies_with_no_build_id
	loader=$(readelf -l first | grep -oP 'interpreter: \K[^]]+')
	succeeds oshrun -n 1 "$loader" ./first : -n 1 "$loader" ./copy
	fails_with 'runs a different executable' oshrun -n 1 "$loader" ./first : -n 1 "$loader" ./swapped
}

# leak_check CASE KIB: the wrapper measures the job file afterwards. KIB bounds what a failure fills.
leak_check() {
	command -v valgrind >/dev/null || skip "valgrind is not installed"
	SHMEM_SYMMETRIC_SIZE=64M succeeds "${LIMITED[@]}" "-f $2" oshrun -n 2 bash -c '
		valgrind -q --leak-check=full --{show,errors-for}-leak-kinds=definite --error-exitcode=9 "$@" &&
			IFS=: read -r _ fd _ <<<"$SHMEMDEV_JOB" && stat -L -c %b "/proc/self/fd/$fd"' \
		bash "$SUBJECT" "$1"
	(($(sort -n "$TMP/out" | tail -n 1) * 512 < 16 << 20)) || fail "the job file has too many blocks"
}

check "SHMEMDEV_POPULATE=0 on any PE leaves untouched memory alone" doubling
check "and calloc and free still work" succeeds env SHMEMDEV_POPULATE=0 \
	oshrun -n 2 "$SUBJECT" zeroes-and-releases
check "a small heap takes memory as it fills, and keeps its data" succeeds oshrun -n 3 "$SUBJECT" grows
check "teams take address space as they are made" succeeds env SHMEM_SYMMETRIC_SIZE=2M \
	oshrun -n 4 "$SUBJECT" addresses
check "the default heap fits a limit that one PE has" one_pe_is_limited
check "128 PEs run under a 1 GB ulimit -v" many_pes -v
check "128 PEs run under a 1 GB ulimit -f" many_pes -f
check "a limit leaves room for private buffers, or is named" private_buffers
check "there are fewer teams only if all do not fit" fewer_teams
check "and hosts agree on them" fewer_teams_across_hosts
check "a refusal is one line, with the limit that binds" refusals
check "too few descriptors for the network" few_descriptors
check "libshmemdev.a goes into a shared object" archive_in_shared_object
check "with no build id, copies are the same program and others are not" copies_with_no_build_id
check "also when the loader starts them" started_by_the_loader
check "valgrind's leak check fills nothing in a forked child" leak_check forks 200000
check "nor in a PE that does not finalize" leak_check returns 1300000
finish
