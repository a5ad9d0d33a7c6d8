#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The lives of lives.sh under the quick launchers, and what is particular to a launcher.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/net/lives.sh
. "$(dirname "$0")/lives.sh"
# shellcheck source=selftests/net/cluster.sh
. "$(dirname "$0")/cluster.sh"
LIVES_PROGRAM=$BUILD/selftests/net/lives

# As Python's subprocess does
# shellcheck disable=SC2016 # for the inner shell
CLOSING=(bash -c 'for fd in {3..40}; do eval "exec $fd<&-"; done; exec "$@"' bash)

closed_descriptors() {
	unshare "$1" true || skip "this machine refuses unshare $1"
	start_by_oshrun unshare "$1" "${CLOSING[@]}" "$LIVES_PROGRAM" twice
	all_passed
}

closed_under_hydra() {
	start_by_hydra "${CLOSING[@]}" "$LIVES_PROGRAM" plain
	((status != 0)) || fail "the job succeeded"
	expect_err 'by PMI: descriptor [0-9]+ is no socket'
}

# with_mpich CASE
with_mpich() {
	local headers=("$MPICH_FILES"/usr/include/*/mpich) library=("$MPICH_FILES"/usr/lib/*/libmpich.so.12)
	[[ $MPICH_FILES ]] || skip "MPICH needs apt's packages"
	[[ -e $TMP/with_mpich ]] ||
		oshcc -I"${headers[0]}" "$SRC/selftests/net/with_mpi.c" "${library[0]}" -o "$TMP/with_mpich"
	start_by_hydra "$TMP/with_mpich" "$1"
	all_passed
}

late_mpi() {
	oshcc "$SRC/selftests/net/late_mpi.c" -ldl -o "$TMP/late_mpi"
	OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp passes 2+1 "$TMP/late_mpi"
}

# refuses PATTERN VARIABLE=VALUE...
refuses() {
	run env "${@:2}" "$LIVES_PROGRAM" plain
	expect_status 1
	expect_err "^shmemdev: (PE .: )?shmem_init: .*$1"
}

unserved() {
	local variable
	for variable in SLURM_STEP_NUM_TASKS PMI_SIZE OMPI_COMM_WORLD_SIZE PALS_LOCAL_SIZE; do
		refuses "$variable is 2, .*unset $variable" "$variable=2"
		succeeds env "$variable=1" "$LIVES_PROGRAM" alone
		succeeds env "$variable=2" oshrun -n 2 "$LIVES_PROGRAM" child-program
	done
	refuses 'WORLD_SIZE is 2' WORLD_SIZE=2 MASTER_PORT=1
	succeeds env WORLD_SIZE=2 "$LIVES_PROGRAM" alone
}

bad_offers() {
	local torchrun=(TORCHELASTIC_RUN_ID=x RANK=0 WORLD_SIZE=2 LOCAL_WORLD_SIZE=2
		TORCHELASTIC_RESTART_COUNT=0 MASTER_ADDR=127.0.0.1 MASTER_PORT=1)
	refuses 'PMI_FD is not set to a number; unset PMI_FD' PMI_FD=x
	refuses 'descriptor 0 is no socket' PMI_FD=0 PMI_RANK=0 PMI_SIZE=2
	refuses 'does not share one' "${torchrun[@]}"
	refuses 'Connection refused; unset TORCHELASTIC_RUN_ID' "${torchrun[@]}" \
		TORCHELASTIC_USE_AGENT_STORE=True
	refuses 'needs --max-restarts 0' "${torchrun[@]}" TORCHELASTIC_USE_AGENT_STORE=True \
		LOCAL_WORLD_SIZE=1 TORCHELASTIC_MAX_RESTARTS=1
}

absent_under_hydra() {
	SHMEMDEV_TIMEOUT=0.3 hydra -launcher fork -n 1 "$LIVES_PROGRAM" plain : -n 1 sleep 100
	((status != 0)) || fail "the job succeeded"
	expect_err 'by PMI: not all PEs have come'
}

# The status is left open: UCX may abort once the first thread is gone.
joined_on_the_network() {
	LIMIT=20 start_by_oshrun_on_the_network "$LIVES_PROGRAM" joined
	expect_out '^joined$'
}

handed_over_under_torchrun() {
	TORCHELASTIC_RUN_ID=x RANK=0 PMI_FD=0 MPI_LOCALRANKID=0 lives mpirun plain
}

statics_in_the_archive() {
	cc -D_GNU_SOURCE -I"$BUILD/include" "$SRC/selftests/net/lives.c" -L"$BUILD/selftests/net" \
		-Wl,--no-as-needed -learly "$BUILD/lib/libshmemdev.a" -pthread -ldl -lm \
		-Wl,-rpath,"$BUILD/selftests/net" -o "$TMP/archived"
	PROGRAM=$TMP/archived lives oshrun fork
}

check_lives oshrun oshrun_on_the_network mpirun hydra
check "oshrun: a PE has a user namespace, and its descriptors are closed" closed_descriptors -Ur
check "oshrun: so with a process namespace" closed_descriptors -Urpf
check "oshrun: so with a network namespace" closed_descriptors -n
check "hydra: a wrapper that closes its socket is named" closed_under_hydra
check "hydra: a PE that never starts is an error in time" absent_under_hydra
check "hydra: PEs on two hosts" lives hydra_on_2_hosts thrice
check "mpirun: PEs on two hosts" lives mpirun_on_2_hosts thrice
check "mpirun: UCX outlives main" lives mpirun_on_2_hosts start_pes
check "a thread can join main, which UCX would keep" joined_on_the_network
check "a thread that a stream's callback starts can outlive main" lives oshrun callback
check "mpirun: MPI can be loaded after shmem_finalize" late_mpi
for order in mpi-first shmem-first by-id left-running; do
	check "hydra: beside MPICH, $order" with_mpich $order
done
check "a launcher that cannot be served is an error" unserved
check "a job that oshrun hands over ignores an outer launcher" handed_over_under_torchrun
check "a launcher that cannot be reached is an error" bad_offers
check "older fork handlers are harmless with libshmemdev.a" statics_in_the_archive
finish
