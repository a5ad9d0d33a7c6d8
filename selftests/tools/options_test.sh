#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# oshrun's command line, and how it starts programs.
# shellcheck disable=SC2016,SC2317 # quoted scripts are for the PEs; check calls the functions
# shellcheck source=selftests/tools/jobs.sh
. "$(dirname "$0")/jobs.sh"

# starts COUNT OPTION...
starts() {
	succeeds oshrun "${@:2}" sh -c 'echo "$OSHRUN_PE/$OSHRUN_NPES"'
	expect_equal "$(sort -n "$TMP/out")" "$(seq -f "%g/$1" 0 $(($1 - 1)))"
}

counts() {
	local option
	for option in '-n 3' '-np 3' '--np 3' '--n 3' '-c 3' -n3 -np3 --np=3 '-N 3' '-n 3 -ppn 8' '-n 3 --'; do
		# shellcheck disable=SC2086 # several words
		starts 3 $option
	done
	# As wc prints it, and from a script with Windows line ends
	starts 3 -n '   3'
	starts 3 -n $'3\r'
}

variables() {
	KEPT=k NAMED=n succeeds oshrun -n 1 -x NAMED -x UNSET -x 'A=1 = $2' -x EMPTY= -genv B 'x y' \
		-genv C=3 -env D -4 --device shmem1 --backend memfd sh -c \
		'echo "$KEPT|$NAMED|${UNSET-no}|$A|${EMPTY-no}|$B|$C|$D|$SHMEMDEV_DEVICE|$SHMEMDEV_BACKEND"'
	expect_equal "$(cat "$TMP/out")" 'k|n|no|1 = $2||x y|3|-4|shmem1|memfd'
}

environment_is_otherwise_unchanged() {
	succeeds env -i A=1 "$BUILD/bin/oshrun" -n 1 /usr/bin/env
	expect_equal "$(cut -d= -f1 "$TMP/out" | LC_ALL=C sort | xargs)" 'A OSHRUN_NPES OSHRUN_PE SHMEMDEV_JOB'
}

arguments() {
	local words=('a b' '' "it's" '"q"' '$HOME' '`id`' '*' -n 5 --help : x $'two\nlines' "\\" :)
	mkdir "$TMP/a folder"
	printf '#!/bin/sh\nprintf "<%%s>" "$@"\n' >"$TMP/a folder/my \$prog"
	chmod +x "$TMP/a folder/my \$prog"
	succeeds oshrun -n 1 "$TMP/a folder/my \$prog" "${words[@]}"
	expect_equal "$(cat "$TMP/out")" "$(printf '<%s>' "${words[@]}")"
}

current_folder() {
	mkdir "$TMP/here"
	printf '#!/bin/sh\npwd\n' >"$TMP/here/only-here"
	chmod +x "$TMP/here/only-here"
	succeeds oshrun -n 1 --wdir "$TMP/here" only-here
	expect_out '/here$'
}

bad_values() {
	local count
	for count in 0 -1 abc 2x '' 1.5 262145 99999999999999999999; do
		refuses 2 "^oshrun: -n: '$count' is not a number from 1 to" oshrun -n "$count" true
	done
	refuses 2 '-n needs a value' oshrun -n
	refuses 2 'no program' oshrun
	refuses 2 'no program' oshrun -n 2
	refuses 2 "unknown option '--frob'" oshrun --frob true
	refuses 2 'unknown option .--a\\x0ab\\x1b\[2J' oshrun $'--a\nb\e[2J' true
	refuses 2 'takes no value' oshrun --oversubscribe=no true
	refuses 2 "'gpu' is not one of auto" oshrun --backend gpu true
	refuses 2 'needs a name' oshrun --device '' true
	refuses 2 "not a variable's name" oshrun -x =1 true
	refuses 2 "'nan' is not a time" oshrun --timeout nan true
	refuses 2 "'-1' is not a time" oshrun --grace -1 true
	refuses 2 'cannot enter' oshrun --wdir "$TMP/none" true
	refuses 2 'do not fit' oshrun -n 4 -ppn 2 true
}

bad_programs() {
	cd "$TMP"
	echo text >plain
	printf '\177ELF broken' >broken
	echo '#!/no/such/shell' >script
	chmod +x broken script
	refuses 127 "cannot run 'no-such-program': No such file" oshrun -n 8 no-such-program
	refuses 126 'Permission denied' oshrun -n 8 ./plain
	refuses 126 'Is a directory' oshrun -n 8 "$TMP"
	refuses 126 'Exec format error' oshrun -n 8 ./broken
	refuses 127 'interpreter is missing' oshrun -n 8 ./script
}

help_and_version() {
	succeeds oshrun --help
	expect_out '^  --bind-to LEVEL'
	succeeds oshrun --version
	expect_out '^oshrun \(shmemdev\) [0-9.]+$'
}

time_limit() {
	local time
	for time in 0.1 100ms '0.1 S' $'.1s\r'; do
		status=0
		oshrun -n 2 --timeout "$time" sleep 30 2>"$TMP/err" || status=$?
		expect_status 124
		expect_err 'timeout of 0.1 s'
	done
}

forgotten_file_name() {
	printf '#!/bin/sh\nexec "$@"\n' >"$TMP/wrapper"
	cp "$BUILD/examples/hello" "$TMP/hello"
	refuses 2 "wrapper' is a program" oshrun -n 1 --trace "$TMP/wrapper" true
	refuses 2 "hello' is a program" oshrun -n 1 --trace "$TMP/hello" true
	cmp "$BUILD/examples/hello" "$TMP/hello"
	refuses 2 'write --profile=report.html' oshrun -n 1 --profile report.html true
}

many_pes() {
	(($(ulimit -Hn) >= 2048)) || skip 'the hard limit of open files is too low'
	ulimit -Sn 1024
	succeeds oshrun -n 600 sh -c 'ulimit -Sn'
	expect_lines 600 '^1024$'
}

many_real_pes() {
	ulimit -n 1024
	succeeds oshrun -n 256 "$BUILD/examples/hello"
	expect_lines 256 '^PE [0-9]+ of 256 got'
}

too_few_files() {
	ulimit -n 40
	refuses 1 'cannot start PE [0-9]+ of 64.*ulimit' oshrun -n 64 sleep 1000
}

descriptors() {
	local own
	own=$(sh -c 'ls /proc/$$/fd' </dev/null | wc -l)
	succeeds oshrun -n 3 sh -c 'ls /proc/$$/fd'
	expect_lines $((3 * (own + 1))) .
}

closed_descriptors() {
	succeeds sh -c '"$@" <&- >&- 2>&-' sh oshrun -n 2 sh -c 'cat && "$0"' "$BUILD/examples/hello"
}

nested() {
	succeeds oshrun -n 2 oshrun -n 3 "$BUILD/examples/hello"
	expect_lines 2 '^The total is 600'
}

check 'every spelling of the PE count' counts
check "other launchers' options are accepted" starts 2 --oversubscribe --allow-run-as-root \
	--mca pml ob1 -genvall --bind-to core:overload-allowed --map-by :OVERSUBSCRIBE -np 2
check '-x, -genv, --device and --backend set variables' variables
check 'the environment is otherwise unchanged' environment_is_otherwise_unchanged
check 'paths and arguments pass unchanged' arguments
check 'a program is also found in the current folder' current_folder
check 'a bad value gets one line' bad_values
check 'a program that cannot be run gets one line' bad_programs
check '--help and --version' help_and_version
check '--timeout ends the job' time_limit
check 'a forgotten file name costs no program' forgotten_file_name
check '600 processes start under a soft limit of 1024 files, and keep it' many_pes
check '256 PEs run under a hard limit of 1024 files' many_real_pes
check 'too few files gets one line' too_few_files
check 'a PE inherits the job file and no other descriptor' descriptors
check 'oshrun runs with its standard descriptors closed' closed_descriptors
check 'a PE can run a job of its own' nested
finish
