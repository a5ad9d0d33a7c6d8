# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced: what shmemtool's suites share. An emulated guest is slow to start a program, jq most of
# all, so the checks use the shell's own patterns, and one jq for all of a test's JSON.
# shellcheck source=selftests/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"

SUBJECT=$BUILD/selftests/shmemtool/subject
# shellcheck disable=SC2034
IMPOSTOR=$BUILD/selftests/shmemtool/impostor
# What the subject's PE 0 sends
PUTS=300
# shellcheck disable=SC2034
BYTES=$((PUTS * 16384))
# shellcheck disable=SC2034
HOSTILE=$'\e[2J"\\\n\x9b\xff%s'
# A prefix for commands, such as "as-user alice"
as=()

export SHMEMDEV_OFFLOAD_SIZE=16K LC_ALL=C
chmod 755 "$TMP"

if ! [[ -x $BUILD/bin/shmemtool ]]; then
	check "shmemtool" skip "it is not built, for lack of libnl-genl or json-c"
	finish
fi

has() {
	[[ -e $1 && $(<"$1") =~ $2 ]]
}

# tool ARGUMENT...: leaves $out, and must succeed.
tool() {
	out=$("${as[@]}" shmemtool "$@") || fail "shmemtool $* failed: $out"
}

# shows PATTERN...
shows() {
	local pattern
	for pattern; do
		[[ $out =~ $pattern ]] || fail "the output lacks: $pattern"$'\n'"$out"
	done
}

lacks() {
	! [[ $out =~ $1 ]] || fail "the output has: $1"$'\n'"$out"
}

# json ARGUMENT...: adds a document for holds.
json() {
	tool --json "$@"
	documents+=$out$'\n'
}

# holds EXPRESSION...: each is true of the list of the documents, which have a version.
holds() {
	local program='(select(length > 0 and all(.version == 1) | not) | "the version")' index=0
	local expression failed
	for expression; do
		program+=", (select([$expression] | length > 0 and all | not) | \$ARGS.positional[$index])"
		index=$((index + 1))
	done
	failed=$(jq -rs "$program" --args "$@" <<<"$documents")
	[[ -z $failed ]] || fail "${documents:0:1000}"$'\n'"not true: $failed"
	documents=''
}

# refuses STATUS PATTERN ARGUMENT...: with one line on stderr, and nothing on stdout.
refuses() {
	status=0
	out=$("${as[@]}" shmemtool "${@:3}" 2>&1 >"$TMP/out") || status=$?
	[[ $status == "$1" && ! -s $TMP/out ]] || fail "shmemtool ${*:3}: status $status: $out"
	shows "^shmemtool: [[:print:]]*${2}[[:print:]]*\$"
}

# background FILE PATTERN COMMAND...: leaves $pid once COMMAND has printed PATTERN to FILE.
background() {
	: >"$1"
	"${as[@]}" "${@:3}" >>"$1" 2>&1 &
	pid=$!
	started+=("$pid")
	trap clean_up EXIT
	eventually has "$1" "$2"
}

# Removing the file ends a job that the signal does not reach, as under unshare.
clean_up() {
	rm -f "$TMP/stay"
	kill "${started[@]}" 2>/dev/null || :
	wait
}

is_waiting() {
	tool --jobs pid "$launcher"
	[[ $out == *shmem_barrier_all* && ($1 == 2 || $out == *wait_until*) ]]
}

# start_job PES [NAME [OSHRUN_OPTION...]]: leaves $launcher once the subject is at rest.
start_job() {
	: >"$TMP/stay"
	background "$TMP/job" ready oshrun -n "$1" "${@:3}" "$SUBJECT" "$TMP/stay" ${2:+"$2"}
	launcher=$pid
	eventually is_waiting "$1"
}

end_job() {
	rm "$TMP/stay"
	wait "$launcher" || fail "the job failed: $(<"$TMP/job")"
}

# Nothing but printable ASCII and the ends of lines
is_plain() {
	lacks $'[^ -~\n\t]'
}
