# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced first by a suite of this folder: gives it three hosts and tap.sh. Where this machine
# allows no namespaces, or with IN_GUEST set, the suite runs in a guest.
# shellcheck source=selftests/net/hosts.sh
. "$(dirname "${BASH_SOURCE[0]}")/hosts.sh"

obstacle() {
	local lib=${BUILD:-$HOSTS_FOLDER/../../build}/lib
	[[ -e $lib/libshmemdev-ucx.so && -e $lib/libshmemdev-pmix.so ]] ||
		echo "the plug-ins are not built (install libucx-dev and libpmix-dev)"
	"$OPENMPI/mpirun" --version 2>&1 | grep -q 'Open MPI' ||
		echo "$OPENMPI/mpirun is not Open MPI's (install openmpi-bin)"
}

if [[ ! ${ISOLATED:-} && $(obstacle) ]]; then
	printf 'ok 1 %s # SKIP %s\n1..1\n' "${0##*/}" "$(obstacle | head -n 1)"
	exit 0
fi
if [[ ! ${MODULE:-} ]] && { [[ ${IN_GUEST:-} ]] || ! can_isolate; }; then
	exec "$HOSTS_FOLDER/modules.sh" guest "$0"
fi
isolate "$0" "$@"
make_hosts 3

# shellcheck source=selftests/tap.sh
. "$HOSTS_FOLDER/../tap.sh"
export SHMEMDEV_LAUNCHER=$OPENMPI/mpirun SEED=${SEED:-$RANDOM}
echo "# SEED=$SEED"

# launch LAYOUT: sets $pes and $launcher. A layout is the PEs of each host, as in 2+2; or a count
# and "apart", for that many on this host with SHMEMDEV_SHM_DISABLE; or a count and "dealt", for
# that many dealt in turn to two hosts.
launch() {
	local count hosts=() counts
	if [[ $1 == *apart ]]; then
		pes=${1%apart}
		launcher=(env UCX_NET_DEVICES=lo SHMEMDEV_SHM_DISABLE=1 oshrun -n "$pes")
		return
	fi
	if [[ $1 == *dealt ]]; then
		pes=${1%dealt}
		launcher=(oshrun --host "node1:$pes,node2:$pes" --map-by node -n "$pes" -x SEED)
		return
	fi
	pes=$(($1))
	IFS=+ read -ra counts <<<"$1"
	for count in "${counts[@]}"; do
		hosts+=("node$((${#hosts[@]} + 1)):$count")
	done
	launcher=(oshrun --host "$(IFS=, && echo "${hosts[*]}")" -n "$pes" -x SEED)
}

# on LAYOUT COMMAND...
on() {
	launch "$1"
	run "${launcher[@]}" "${@:2}"
}

# runs LAYOUT PROGRAM ARGUMENT...: a program of the build has to succeed.
runs() {
	on "$1" "$BUILD/$2" "${@:3}"
	expect_status 0
}

all_passed() {
	expect_status 0
	expect_equal "$(grep -E "^PE [0-9]+ of $pes passed$" "$TMP/out" | sort -u | wc -l)" "$pes"
	! grep -q 'UCX  *\(WARN\|ERROR\)' "$TMP/out" "$TMP/err" || fail "UCX complained"
}

# passes LAYOUT COMMAND...: every PE has to reach the end of the program.
passes() {
	on "$@"
	all_passed
}

# by_id 'HOST...' COMMAND...: starts a PE on each, with no launcher to end them or to speak.
by_id() {
	local host
	pes=$(wc -w <<<"$1") started=()
	rm -f "$TMP/id" "$TMP/out" "$TMP/err"
	for host in $1; do
		ID_FILE=$TMP/id RANK=${#started[@]} NPES=$pes timeout -k 2 $((30 * SLOW)) \
			"$HOSTS_FOLDER/agent.sh" "$host" exec "${@:2}" >>"$TMP/out" 2>>"$TMP/err" &
		started+=($!)
	done
}

# ended_with STATUS...: of each PE
ended_with() {
	local pid statuses=()
	for pid in "${started[@]}"; do
		wait "$pid" && statuses+=(0) || statuses+=($?)
	done
	expect_equal "${statuses[*]}" "$*"
}

# with NAME=VALUE COMMAND...
with() {
	local -x "SHMEMDEV_$1"
	"${@:2}"
}

ends_the_job() {
	on "$1" "$BUILD/selftests/conformance/global_exit"
	expect_status 7
	expect_equal "$(grep -c 'was here' "$TMP/out")" "$pes"
}

# check_conformance LAYOUT PROGRAM...: a program may be followed, in its word, by one test's name.
check_conformance() {
	local program words
	for program in "${@:2}"; do
		read -ra words <<<"$program"
		check "$program on $1" passes "$1" "$BUILD/selftests/conformance/${words[0]}" \
			"${words[@]:1}"
	done
}
