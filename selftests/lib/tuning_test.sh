#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Tuning files, and shmemperf --tune. Nothing here depends on what is faster.
# shellcheck disable=SC2016,SC2317 # quoted scripts are for the PEs; check calls the functions
# shellcheck source=selftests/tools/jobs.sh
. "$(dirname "$0")/../tools/jobs.sh"
export SHMEMDEV_BACKEND=memfd SEED=${SEED:-$RANDOM} HOME=$TMP/home
unset XDG_CONFIG_HOME
echo "# SEED=$SEED"
TUNED=$BUILD/selftests/lib/tuned
UNIT=$BUILD/selftests/lib/unit_tuning
FILE=$TMP/tuning

# write FILE LINE...
write() {
	mkdir -p "$(dirname "$1")"
	printf '%s\n' 'shmemdev_tuning = 1' 'machine = any' "${@:2}" >"$1"
}

# gives OUTPUT COMPLAINTS COMMAND...: those lines in any order, and so many on stderr
gives() {
	succeeds "${@:3}"
	expect_equal "$(sort "$TMP/out" | xargs)" "$1"
	[[ $(wc -l <"$TMP/err") == "$2" ]] || fail "expected $2 lines on stderr"
}

spins_are() {
	gives "$1 $1 $1" "${2:-0}" oshrun -n 3 "$TUNED" value spins
}

users_places() {
	write "$HOME/.config/shmemdev/tuning" 'spins = 200'
	write "$TMP/config/shmemdev/tuning" 'spins = 300'
	write "$FILE" 'spins = 400'
	spins_are 1000
	unset SHMEMDEV_TUNING
	spins_are 200
	XDG_CONFIG_HOME=relative spins_are 200
	XDG_CONFIG_HOME=$TMP/config spins_are 300
	XDG_CONFIG_HOME=$TMP/config SHMEMDEV_TUNING=$FILE spins_are 400
}

systems_place() {
	local inside=(unshare -rm sh -c 'mount --bind "$0" /etc && exec "$@"' "$TMP/etc")
	write "$TMP/etc/shmemdev/tuning" 'spins = 500'
	write "$TMP/mine/shmemdev/tuning" 'spins = 300'
	"${inside[@]}" true || skip "no mount namespace can be made"
	unset SHMEMDEV_TUNING
	HOME=$TMP/nobody gives 500 0 "${inside[@]}" "$TUNED" value spins
	XDG_CONFIG_HOME=$TMP/mine gives 300 0 "${inside[@]}" "$TUNED" value spins
}

cost_of_no_file() {
	strace -o /dev/null true || skip "strace cannot trace"
	[[ ! -e /etc/shmemdev/tuning ]] || skip "this machine has a tuning file"
	unset SHMEMDEV_TUNING
	HOME=$TMP/nobody succeeds oshrun -n 3 strace -ff -e trace=%file -o "$TMP/calls" "$TUNED" value spins
	expect_equal "$(cat "$TMP"/calls.* | grep -Ec 'shmemdev/tuning|cpuinfo')" 2
}

# refused FILE PATTERN: also with a communicator, whose first PE is another
refused() {
	SHMEMDEV_TUNING=$1 gives 'communicator staged communicator staged job staged job staged' 1 \
		oshrun -n 2 "$TUNED" routes
	expect_err "^shmemdev: the tuning file $1 is not used: $2.*; going on with the defaults"
}

bad_files() {
	write "$FILE" 'pull_size = 4K' 'spins = many'
	refused "$FILE" 'line 4: spins = "many"'
	sed -i 's/any/Z80, 1 CPUs/; /spins/d' "$FILE"
	refused "$FILE" 'it is for "Z80, 1 CPUs", and this machine is ".+, [0-9]+ CPUs"'
	iconv -t UTF-16 "$FILE" >"$TMP/wide"
	refused "$TMP/wide" '.*UTF-16'
	truncate -s 1G "$FILE"
	refused "$FILE" 'it is longer'
	mkfifo "$TMP/fifo"
	refused "$TMP/fifo" 'it is not a regular file'
	refused "$TMP/missing" 'No such file'
}

# Each PE has a file of its own.
first_pe_counts() {
	local each=(oshrun -n 2 sh -c 'SHMEMDEV_TUNING=$0.$OSHRUN_PE exec "$@"' "$FILE" "$TUNED" routes)
	write "$FILE.0" 'pull_size = 16K' 'lend_size = off'
	write "$FILE.1" 'pull_size = off'
	gives 'communicator staged communicator staged job pulled job pulled' 0 "${each[@]}"
	mv "$FILE.0" "$FILE.1"
	write "$FILE.0"
	gives 'communicator pulled communicator pulled job staged job staged' 0 "${each[@]}"
}

shown() {
	write "$FILE" 'offload_size = 2M' 'flat_barrier_pes = 1' 'newer = 1'
	export SHMEMDEV_TUNING=$FILE SHMEM_INFO=1
	SHMEMDEV_OFFLOAD_SIZE=32K SHMEMDEV_BARRIER=flat succeeds oshrun -n 2 "$TUNED" value spins
	expect_err "tuning: $FILE \(unknown here, and ignored: newer\)$"
	expect_err ' pull_size = 64K \(default\)$'
	expect_err ' flat_barrier_pes = 1; no effect: SHMEMDEV_BARRIER is set$'
	expect_err ' tree_reduce_size = 256K.*; no effect: .* follow no tree$'
	expect_err ' offload_size = 2M; no effect: SHMEMDEV_OFFLOAD_SIZE is set$'
	expect_err 'offload: non-blocking transfers from 32 KiB'
	succeeds oshrun -n 1 "$TUNED" value spins
	grep -q 'offload_size = 2M; no effect: there is no DMA' "$TMP/err" ||
		expect_err 'offload: non-blocking transfers from 2 MiB'
	succeeds oshrun -n 1 --bind-to none "$TUNED" value spins
	expect_err 'offload: off, with no DMA'
}

# retuned PES PROGRAM ARGUMENT...: every third round has other values.
retuned() {
	RETUNE=1 succeeds oshrun -n "$1" "$BUILD/selftests/ai/$2" "${@:3}"
}

any_values() {
	local pes
	for pes in 2 3; do
		retuned "$pes" any_memory mixed 110
		retuned "$pes" moves mixed 60
		retuned "$pes" reductions standard
	done
}

tunes() {
	local before
	unset SHMEMDEV_TUNING
	export HOME=$TMP/new
	FILE=$HOME/.config/shmemdev/tuning
	LIMIT=120 succeeds oshrun -n 2 shmemperf --tune --force --seconds 2
	expect_equal "$(awk 'NR > 1 && !/^Wrote/ { print $1 }' "$TMP/out")" \
		"$("$UNIT" table | awk '{ print $1 }')"
	expect_out "^Wrote $FILE$"
	awk 'NR > 1 && !/^Wrote/ { print $1, "=", $3 == "-" ? $2 : $3 }' "$TMP/out" >"$TMP/said"
	SHMEM_INFO=1 succeeds "$TUNED" value spins
	expect_err "tuning: $FILE$"
	grep -oP '^shmemdev:   \K\w+ = \w+' "$TMP/err" | diff "$TMP/said" -

	# A run for some settings keeps the others, and the file's mode and a link to it.
	sed -i 's/^lend_size = .*/lend_size = 5000/' "$FILE"
	chmod 640 "$FILE"
	ln -s "$FILE" "$TMP/link"
	before=$(stat -c %i "$FILE")
	LIMIT=120 succeeds oshrun -n 3 shmemperf --tune --force --seconds 1 --output "$TMP/link" whole_r
	grep -qx 'lend_size = 5000' "$FILE"
	[[ -L $TMP/link && $(stat -c %a "$FILE") == 640 && $(stat -c %i "$FILE") != "$before" ]]
	expect_equal "$(ls "$(dirname "$FILE")")" tuning
}

tuner_refuses() {
	local tune=(oshrun -n 2 shmemperf --tune --force --output)
	echo 'machine = mine' >"$TMP/notes"
	fails_with 'notes is no tuning file, and is left alone' "${tune[@]}" "$TMP/notes"
	expect_equal "$(cat "$TMP/notes" "$TMP/out")" 'machine = mine'
	fails_with 'no tuning file' "${tune[@]}" "$TMP"
	fails_with 'cannot write .*Not a directory' "${tune[@]}" "$TMP/notes/below"
	fails_with 'no setting has such a name' "${tune[@]}" "$TMP/none" put
	fails_with 'nothing could be measured' "${tune[@]}" "$TMP/none" flat
	fails_with 'cannot tune: .*--force' oshrun -n 2 --check shmemperf --tune --output "$TMP/none"
	SHMEMDEV_BATCH=1 fails_with 'cannot tune: .*batches' \
		oshrun -n 2 shmemperf --tune --seconds 1 --output "$TMP/none"
	fails_with 'needs a number' oshrun -n 2 shmemperf --tune --seconds 1x
	fails_with 'need --tune' oshrun -n 2 shmemperf --seconds 1
	[[ ! -e $TMP/none ]]
}

check "a file is read as people edit it" "$UNIT" edited
check "a damaged file is refused whole, with its cause" "$UNIT" damaged
check "what is written reads back alike" "$UNIT" round-trip
check "the variable comes before the user's file" users_places
check "and that before the system's" systems_place
check "a job with no file pays two failed opens" cost_of_no_file
check "a bad file gets one line and the defaults" bad_files
check "the first PE's file counts, in a job and in a communicator" first_pe_counts
check "SHMEM_INFO shows the file, and a variable wins over it" shown
check "PEs that set different values are told" \
	fails_with 'passes another name or value' oshrun -n 2 "$TUNED" disagree
check "collectives match their models under random tunings" any_values
check "the search finds a crossing through noise, and otherwise keeps the default" "$UNIT" searches
check "the tuner writes what it says, and jobs take that" tunes
check "the tuner leaves other files alone, and refuses at once" tuner_refuses
finish
