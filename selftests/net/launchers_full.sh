#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Jobs under the slow launchers: Slurm's srun, torchrun, and prterun if there is one. Slurm's packages
# are unpacked and not installed; its daemons run in the suite's own namespaces, and end with them.
# shellcheck disable=SC2317 # check calls the functions

fetch_slurm() {
	unpack . slurmctld slurmd slurm-client slurm-wlm-basic-plugins
	for daemon in slurmctld slurmd slurmstepd; do
		[[ -e usr/sbin/$daemon ]] || ln -s "$daemon-wlm" "usr/sbin/$daemon"
	done
}

# While the machine's network can still be reached
[[ ${ISOLATED:-} ]] || SLURM_FILES=$(
	set -e
	# shellcheck source=selftests/vm/cache.sh
	. "$(dirname "$0")/../vm/cache.sh"
	key=$(echo slurm | cache_key slurmd)
	cached "slurm-$key" fetch_slurm
)
[[ ${ISOLATED:-} ]] || TORCH_PYTHON=$("$(dirname "$0")/../../python/pytorch.sh")
export SLURM_FILES TORCH_PYTHON
# shellcheck source=selftests/net/lives.sh
. "$(dirname "$0")/lives.sh"
# shellcheck source=selftests/net/cluster.sh
. "$(dirname "$0")/cluster.sh"
TRAFFIC=$BUILD/selftests/net/traffic
FAILURES=$BUILD/selftests/net/failures
PRTERUN=${PRTERUN:-$(command -v prterun)}
export SLURM_CONF=$TMP/slurm.conf

configure_slurm() {
	mkdir "$TMP"/{state,node1,node2}
	# Nothing here uses cgroups, and naming a kind saves slurmd looking for them.
	echo CgroupPlugin=cgroup/v1 >"$TMP/cgroup.conf"
	cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=front
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
StateSaveLocation=$TMP/state
SlurmdSpoolDir=$TMP/%n
SlurmdPidFile=$TMP/%n/pid
SlurmctldPidFile=$TMP/state/pid
TmpFS=$TMP/%n
NodeName=node[1-2] CPUs=2
PartitionName=all Nodes=ALL Default=YES
END
}

nodes_are_idle() {
	[[ $(sinfo --noheader --states=idle --format=%D) == 2 ]]
}

# Slurm looks for its parts under /usr, and this mount is ours alone.
start_slurm() {
	local host
	configure_slurm
	mount -t overlay -o "lowerdir=$SLURM_FILES/usr:/usr" none /usr || return
	slurmctld -D &>"$TMP/state/log" &
	for host in node1 node2; do
		"$HOSTS_FOLDER/agent.sh" "$host" exec slurmd -D &>"$TMP/$host/log" &
	done
}

# under LAUNCHER ARGUMENT...: four PEs, two on each host
under() {
	pes=4
	if [[ $1 == srun ]]; then
		[[ $slurm ]] || skip "Slurm needs root, overlay mounts and apt's packages"
		eventually nodes_are_idle
		run srun --mpi=pmix -N 2 -n 4 "${@:2}"
	else
		[[ $PRTERUN ]] || skip "there is no prterun; PRTERUN names one"
		run env PRTE_ALLOW_RUN_AS_ROOT=1 PRTE_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
			PRTE_MCA_plm_ssh_agent="$HOSTS_FOLDER/agent.sh" PRTE_MCA_plm_ssh_no_tree_spawn=1 \
			SHMEMDEV_LAUNCHER="$PRTERUN" \
			oshrun --host node1:2,node2:2 --bind-to none -n 4 -x SEED "${@:2}"
	fi
}

passes_under() {
	under "$@"
	all_passed
}

exits_under() {
	under "$1" "$BUILD/selftests/conformance/global_exit"
	expect_status 7
	expect_equal "$(grep -c 'was here' "$TMP/out")" 4
}

fails_under() {
	under "$1" "$FAILURES" bad-address
	((status != 0)) || fail "the job succeeded"
	expect_err 'PE 0: shmem_long_p: address .* is not symmetric'
}

without_pmi() {
	under srun --mpi=none "$TRAFFIC" layout a
	((status != 0)) || fail "the job succeeded"
	expect_err 'SLURM_STEP_NUM_TASKS is 4, .*use srun --mpi=pmix or --mpi=pmi2'
}

start_by_srun_with_pmix_on_2_hosts() {
	under srun "$@"
}

start_by_srun_with_pmi2_on_2_hosts() {
	under srun --mpi=pmi2 "$@"
}

start_by_srun_with_pmi2() {
	UCX_NET_DEVICES=lo under srun --mpi=pmi2 -N 1 -n 2 "$@"
	pes=2
}

# outlives LAUNCHER STATUS SURVIVORS FAULT...: of four PEs, two on each host
outlives() {
	local -x SHMEMDEV_SURVIVE=1
	local job=("$BUILD/selftests/net/recovery" job $((4 - $(wc -w <<<"$3"))) "${@:4}")
	if [[ $1 == hydra ]]; then
		hydra -launcher rsh -launcher-exec "$HOSTS_FOLDER/agent.sh" -iface control \
			-disable-auto-cleanup -hosts node1:2,node2:2 -n 4 "${job[@]}"
	else
		under srun "--mpi=${1#srun-}" --no-kill -K0 "${job[@]}"
	fi
	expect_equal "$(grep -c "has the serial answer with $3$" "$TMP/out")" "$(wc -w <<<"$3")"
	expect_status "$2"
}

TORCHRUN=("$TORCH_PYTHON" -m torch.distributed.run --no-python --nproc-per-node 2)

start_by_torchrun() {
	pes=2
	UCX_NET_DEVICES=lo run "${TORCHRUN[@]}" --standalone "$@"
}

start_by_torchrun_on_2_hosts() {
	local agent=("${TORCHRUN[@]}" --nnodes 2 --master-addr node1 --master-port 29500) second
	pes=4
	timeout -k 2 60 "$HOSTS_FOLDER/agent.sh" node2 "${agent[@]}" --node-rank 1 "$@" >"$TMP/second" &
	second=$!
	run "$HOSTS_FOLDER/agent.sh" node1 "${agent[@]}" --node-rank 0 "$@"
	wait "$second" || status=$?
	cat "$TMP/second" >>"$TMP/out"
}

# shellcheck disable=SC2016 # for the inner shell
two_programs_under_torchrun() {
	start_by_torchrun sh -c '"$0" plain >/dev/null && "$0" twice' "$BUILD/selftests/net/lives"
	all_passed
}

torchrun_under_srun() {
	UCX_NET_DEVICES=lo under srun --mpi=pmi2 -N 1 -n 1 "${TORCHRUN[@]}" --standalone \
		"$BUILD/selftests/net/lives" child-program
	pes=2
	all_passed
}

# sanitized COMPILER SANITIZER LAUNCHER CASE
sanitized() {
	local -x PROGRAM=$TMP/$1-$2
	[[ -e $PROGRAM ]] || SHMEMDEV_CC=$1 oshcc -D_GNU_SOURCE -fsanitize="$2" -g -o "$PROGRAM" \
		"$SRC/selftests/net/lives.c" -lshmemdev -L"$BUILD/selftests/net" -Wl,--no-as-needed \
		-learly -Wl,-rpath,"$BUILD/selftests/net"
	lives "$3" "$4"
}

slurm=
[[ ! $SLURM_FILES ]] || ! grep -q '^ *0 *0 *4294967295' /proc/self/uid_map || ! start_slurm ||
	slurm=started
for name in srun prterun; do
	check "$name: PEs know their hosts" passes_under $name "$TRAFFIC" layout aabb
	for program in setup teams rma collectives locks; do
		check "$name: $program" passes_under $name "$BUILD/selftests/conformance/$program"
	done
	check "$name: shmem_global_exit gives its status" exits_under $name
	check "$name: an error ends the job" fails_under $name
done
check "srun with neither PMIx nor PMI is an error" without_pmi
check_lives {mpirun,hydra,srun_with_pmix,srun_with_pmi2}_on_2_hosts srun_with_pmi2 torchrun
for by in srun-pmix srun-pmi2; do
	check "$by: a job outlives PE 0" outlives $by 137 '1 2 3' kill 0 5000
	check "$by: a job outlives a host's PEs" outlives $by 137 '0 1' kill 2 5000 kill 3 9000
done
check "hydra: a job outlives a host's PEs" outlives hydra 9 '0 1' kill 2 5000 kill 3 9000
check "torchrun: PEs on two hosts" lives torchrun_on_2_hosts thrice
check "torchrun: a script runs two programs" two_programs_under_torchrun
check "torchrun under srun makes the job" torchrun_under_srun
for build in {gcc,clang}\ {address,thread}; do
	for by in oshrun oshrun_on_the_network mpirun hydra; do
		for life in twice fork; do
			check "${by//_/ }: $life, with ${build/ / -fsanitize=}" \
				sanitized "${build% *}" "${build#* }" $by $life
		done
	done
done
finish
