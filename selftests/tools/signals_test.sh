#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# What oshrun does with signals, and on a terminal.
# shellcheck disable=SC2016,SC2317 # quoted scripts are for the PEs; check calls the functions
# shellcheck source=selftests/tools/jobs.sh
. "$(dirname "$0")/jobs.sh"

listener=$HELPERS/listener

# Signals pass through oshrun in order, so after the last one any double has arrived.
expect_once_each() {
	kill -ALRM "$job"
	await
	expect_status 0
	expect_lines 2 "got $1"
}

forwarded() {
	start oshrun -n 2 --grace 600 "$listener"
	await_pids 2
	kill "-$1" "$job"
	eventually has_lines 2 "got $1"
	expect_once_each "$1"
}

# oshrun is held until the PEs have had the signal, or a double could merge with it.
not_doubled() {
	start oshrun -n 2 --grace 600 "$listener"
	await_pids 2
	kill -STOP "$job"
	eventually are_stopped "$job"
	kill "-$1" -- "-$job"
	eventually has_lines 2 "got $1"
	kill -CONT "$job"
	eventually has_lines 2 'got CONT'
	expect_once_each "$1"
}

through_a_wrapper() {
	start oshrun -n 2 sh -c 'trap : USR2 ALRM; "$0"; exit' "$listener"
	await_pids 2
	kill -USR2 "$job"
	eventually has_lines 2 'got USR2'
	expect_once_each USR2
}

unhandled() {
	start oshrun -n 2 sh -c 'echo "pid $$"; exec sleep 1000'
	await_pids 2
	kill -TERM "$job"
	await
	expect_status 143
	expect_equal "$(cat "$TMP/err")" ''
}

handled_and_ignored() {
	start oshrun -n 2 --grace 0 "$listener"
	await_pids 2
	kill -INT "$job"
	await
	expect_status 130
	are_gone "${pids[@]}"
}

under_nohup() {
	start nohup oshrun -n 2 --grace 0 "$listener"
	await_pids 2
	kill -HUP "$job"
	kill -USR2 "$job"
	eventually has_lines 2 'got USR2'
	expect_once_each USR2
	expect_lines 0 HUP
}

stop_and_continue() {
	start oshrun -n 2 "$listener"
	await_pids 2
	kill -TSTP "$job"
	eventually are_stopped "$job" "${pids[@]}"
	kill -CONT "$job"
	eventually has_lines 2 'got CONT'
	expect_once_each CONT
}

killed_while_stopped() {
	start oshrun -n 2 "$listener"
	await_pids 2
	kill -TSTP -- "-$job"
	eventually are_stopped "$job" "${pids[@]}"
	kill -KILL "$job"
	eventually are_gone "${pids[@]}"
}

dispositions() {
	local show=(grep -E '^Sig(Blk|Ign)' /proc/self/status)
	expect_equal "$(oshrun -n 1 "${show[@]}")" "$("${show[@]}")"
	run bash -c 'trap "" CHLD; exec oshrun -n 2 sh -c "exit 3"'
	expect_status 3
}

# Starts an interactive shell on a terminal of its own, and types a command into it.
type_command() {
	command -v script >/dev/null || skip 'script(1) is not installed'
	rm -f "$TMP/keys"
	mkfifo "$TMP/keys"
	exec 3<>"$TMP/keys"
	INPUT=$TMP/keys start env SHELL=/bin/sh TERM=dumb HISTFILE= HELPERS="$HELPERS" \
		script -qfc 'exec bash --norc --noediting -i' /dev/null
	echo "$1" >&3
}

# sed uses stdio, which would hold the line back from a pipe.
terminal_lines_are_prompt() {
	type_command 'oshrun -n 2 sed s/ping/pong/'
	echo ping >&3
	eventually has_lines 1 $'pong\r$'
	expect_lines 0 $'\r\r'
}

terminal_prompt() {
	type_command "oshrun -n 2 sh -c 'if [ -t 0 ]; then printf \"na%s? \" me; read a; echo \"hi \$a\";
		else sleep 0.3; echo \$((6 * 7)); fi'"
	eventually has_lines 1 'name\? '
	eventually has_lines 1 $'(^|> )42\r$'
	echo you >&3
	eventually has_lines 1 'hi you'
}

terminal_ctrl_c() {
	type_command 'for i in 1 2; do oshrun -n 2 "$HELPERS/ending" hangs; done'
	await_pids 2
	printf '\003' >&3
	eventually are_gone "${pids[@]}"
	echo 'echo "status $?"' >&3
	eventually has_lines 1 'status 130'
	expect_lines 2 'pid [0-9]'
}

terminal_ctrl_z() {
	type_command 'oshrun -n 2 --grace 600 "$HELPERS/listener"'
	await_pids 2
	printf '\032' >&3
	eventually has_lines 1 Stopped
	eventually are_stopped "${pids[@]}"
	echo 'fg; echo "status $?"' >&3
	eventually has_lines 2 'got CONT'
	printf '\003' >&3
	eventually has_lines 2 'got INT'
	kill -ALRM "$(parent_of "$(parent_of "${pids[0]}")")"
	eventually has_lines 1 'status 0'
	expect_lines 2 'got CONT'
	expect_lines 2 'got INT'
}

for signal in INT TERM HUP QUIT USR2; do
	check "SIG$signal to oshrun reaches each PE once" forwarded "$signal"
	check "SIG$signal to the process group reaches each PE once" not_doubled "$signal"
done
check 'a signal reaches a PE under a wrapper' through_a_wrapper
check "the user's own signal is not reported as a PE's failure" unhandled
check 'PEs that go on after SIGINT are ended' handled_and_ignored
check 'nohup is obeyed' under_nohup
check 'SIGTSTP and SIGCONT stop and continue the job' stop_and_continue
check 'a stopped job ends when oshrun is killed' killed_while_stopped
check 'PEs get the signal settings that oshrun got' dispositions
check 'on a terminal, lines come at once' terminal_lines_are_prompt
check 'on a terminal, a prompt appears and does not hold other PEs back' terminal_prompt
check "on a terminal, Ctrl-C ends the job and the shell's loop" terminal_ctrl_c
check 'on a terminal, Ctrl-Z, fg and Ctrl-C arrive once' terminal_ctrl_z
finish
