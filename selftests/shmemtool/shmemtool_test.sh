#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# shmemtool without the module: its command line, memfd jobs, the manual and completion.
# shellcheck source=selftests/shmemtool/cases.sh
. "$(dirname "$0")/cases.sh"
export SHMEMDEV_BACKEND=memfd
MANUAL=$SRC/tools/shmemtool/shmemtool.8

bad_input() {
	refuses 2 "unknown option '--frob'" --frob
	refuses 2 "unknown option '-'" -
	refuses 2 "-S cannot be combined with -i" -i -S
	refuses 2 "'eth0' is not a device" eth0
	refuses 2 "'' is not a device" -S ''
	refuses 2 "unexpected 'more'" -g shmem0 more
	refuses 2 "nothing to set" -K shmem0
	refuses 2 "unknown parameter 'tso'.*dma, huge-pages, pinning" -K shmem0 tso off
	refuses 2 "dma needs a value" -K shmem0 dma
	refuses 2 "dma is given twice" -K dma on dma=off
	refuses 2 "dma: 'maybe' is neither on nor off" -K dma maybe
	refuses 2 "entries: '-1' is not a whole number" -G entries -1
	refuses 2 "entries: '4294967552' is too large" -G entries 4294967552
	refuses 2 "wait: 'soon' is not a time" -W wait soon
	refuses 2 "wait: '2000h' is too large" -W wait 2000h
	refuses 2 "interval: it must be longer" --top interval 0
	refuses 2 "pid: 0 is no process id" --jobs pid 0
	refuses 1 "there is no job 'mine'" --jobs job mine
	refuses 1 "process $$ is in no job" -d pid $$
	refuses 2 '\\x1b\[2J' "$HOSTILE"
}

full_disk() {
	fails_with '^shmemtool: cannot write the output' sh -c 'shmemtool --jobs >/dev/full'
}

no_module() {
	local option
	[[ ! -d /sys/module/shmemdev ]] || skip "this machine has the module"
	for option in shmem0 -i -S -g -l -k -w -t --regions --monitor '--jobs shmem0' '-G entries 512'; do
		# shellcheck disable=SC2086
		refuses 1 'module is not loaded; .*modprobe shmemdev' --json $option
	done
	run shmemtool --doctor
	expect_status 1
	expect_out '^module +problem'
	expect_out 'remedy: .*modprobe shmemdev'
}

memfd_job() {
	start_job 3
	shows '^Job memfd:[0-9]+ of .*: 3 PEs' ' 0 +[0-9]+ +subject +running +3 MiB +4 MiB +25% +0% '
	json --jobs pid "$launcher"
	json -d pid="$launcher"
	json --top pid "$launcher" interval 50ms count 2
	holds 'length == 4 and (.[0].jobs | length == 1 and .[0].backend == "memfd")' \
		'.[0].jobs[0].pes[] | .heap_used == 3145728 and .heap_span == 4194304' \
		".[0].jobs[0].pes | map(.engine_bytes) == [$BYTES, 0, 0]" \
		'.[0].jobs[0].pes | map(.waits[].call) == ["shmem_barrier_all", "shmem_long_wait_until"]' \
		'.[0].jobs[0].pes[1].waits[0].cause == "PEs 0,2 have not arrived"' \
		'.[0].jobs[0].pes[2].waits[0].detail | test("0x")' \
		'.[1].jobs[0].report[0] | test("^PE 0 is (asleep|running)")' \
		'.[2,3].pes | length == 3 and all(.engine_bytes_per_s == 0 and .cpu_percent >= 0)'
	end_job
	refuses 1 "is in no job" --jobs pid "$launcher"
}

choosing() {
	local first name
	background "$TMP/other" ready "$IMPOSTOR" claim 0
	start_job 2
	[[ $out =~ Job\ (memfd:[0-9]+).*\ 1\ +([0-9]+)\ +subject ]]
	name=${BASH_REMATCH[1]} first=${BASH_REMATCH[2]}
	json --jobs job "$name"
	json --jobs job "${name#*:}"
	json --jobs pid "$first"
	json --jobs
	holds ".[0,1,2].jobs | map(.job) == [\"$name\"]" '.[3].jobs | length > 1'
}

routes() {
	start_job 2
	json --topo pid "$launcher"
	tool --topo pid "$launcher"
	shows ' 0 +LOC/d +[A-Z]+/d ' 'transfers from 16 KiB take the engine'
	end_job
	SHMEMDEV_P2P_DISABLE=1 start_job 2
	json --topo pid "$launcher"
	holds '.[0].jobs[0].pes | map(.routes) == [["direct", "direct"], ["direct", "direct"]]' \
		'.[1].jobs[0].pes | map(.routes) == [["direct", "engine"], ["engine", "direct"]]'
}

has_a_dead_pe() {
	tool --jobs pid "$launcher"
	[[ $out =~ \ 2\ +-\ +-\ +dead\ .*\ -$ ]]
}

dead_pe() {
	start_job 3 '' --survive
	[[ $out =~ \ 1\ +([0-9]+)\ +subject.*\ 2\ +([0-9]+)\ +subject ]]
	# PE 1 would notice the death, and end the job.
	kill -STOP "${BASH_REMATCH[1]}"
	kill -KILL "${BASH_REMATCH[2]}"
	eventually has_a_dead_pe
	tool -d pid "$launcher"
	shows 'PE 1 is stopped by a signal' 'PE 2 is dead'
}

is_shown_as() {
	tool --jobs pid "$launcher"
	[[ $out =~ \ $1\ +[0-9]+\ +subject\ +$2\  ]]
}

# PE 0 sleeps outside the library, and PE 1 in a barrier.
stopped_pes() {
	local pes
	start_job 3
	[[ $out =~ \ 0\ +([0-9]+)\ +subject.*\ 1\ +([0-9]+)\ +subject ]]
	pes=("${BASH_REMATCH[@]:1}")
	kill -STOP "${pes[@]}"
	eventually is_shown_as 0 stopped
	eventually is_shown_as 1 stopped
	tool --top count 1 interval 1ms pid "$launcher"
	shows " ${pes[0]} +subject +stopped " ' subject +running '
	tool --topo pid "$launcher"
	expect_equal "$(grep -c '(stopped)$' <<<"$out")" 2
	json --jobs pid "$launcher"
	json -d pid "$launcher"
	json --topo pid "$launcher"
	json --top count 1 interval 1ms pid "$launcher"
	holds '.[] | (.jobs[0] // .).pes | map(.state, .stopped_by) ==
		["stopped", "signal", "stopped", "signal", "running", null]'
	kill -CONT "${pes[@]}"
	eventually is_shown_as 1 running
	end_job
}

# The kernel then shows the process as a zombie, whatever its other threads do.
stopped_with_no_first_thread() {
	ON_A_THREAD=1 start_job 2
	[[ $out =~ \ 0\ +([0-9]+)\ +subject\ +running ]]
	kill -STOP "${BASH_REMATCH[1]}"
	eventually is_shown_as 0 stopped
	tool -d pid "$launcher"
	shows 'PE 0 is stopped by a signal'
}

hostile_names() {
	local view
	start_job 2 "$HOSTILE"
	for view in --jobs '--top count 1 interval 1ms'; do
		# shellcheck disable=SC2086
		LC_ALL=C.UTF-8 tool $view pid "$launcher"
		is_plain
		shows '\\x1b\[2J"\\\\x0a\\x9b\\xff%s'
	done
	LC_ALL=C.UTF-8 json --jobs pid "$launcher"
	end_job
	# A letter, a C1 control, and the mark that reverses text
	start_job 2 $'\xc3\xa9\xc2\x9b\xe2\x80\xae'
	LC_ALL=C.UTF-8 json --jobs pid "$launcher"
	holds '.[0].jobs[0].pes[0].command == "\\x1b[2J\"\\\\x0a\\x9b\\xff%s"' \
		'.[1].jobs[0].pes[0].command == "\u00e9\\xc2\\x9b\\xe2\\x80\\xae"'
}

broken_files() {
	background "$TMP/impostor" ready "$IMPOSTOR" broken
	refuses 1 "is in no job" --jobs pid "$pid"
}

both_versions() {
	background "$TMP/impostor" ready "$IMPOSTOR" versions
	json --jobs pid "$pid"
	holds '[.[0].jobs[] | [.pes[].rank]] | sort == [[0, 2], [1, 70000, 99999]]'
}

random_files() {
	local view
	background "$TMP/impostor" ready "$IMPOSTOR" noise
	for view in --jobs -d --topo; do
		tool "$view" pid "$pid"
		is_plain
		json "$view" pid "$pid"
	done
	holds '.[].jobs | length == 20 and all(.pes[0].waits | length == 4)'
	for view in -d --topo '--top count 1 interval 1ms'; do
		# shellcheck disable=SC2086
		succeeds valgrind -q --error-exitcode=9 --leak-check=full shmemtool $view pid "$pid"
	done
}

on_a_terminal() {
	command -v script >/dev/null || skip 'script(1) is not installed'
	start_job 3
	out=$(script -qec "stty rows 6; shmemtool --top pid $launcher count 1 delay 1ms" /dev/null)
	shows $'^\e\\[H' 'and [12] more PEs' $'\e\\[\\?7h$'
}

# completes EXPECTED WORD...: the last word is the one being typed.
completes() {
	COMP_WORDS=(shmemtool "${@:2}") COMP_CWORD=$(($# - 1))
	_shmemtool
	expect_equal "${COMPREPLY[*]}" "$1"
}

completion() {
	# shellcheck source=tools/shmemtool/completion.sh
	. "$SRC/tools/shmemtool/completion.sh"
	completes '--topo --top' --to
	completes 'dma huge-pages pinning' -K shmem0 ''
	completes 'on off' --json -K shmem0 pinning ''
	completes join-timeout -W shmem0 dma-timeout 1s j
	start_job 2
	[[ $out =~ memfd:([0-9]+) ]]
	completes "${BASH_REMATCH[1]}" -d job "${BASH_REMATCH[1]}"
}

every_option_is_documented() {
	local option manual
	# shellcheck source=tools/shmemtool/completion.sh
	. "$SRC/tools/shmemtool/completion.sh"
	COMP_WORDS=(shmemtool --) COMP_CWORD=1
	_shmemtool
	manual=$(sed 's/\\-/-/g' "$MANUAL")
	tool --help
	shows --statistics
	while read -r option; do
		[[ $manual == *" $option"* ]] || fail "the manual lacks $option"
		[[ " ${COMPREPLY[*]} " == *" $option "* ]] || fail "completion lacks $option"
	done < <(grep -o -- '--[a-z-]*' <<<"$out")
}

manual_is_well_formed() {
	command -v groff >/dev/null || skip "groff is not installed"
	expect_equal "$(groff -man -ww -z -Tascii "$MANUAL" 2>&1)" ''
}

installs() {
	local file
	MAKEFLAGS='' succeeds make -C "$SRC" -o "$BUILD/bin/shmemtool" B="$BUILD" install-shmemtool \
		DESTDIR="$TMP/a stage" PREFIX=/usr
	for file in bin share/bash-completion/completions; do
		[[ -s "$TMP/a stage/usr/$file/shmemtool" ]] || fail "nothing in $file"
	done
	cmp "$MANUAL" "$TMP/a stage/usr/share/man/man8/shmemtool.8"
}

builds_without_its_libraries() {
	MAKEFLAGS='' PKG_CONFIG_LIBDIR=$TMP succeeds make -n -C "$SRC" B="$TMP/build" all
	expect_out 'shmemtool is left out'
	expect_out 'bin/oshrun'
	! grep tools/shmemtool "$TMP/out"
}

check "bad input gets one line" bad_input
check "output that cannot be written is an error" full_disk
check "without the module, device queries say so and the doctor has the remedy" no_module
check "a memfd job shows its heaps, traffic and waits" memfd_job
check "a job can be chosen by name or process" choosing
check "--topo shows the routes" routes
check "a dead PE and a stopped one are shown so" dead_pe
check "every view shows a stopped PE as stopped" stopped_pes
check "also once its first thread has ended" stopped_with_no_first_thread
check "hostile process names stay text" hostile_names
check "broken job files are ignored" broken_files
check "both versions of the status layout are read" both_versions
check "random job files do no harm" random_files
check "--top fits a terminal" on_a_terminal
check "completion" completion
check "the manual and completion have every option" every_option_is_documented
check "the manual is well formed" manual_is_well_formed
check "the program, manual and completion install" installs
check "make goes on without libnl and json-c" builds_without_its_libraries
finish
