#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# How oshrun carries the PEs' input and output.
# shellcheck disable=SC2016,SC2317 # quoted scripts are for the PEs; check calls the functions
# shellcheck source=selftests/tools/jobs.sh
. "$(dirname "$0")/jobs.sh"

# pipeline SCRIPT [ARGUMENT]...: its status is that of the first command.
pipeline() {
	run bash -c "$1"'; exit "${PIPESTATUS[0]}"' "${@:2}"
}

random_lines() {
	local seed
	for seed in ${SEEDS:-1 2 3}; do
		echo "seed $seed"
		succeeds bash -o pipefail -c \
			'oshrun -n $2 "$0" write $1 2>&1 | "$0" check $1 $2' "$HELPERS/lines" "$seed" \
			$((1 + seed * 3 % 8))
	done
}

streams_stay_apart() {
	succeeds oshrun -n 2 sh -c 'echo out; echo err >&2'
	expect_equal "$(xargs <"$TMP/out")|$(xargs <"$TMP/err")" 'out out|err err'
}

pause_in_mid_line() {
	succeeds oshrun -n 3 sh -c 'printf "a$OSHRUN_PE"; sleep 0.$((5 - OSHRUN_PE)); echo b'
	expect_equal "$(sort "$TMP/out" | xargs)" 'a0b a1b a2b'
}

# As stdio leaves it when its buffer fills. PE 1's line must not have to wait for the rest.
cut_line() {
	start oshrun -n 2 sh -c 'if [ $OSHRUN_PE = 0 ]; then head -c 4096 /dev/zero; touch "$0"; else
		until [ -e "$0" ]; do sleep 0.05; done; sleep 0.3; echo other; fi; sleep 1000' "$TMP/cut"
	eventually grep -aq other "$TMP/out"
	expect_equal "$(wc -c <"$TMP/out")" 6
}

# Together they are more than oshrun holds back.
huge_lines() {
	pipeline 'oshrun -n 3 sh -c "head -c 30000000 /dev/zero | tr \\\\0 \$OSHRUN_PE; echo" |
		tee >(wc -c >&2) | tr -s 012'
	expect_status 0
	expect_equal "$(sort "$TMP/out" | xargs)" '0 1 2'
	eventually grep -q '^90000003$' "$TMP/err"
}

no_newline() {
	succeeds oshrun -n 3 printf end
	expect_equal "$(tr '\n' / <"$TMP/out")" end/end/end
}

input_goes_to_pe_0() {
	head -c 3000000 /dev/urandom >"$TMP/data"
	succeeds sh -c 'oshrun -n 3 cat <"$0"' "$TMP/data"
	cmp "$TMP/data" "$TMP/out"
	succeeds sh -c 'echo abc | oshrun -n 3 --tag-output wc -c'
	expect_equal "$(sort "$TMP/out" | xargs)" '[PE 0] 4 [PE 1] 0 [PE 2] 0'
}

prompt() {
	mkfifo "$TMP/keys"
	exec 3<>"$TMP/keys"
	INPUT=$TMP/keys start oshrun -n 1 --tag-output sh -c 'printf "name? "; read -r a; echo "hi $a"'
	eventually has_lines 1 'name\? $'
	echo you >&3
	await
	expect_equal "$(cat "$TMP/out")" '[PE 0] name? hi you'
}

reader_leaves() {
	pipeline 'oshrun -n 2 sh -c "seq 20000; exit 7" | head -n 1'
	expect_status 7
	expect_out '^1$'
}

endless_writer() {
	pipeline 'oshrun -n 2 sh -c "while echo y; do sleep 0.01; done" | head -n 1'
	expect_lines 1 y
}

# Leaves descriptor 4 on a pipe that nobody reads. PE 0 fills it; PE 1 waits for a signal.
start_stalled() {
	rm -f "$TMP/stalled" "$TMP/pid"*
	mkfifo "$TMP/stalled"
	exec 4<>"$TMP/stalled"
	start sh -c 'exec "$@" >"$0"' "$TMP/stalled" oshrun -n 2 sh -c \
		'[ $OSHRUN_PE = 1 ] || seq 25000; echo $$ >"$0/pid$OSHRUN_PE"; exec sleep 1000' "$TMP"
	eventually test -s "$TMP/pid0" -a -s "$TMP/pid1"
}

stalled_reader() {
	start_stalled
	kill -KILL "$(cat "$TMP/pid1")"
	eventually are_gone "$(cat "$TMP/pid0")"
	eventually grep -q 'PE 1 .*SIGKILL' "$TMP/err"
	expect_equal "$(timeout $((20 * SLOW)) head -n 25000 <&4 | tail -n 1)" 25000
	await
	expect_status 137
}

stalled_reader_and_signal() {
	start_stalled
	kill -TERM "$job"
	await
	expect_status 143
}

full_disk() {
	refuses 1 'cannot write to stdout: No space' sh -c 'oshrun -n 2 echo text >/dev/full'
}

daemon_holds_the_pipe() {
	succeeds oshrun -n 1 sh -c 'sleep 1000 & echo $!'
	are_gone "$(cat "$TMP/out")"
}

check 'random lines in random pieces stay whole and in order' random_lines
check 'stdout and stderr stay apart' streams_stay_apart
check 'a pause does not break a line' pause_in_mid_line
check 'a line cut by a full stdio buffer is held back' cut_line
check 'lines of 30 MB stay whole' huge_lines
check 'last lines with no newline stay apart' no_newline
check 'PE 0 alone gets the input, and bytes pass unchanged' input_goes_to_pe_0
check 'a prompt appears before its answer' prompt
check 'a reader that leaves does not change the status' reader_leaves
check 'a reader that leaves ends an endless job' endless_writer
check 'a stalled reader loses nothing and keeps no PE alive' stalled_reader
check 'a signal ends the wait for a stalled reader' stalled_reader_and_signal
check 'a full disk is an error' full_disk
check "a PE's leftover child is ended and not waited for" daemon_holds_the_pipe
finish
