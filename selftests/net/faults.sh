# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced after cluster.sh: peers that leave, stop, stay away or were never members.
# shellcheck disable=SC2034,SC2154,SC2317 # cluster.sh has the variables; check calls the functions
FAULTS=$BUILD/selftests/net/faults
INSIDE=(env "LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$BUILD/lib" "$BUILD/selftests/net/inside")

# passes_by_id 'HOST...' COMMAND...
passes_by_id() {
	by_id "$@"
	# shellcheck disable=SC2046 # a status for each host
	ended_with $(sed -E 's/node./0/g' <<<"$1")
	status=0
	all_passed
}

# leaves RUNS: in each, PE 1 is killed or ends the job amid transfers.
leaves() {
	local run kinds=(put-exit get-kill inc-exit put-kill get-exit) first=$SEED
	for ((run = 0; run < $1; run++)); do
		SEED=$((first + run / 5))
		echo "SEED=$SEED ${kinds[run % 5]}"
		if [[ ${kinds[run % 5]} == *kill ]]; then
			by_id 'node1 node2' "$FAULTS" leave "${kinds[run % 5]}"
			ended_with 1 137
			expect_err 'PE 0: the network: lost PE 1 on node2: '
		else
			by_id 'node1 node2 node3' "$FAULTS" leave "${kinds[run % 5]}"
			ended_with 0 0 0
			expect_equal "$(cat "$TMP/out" "$TMP/err")" ""
		fi
	done
}

# joins HOST ID-FILE RANK NPES: in the background
joins() {
	ID_FILE=$2 RANK=$3 NPES=$4 timeout -k 2 $((30 * SLOW)) \
		"$HOSTS_FOLDER/agent.sh" "$1" exec "$FAULTS" one-listener >>"$TMP/out" 2>>"$TMP/err" &
	started+=($!)
}

missing_ranks_are_named() {
	started=()
	rm -f "$TMP/id" "$TMP/out" "$TMP/err"
	SHMEMDEV_REPORT_AFTER=0.1 joins node1 "$TMP/id" 2 3
	eventually grep -qs 'PE 2: shmemx_init_attr: has waited .* 3 PEs have come; missing: 0-1; ' "$TMP/err"
	joins node2 "$TMP/id" 0 3
	joins node3 "$TMP/id" 1 3
	ended_with 0 0 0
	rm "$TMP/id"
	SHMEMDEV_TIMEOUT=0.1 ID_FILE=$TMP/id RANK=6 NPES=7 UCX_NET_DEVICES=lo \
		fails_with 'PE 6: .*timed out .*missing: 0-5$' "$FAULTS" one-listener
}

starts_after_a_fork() {
	local apart
	pes=2
	for apart in 0 1; do
		SHMEMDEV_SHM_DISABLE=$apart UCX_NET_DEVICES=lo run "$FAULTS" fork
		all_passed
	done
}

listener_closes() {
	by_id 'node1 node1 node2' "$FAULTS" no-descriptors
	ended_with 1 1 1
	expect_err 'PE 1: the network: UCX had no descriptor for a connection.*raise ulimit -n'
}

# ucx_answers MACRO PATTERN
ucx_answers() {
	"${CC:-cc}" -shared -fPIC "-D$1" "$HOSTS_FOLDER/odd_ucx.c" -o "$TMP/odd_ucx.so"
	on 2apart env "LD_PRELOAD=$TMP/odd_ucx.so" "$BUILD/selftests/net/failures" wait
	expect_status 1
	expect_err "$2"
}

copies_end_with_their_connection() {
	# The linker would mix the installed UCX with any that is to run in its place.
	LD_LIBRARY_PATH='' "${CC:-cc}" -D_GNU_SOURCE '-DSHMEMDEV_VERSION=""' -I"$SRC/libshmemdev" -pthread \
		"$HOSTS_FOLDER/late_copy.c" "$SRC"/libshmemdev/plugin/modules/ucx*.c -lucp -lucs \
		-o "$TMP/late_copy"
	by_id node1 env UCX_TLS=tcp "$TMP/late_copy"
	ended_with 0
	expect_equal "$(<"$TMP/out")" '1 done, which brought "far"'
}

fence_has_a_limit() {
	SHMEMDEV_TIMEOUT=0.2 fails_with 'PE 0: shmem_init: the PEs cannot meet by PMIx: timed out' \
		"$OPENMPI/mpirun" --oversubscribe -n 1 "$FAULTS" sizes : -n 1 sleep 1000
}

peer_is_lost() {
	SHMEMDEV_SURVIVE=1 by_id 'node1 node2 node3' "${INSIDE[@]}" lost-peer
	ended_with 0 0 137
	expect_equal "$(grep -c 'goes on' "$TMP/out")" 2
}

silent_at_the_end() {
	SHMEMDEV_HOST_TIMEOUT=$((300 * SLOW))ms by_id 'node1 node2' "${INSIDE[@]}" silent-end
	eventually grep -qs 'PE 0: the network: lost PE 1 on node2: it has not answered' "$TMP/err"
	kill -KILL "$(<"$TMP/out")"
	ended_with 1 137
}

report_is_fresh() {
	SHMEMDEV_SURVIVE=1 by_id 'node1 node2 node3' "${INSIDE[@]}" fresh-report
	ended_with 0 0 137
}

# two_wires CASE: both are in one process, which moves them in turn.
two_wires() {
	by_id node1 env UCX_TLS=tcp "${INSIDE[@]}" "$1"
	ended_with 0
}

closes_when_full() {
	UCX_TLS=tcp UCX_NET_DEVICES=lo succeeds unshare -n sh -c 'ip link set lo up && exec "$@"' sh \
		"${INSIDE[@]}" close-full
}

client_is_ignored() {
	by_id 'node1 node2' "${INSIDE[@]}" be-visited "$TMP/target"
	eventually test -s "$TMP/target"
	timeout -k 2 $((30 * SLOW)) "$HOSTS_FOLDER/agent.sh" node3 exec "${INSIDE[@]}" visit "$TMP/target"
	ended_with 0 0
	rm "$TMP/target"
}

# The client's id differs in the last byte of the secret, and it asks for a rank that is still free.
hub_ignores_a_wrong_id() {
	local hub
	started=()
	rm -f "$TMP/id" "$TMP/out" "$TMP/err"
	joins node1 "$TMP/id" 1 2
	eventually test -e "$TMP/id"
	cp "$TMP/id" "$TMP/wrong"
	dd if="$TMP/id" bs=1 skip=23 count=1 status=none | LC_ALL=C tr '\0-\377' '\1-\377\0' |
		dd of="$TMP/wrong" bs=1 seek=23 conv=notrunc status=none
	hub=${started[0]} started=()
	SHMEMDEV_TIMEOUT=0.4 joins node3 "$TMP/wrong" 0 2
	ended_with 1
	expect_err 'PE 0: shmemx_init_attr: timed out'
	started=("$hub")
	joins node2 "$TMP/id" 0 2
	ended_with 0 0
}

# check_faults RUNS
check_faults() {
	local three='node1 node2 node3'
	check "a peer leaves amid transfers, $1 times" leaves "$1"
	check "transfers of all sizes arrive" passes_by_id 'node1 node2' "$FAULTS" sizes
	check "none is one-sided over TCP" passes_by_id 'node1 node2' "${INSIDE[@]}" one-sided no
	check "deadlines hold while a peer is stopped" passes_by_id "$three" "$FAULTS" deadlines
	check "so do those of non-blocking collectives" passes_by_id "$three" "$FAULTS" collective-deadlines
	check "a PE that falls silent in the last barrier is named" silent_at_the_end
	check "a report has nothing old of a PE that has gone" report_is_fresh
	check "a lock that comes too late is passed on" passes_by_id "$three" "$FAULTS" late-lock
	check "a quiet waits for its own context only" passes_by_id "$three" "$FAULTS" own-quiet
	check "a quiet that fails leaves no get to land later" passes_by_id "$three" "$FAULTS" failed-gets quiet
	check "an indexed get that fails leaves none" passes_by_id "$three" "$FAULTS" failed-gets indexed
	check "a lost peer fails only what is asked of it" peer_is_lost
	check "missing ranks are named, and an id shares its job's worker" missing_ranks_are_named
	check "a flush over TCP needs nothing of its peer" two_wires flush-alone
	check "a dial that is answered by a peer who has since left is only an error" two_wires late-dial
	check "a full connection to a silent peer can be dropped" closes_when_full
	check "a job starts from an id after a fork" starts_after_a_fork
	check "a PE that can accept no connection says so" listener_closes
	check "a worker that cannot be armed is an error" ucx_answers ARM 'UCX cannot arm its worker'
	check "a worker for one thread is refused" ucx_answers MODE 'UCX does not start: .*only one thread'
	check "one-sided copies end with their connection" copies_end_with_their_connection
	check "a client with a wrong secret can neither read nor write" client_is_ignored
	check "the hub ignores an id with a wrong secret" hub_ignores_a_wrong_id
}
