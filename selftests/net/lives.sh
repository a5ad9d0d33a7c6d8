# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced before cluster.sh: crosses launchers with the ways in which a process starts and ends.
# shellcheck disable=SC2034,SC2154 # it shares variables with cluster.sh and tap.sh

# Hydra is unpacked and not installed, as its package would take the name mpirun.
[[ ${ISOLATED:-} ]] || MPICH_FILES=$(
	set -e
	# shellcheck source=selftests/vm/cache.sh
	. "$(dirname "$0")/../vm/cache.sh"
	key=$(echo mpich | cache_key mpich)
	mapfile -t needs < <(depends mpich | grep ^libslurm)
	cached "mpich-$key" unpack . mpich libmpich12 libmpich-dev "${needs[@]}"
)
export MPICH_FILES

# Each way to live: its name; the case of lives.c; a wrapper; the status; a pattern for stderr.
LIVES=(
	'returns from main;plain'
	'finalizes in an exit handler;exit-handler'
	'finalizes in a destructor;destructor'
	'calls exec after finalizing;exec'
	'starts three times, and calls _exit;thrice'
	'starts twice, and ends main by pthread_exit;pthread_exit'
	'ends main by pthread_exit after start_pes;start_pes'
	'ends in a thread that outlives main;outlived'
	'starts in a thread that outlives main;second-thread'
	'waits for a signal of its own;sigwait'
	'forks, with handlers older than ours;fork'
	'forks by _Fork;_Fork'
	'starts a program, which is no PE;child-program'
	'has a user namespace of its own;twice;unshare -Ur'
	'has a process namespace of its own;twice;unshare -Urpf'
	'calls shmem_global_exit;global-exit;;7'
	'leaves without shmem_finalize;early;;1;PE [0-9] .*without (calling )?shmem_finalize|lost PE'
)

# Each start_by_ function runs its arguments as $pes PEs.
start_by_oshrun() {
	pes=3
	run oshrun -n 3 "$@"
}

start_by_oshrun_on_the_network() {
	on 2apart "$@"
}

start_by_mpirun() {
	UCX_NET_DEVICES=lo on 2 "$@"
}

start_by_mpirun_on_2_hosts() {
	on 2+1 "$@"
}

hydra() {
	local libraries=("$MPICH_FILES"/usr/lib/*-linux-gnu)
	[[ $MPICH_FILES ]] || skip "Hydra needs apt's packages"
	run env LD_LIBRARY_PATH="${libraries[0]}" "$MPICH_FILES/usr/bin/mpiexec.hydra" "$@"
}

start_by_hydra() {
	pes=3
	UCX_NET_DEVICES=lo hydra -launcher fork -n 3 "$@"
}

start_by_hydra_on_2_hosts() {
	pes=3
	hydra -launcher rsh -launcher-exec "$HOSTS_FOLDER/agent.sh" -iface control \
		-hosts node1:2,node2:1 -n 3 "$@"
}

# lives LAUNCHER CASE [WRAPPER [STATUS [PATTERN]]]
lives() {
	local wrapper
	read -ra wrapper <<<"${3:-}"
	[[ ! ${3:-} ]] || "${wrapper[@]}" true || skip "this machine refuses $3"
	LIMIT=30 "start_by_$1" "${wrapper[@]}" "${PROGRAM:-$BUILD/selftests/net/lives}" "$2"
	if [[ $2 == second-thread && $1 == *_on_* ]] && ((status)); then
		expect_err 'UCX .*needs /proc/net'
	elif [[ ! ${4:-} ]]; then
		all_passed
	elif [[ $1 == torchrun* || ${5:-} ]]; then
		((status != 0)) || fail "the job succeeded"
		[[ ! ${5:-} ]] || expect_err "$5"
	else
		expect_status "$4"
	fi
}

# check_lives LAUNCHER...
check_lives() {
	local by life fields
	for by; do
		for life in "${LIVES[@]}"; do
			IFS=';' read -ra fields <<<"$life"
			check "${by//_/ }: a PE ${fields[0]}" lives "$by" "${fields[@]:1}"
		done
	done
}
