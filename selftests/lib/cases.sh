# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The user cases that hold on both backends. library_test.sh and library_guest.sh run them.
# shellcheck source=selftests/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"
PROGRAMS=$BUILD/selftests/lib

# job N PROGRAM ARGUMENT...: must succeed
job() {
	succeeds oshrun -n "$1" "$PROGRAMS/$2" "${@:3}"
}

# job_fails PATTERN N PROGRAM ARGUMENT...: must end with the library's status and message
job_fails() {
	fails_with "$1" oshrun -n "$2" "$PROGRAMS/$3" "${@:4}"
	expect_status 1
}

# some WORD...: all of them on the host; in the slow guest, the first and the last
some() {
	if ((SLOW > 1)); then
		printf '%s\n' "$1" "${@: -1}"
	else
		printf '%s\n' "$@"
	fi
}

REMOTE_CALLS=(shmem_long_p shmem_long_g shmem_putmem shmem_long_get_nbi shmem_long_iput
	shmem_long_put_signal shmem_long_atomic_add)

no_launcher() {
	succeeds "$PROGRAMS/process" count-pes
	expect_out '^1$'
	succeeds "$PROGRAMS/process" exchange
}

small_dev_shm_and_no_network() {
	unshare -rmn true || skip "this machine gives no namespaces"
	# shellcheck disable=SC2016
	succeeds unshare -rmn sh -c 'mount -t tmpfs -o size=64M none /dev/shm && exec "$@"' sh \
		oshrun -n 2 "$PROGRAMS/memory" allocate 100000000
}

wrong_time() {
	local call
	for call in $(some "${REMOTE_CALLS[@]}" shmem_{set_lock,long_sum_reduce,long_wait_until} \
		shmem_{barrier,barrier_all,quiet,malloc,my_pe}); do
		job_fails "PE [01]: $call: called before shmem_init" 2 misuse before-init "$call"
		[[ $call != shmem_my_pe ]] || local -x SHMEMDEV_CHECK=1
		job_fails "PE [01]: $call: called after shmem_finalize" 2 misuse after-finalize "$call"
	done
	fails_with 'shmem_long_p: called before shmem_init' "$PROGRAMS/misuse" before-init shmem_long_p
}

size_is_honoured() {
	local setting
	for setting in $(some SHMEM_SYMMETRIC_SIZE SMA_SYMMETRIC_SIZE SHMEM_SYMMETRIC_HEAP_SIZE); do
		local -x "$setting="$' 10.5 MiB\r'
		job 2 memory allocate 11010048
		job 2 memory refuse 20000000
		unset "$setting"
	done
	SHMEM_SYMMETRIC_SIZE=32m SMA_SYMMETRIC_SIZE=1k job 2 memory allocate 33554432
	SHMEM_SYMMETRIC_SIZE='' job 2 memory allocate 33554432
}

bad_variables() {
	local value
	for value in $(some abc -1 1,5G 99999999999999999999999 4000T); do
		SHMEM_SYMMETRIC_SIZE=$value job_fails "SHMEM_SYMMETRIC_SIZE=\"?$value" 2 process exchange
		expect_equal "$(grep -c SHMEM_SYMMETRIC_SIZE "$TMP/err")" 1
	done
	SMA_SYMMETRIC_SIZE=$'\e[2J' job_fails 'SMA_SYMMETRIC_SIZE="\\x1b\[2J"' 2 process exchange
	SHMEMDEV_BACKEND=disk job_fails 'SHMEMDEV_BACKEND="disk" is not one of auto' 2 process exchange
	SHMEMDEV_HEAP_NODE=999 job_fails 'SHMEMDEV_HEAP_NODE=999' 2 process exchange
	SHMEMDEV_BACKEND=' Device' SHMEMDEV_DEVICE=99 job_fails 'cannot open /dev/shmem99.*modprobe' \
		2 process exchange
}

heap_too_small() {
	SHMEM_SYMMETRIC_SIZE=4M job 3 memory refuse 8000000
	expect_err 'shmem_malloc: cannot allocate 8000000 bytes.*raise SHMEM_SYMMETRIC_SIZE'
	expect_equal "$(wc -l <"$TMP/err")" 1
	SHMEM_SYMMETRIC_SIZE=4M job 3 memory refuse-alignment $((1 << 50))
	expect_err 'shmem_align: cannot align an allocation to .*: the heap itself is aligned to only'
}

machine_too_small() {
	SHMEM_SYMMETRIC_SIZE=5T job 3 memory refuse $((4 << 40))
	expect_err "cannot allocate $((4 << 40)) bytes.*(the machine has|the cgroup's)"
	expect_equal "$(wc -l <"$TMP/err")" 1
}

tight_ulimits() {
	(ulimit -f 100000 && job 2 process exchange)
	(ulimit -v 2000000 && job 2 process exchange)
}

sizes_differ() {
	local barrier
	local -x SHMEMDEV_CHECK=1
	for barrier in flat dissemination tree; do
		local -x SHMEMDEV_BARRIER=$barrier
		job_fails 'PE 1 is in shmem_malloc of 200 bytes' 3 misuse running sizes
		expect_err 'PE [02] is in shmem_malloc of 100 bytes'
	done
	job_fails 'PE 1 is in shmem_malloc of 8388608 bytes' 2 misuse running large-sizes
	job_fails 'PE 1 is in shmem_realloc of .* to 200 bytes' 2 misuse running realloc-sizes
	job_fails 'PE 1 is in shmem_free of 0x' 2 misuse running frees
}

pe_out_of_range() {
	local call
	for call in $(some "${REMOTE_CALLS[@]}"); do
		job_fails "^shmemdev: PE 1: $call: PE 2 is out of range \(the job has 2 PEs\)$" \
			2 misuse pe-too-high "$call"
		job_fails "PE 1: $call: PE -1 is out of range" 2 misuse pe-negative "$call"
	done
}

address_not_symmetric() {
	local call said='address 0x[0-9a-f]+ is not symmetric: it is'
	for call in $(some "${REMOTE_CALLS[@]}" shmem_set_lock); do
		job_fails "PE 1: $call: $said on the stack" 2 misuse stack "$call"
		job_fails "PE 1: $call: $said in private memory" 2 misuse private "$call"
		job_fails "PE 1: $call: $said in the shared library .*libc" 2 misuse library "$call"
	done
	job_fails 'shmem_long_p: address .* is a constant' 2 misuse constant shmem_long_p
}

# mistakes "CASE PATTERN"...
mistakes() {
	local row
	while read -r row; do
		job_fails "${row#* }" 2 misuse running "${row%% *}"
	done < <(some "$@")
}

calls_differ() {
	job_fails 'PE 1 is in shmem_finalize' 3 misuse running skipped-barrier
	expect_err 'PE [02] is in shmem_barrier_all'
	job_fails 'PE 1 is in shmem_long_sum_reduce' 3 misuse running collectives
	expect_err 'PE [02] is in shmem_long_broadcast'
	mistakes 'operations PE 1 is in shmem_long_max_reduce' \
		'destinations PE 1 is in shmem_long_fcollect of 8 bytes to 0x'
}

child_is_no_member() {
	job 2 process forks
	expect_err 'shmem_long_p: called in a forked child'
}

long_waits() {
	local what
	for what in $(some barrier active-set lock atomic put); do
		job 3 waiting long-wait "$what"
	done
}

crowded() {
	local cpus
	cpus=$(awk '/^Cpus_allowed_list/ { split($2, first, /[-,]/); print first[1] }' /proc/self/status)
	succeeds taskset -c "$cpus" oshrun -n 4 "$PROGRAMS/waiting" crowded
	job $((4 * $(nproc) < 64 ? 4 * $(nproc) : 64)) waiting crowded
}

user_cases() {
	check "the heap has one address on all PEs" job 4 memory one-address
	check "memory is taken on allocation and goes back on a large free" job 2 memory paid-on-use
	check "copies are exact at every distance within a page" job 1 memory skewed-copies
	check "random allocations keep their contents" job 3 memory churn
	check "a thread that writes statics during shmem_init loses nothing" job 2 process early-thread
	check "puts, gets, atomics and locks make no system call" job 2 waiting no-system-call
	check "the default heap fits under ulimit -f and -v" tight_ulimits
	check "a program runs with no launcher" no_launcher
	check "a job runs with a 64 MB /dev/shm and no network" small_dev_shm_and_no_network
	check "a call before init or after finalize is named" wrong_time
	check "1 GiB can be allocated with no variable set" job 2 memory allocate $((1 << 30))
	check "200 MB of statics are symmetric" job 3 memory statics
	check "the heap size is read under each of its names" size_is_honoured
	check "a bad value names its variable" bad_variables
	check "a heap too small gives NULL everywhere, and one line" heap_too_small
	check "a machine too small gives NULL everywhere, and one line" machine_too_small
	check "in checked mode, allocations that differ name both PEs and sizes" sizes_differ
	check "a PE out of range is named" pe_out_of_range
	check "an address that is not symmetric is named" address_not_symmetric
	check "a range that leaves symmetric memory is named" mistakes \
		'past-heap shmem_putmem: .* run past the end of the symmetric heap' \
		"past-statics shmem_getmem: .* run past the end of the program's static data" \
		'negative-count shmem_long_put: the length .* overflows' \
		'null shmem_long_p: address NULL'
	check "a double or foreign free is an error" mistakes \
		'double-free shmem_free: address .* freed already' \
		'inner-realloc PE 1: shmem_realloc: address .* points inside one' \
		'foreign-realloc PE 1: shmem_realloc: address .* is not in the symmetric heap' \
		'foreign-free PE 1: shmem_free: address .* is not in the symmetric heap'
	check "other bad arguments are named" mistakes \
		'invalid-ctx shmem_ctx_long_p: the context is SHMEM_CTX_INVALID' \
		'destroyed-ctx shmem_ctx_long_p: the context was destroyed' \
		'comparison shmem_long_wait_until: 99 is not one of' \
		'unset-lock shmem_clear_lock: the lock at .* is not set' \
		'root shmem_long_broadcast: root PE 9 is out of range' \
		'outside-set shmem_barrier: this PE is not in the active set'
	check "a forked child has its own statics, and is no member" child_is_no_member
	check "system and popen leave the job alone" job 2 process spawns
	check "a child forked before shmem_init can be the PE" job 2 process fork-first
	check "PEs that share a CPU hand it over" crowded
	check "a long wait sleeps, and is woken" long_waits
	check "PEs in different collectives are told at once" calls_differ
	check "one-sided operations need nothing of the target" job 2 waiting stopped-target
}

other_executable() {
	# shellcheck disable=SC2016
	local pick='if [ "${SHMEMDEV_JOB%%:*}" = 1 ]; then shift; fi; exec "$1" "$0"'
	fails_with 'shmem_long_atomic_add: .* different executable' \
		oshrun -n 2 sh -c "$pick" exchange "$VARIANTS/pie" "$VARIANTS/other"
	succeeds oshrun -n 2 sh -c "$pick" heap-only "$VARIANTS/pie" "$VARIANTS/other"
}

variant_runs() {
	succeeds oshrun -n 2 "${@:2}" "$VARIANTS/$1" exchange
}

variant_forks() {
	variant_runs "$1"
	succeeds oshrun -n 2 "$VARIANTS/$1" forks
}

static_libc() {
	succeeds oshrun -n 2 "$VARIANTS/static" heap-only
	fails_with 'not symmetric: it is linked with a static C library' \
		oshrun -n 2 "$VARIANTS/static" exchange
}

loaded_late() {
	succeeds oshrun -n 2 "$VARIANTS/dlopen" "$VARIANTS/plugin.so"
	fails_with 'not symmetric: it loaded the library with dlopen' \
		oshrun -n 2 "$VARIANTS/dlopen" "$VARIANTS/plugin.so" static
}

variant_cases() {
	VARIANTS=$PROGRAMS/variants
	check "another executable's statics are refused, and its heap is not" other_executable
	check "linking: PIE with ASLR" variant_forks pie
	check "linking: no PIE" variant_forks fixed
	check "linking: AddressSanitizer" variant_forks asan
	check "linking: the static library" variant_forks archive
	check "linking: a static C library" static_libc
	check "linking: dlopen" loaded_late
}

debugger_cases() {
	check "linking: valgrind" variant_runs pie valgrind -q --error-exitcode=9
	check "linking: gdb" variant_runs pie gdb -q -nx -batch -return-child-result -ex run --args
}
