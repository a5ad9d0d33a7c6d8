#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Has spin search every interleaving of the barriers, the locks and the ways to sleep and wake.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
MODELS=$SRC/selftests/model
LIMIT=300
STUCK='invalid end state'
BROKEN='assertion violated'

# search MODEL 'DEFINITION...': leaves the verifier's output in $TMP/out.
search() {
	local definitions
	command -v spin >/dev/null || skip "spin is not installed"
	read -ra definitions <<<"$2"
	cd "$TMP"
	rm -f pan*
	succeeds spin -a "${definitions[@]/#/-D}" "$MODELS/$1.pml"
	succeeds cc -w "${OPTIMISE:--O1}" -DSAFETY -DNOFAIR "-DMEMLIM=${MEBIBYTES:-1024}" \
		-o pan pan.c
	run ./pan -w22 "-m${DEPTH:-10000}"
}

# The verifier reports "errors: 0" also when it has run out of depth or memory.
is_correct() {
	search "$@"
	expect_status 0
	grep -q 'errors: 0$' "$TMP/out" || fail "$(grep '^pan:1:' "$TMP/out")"
	! grep -Eq 'depth too small|Search not completed' "$TMP/out" ||
		fail "the search was cut short"
	awk '/states, stored/ { print "# " $1 " states" }' "$TMP/out" >"$TMP/states"
	echo "$1" >>"$TMP/searched"
	sed -n "/\"-end-\"/d; s|^\t.*/\(.*:[0-9]*\), state .*|$1 \1|p" "$TMP/out" |
		sort -u >>"$TMP/unreached"
}

# correct MODEL 'DEFINITION...'
correct() {
	model=$1 bounds=$2
	: >"$TMP/states"
	check "$1 is correct${2:+ with $2}" is_correct "$@"
	cat "$TMP/states"
}

# These searches end early, so compiling is most of their time.
is_caught() {
	OPTIMISE=-O0 search "$1" "$2"
	expect_out "^pan:1: ($3)"
}

# caught VERDICT FAULT...: in the search that has just come out correct, so the fault is the cause.
caught() {
	local fault
	for fault in "${@:2}"; do
		echo "FAULT_$fault" >>"$TMP/planted"
		check "$model: spin finds $fault" is_caught "$model" "$bounds FAULT_$fault" "$1"
	done
}

cut_short() {
	local -x "$1" OPTIMISE=-O0
	command -v spin >/dev/null || skip "spin is not installed"
	! (is_correct tree 'PES=4 TURNS=1') >"$TMP/verdict" || fail "it passed"
	grep -q 'the search was cut short' "$TMP/verdict" || fail "$(<"$TMP/verdict")"
}

# A branch that can never be taken would leave a part of the protocol unchecked.
every_line_is_reached() {
	[[ -s $TMP/searched ]] || skip "no search has run"
	awk 'NF == 1 { searches[$1]++ }
		NF == 2 && ++missed[$0] == searches[$1] { print "never reached: " $0; bad = 1 }
		END { exit bad }' "$TMP/searched" "$TMP/unreached"
}

every_fault_is_planted() {
	expect_equal "$(sort -u "$TMP/planted")" \
		"$(grep -oh 'FAULT_[A-Z_]*' "$MODELS"/*.pml | sort -u)"
}

# A function that has been renamed has probably changed, and its model wants another look.
functions_exist() {
	local name names
	names=$(grep -hE '^ \*|/\*' "$MODELS"/*.pml | grep -oP '\b\w+(?=\(\))' | sort -u)
	[[ $names ]] || fail "the models name no function"
	for name in $names; do
		grep -rqE "^[a-zA-Z].*\\b$name\\(" "$SRC"/{libshmemdev,kmod,tools} ||
			fail "there is no $name()"
	done
}

correct flat 'PES=3 TURNS=4'
caught "$STUCK" ONE_COUNTER EARLY_RING
caught "$BROKEN" NO_WRAP

correct dissemination 'PES=3 TURNS=3'
caught "$BROKEN" ROUND_SHORT ONE_SEMAPHORE
correct dissemination 'PES=3 TURNS=2 PSYNC'
# Of three members, none can signal another twice.
correct dissemination 'PES=2 TURNS=4'
caught "$BROKEN" NOBODY_AHEAD
correct dissemination 'PES=2 TURNS=4 PSYNC'
caught "$STUCK" PSYNC_CLEARED

correct tree 'PES=3 TURNS=3'
caught "$STUCK" NO_FENCE RELAXED_RELEASE ROOT_UNSEEN
correct tree 'PES=3 TURNS=3 SPLIT'
correct tree 'PES=4 TURNS=1'

correct fault_tolerant 'PES=3 TURNS=3'
caught "$STUCK" PLAIN_ARRIVAL ONE_WORD
correct fault_tolerant 'PES=3 TURNS=1 DEATH'
caught "$BROKEN" LOST_READ_LAST
correct fault_tolerant 'PES=2 TURNS=4 DEATH'

correct ticket_lock 'PES=2 CALLERS=2 TURNS=3'
caught "$STUCK" SHORT_TICKET
correct ticket_lock 'PES=1 CALLERS=3 TURNS=1'
caught "$BROKEN|$STUCK" MARK_LOWERED
correct ticket_lock 'PES=3 CALLERS=3 TURNS=1'
caught "$STUCK" WRONG_BELL
caught "$BROKEN" BLIND_TRY NOTE_SHARED
caught "$BROKEN|$STUCK" CARRY NO_LAST_LOOK MARK_AFTER_LOOK ONE_SKIP

correct queue_lock 'PES=3 CALLERS=3 TURNS=1'
correct queue_lock 'PES=2 CALLERS=2 TURNS=3'
correct queue_lock 'PES=2 CALLERS=3 TURNS=1'
caught "$STUCK" SILENT_FREE SUCCESSOR_FORGOTTEN
caught "$BROKEN|$STUCK" LINK_SHARED

correct robust_lock 'PES=3 TURNS=1 TIMED=1'
caught "$STUCK" SILENT_LEAVE NO_FENCE
caught "$BROKEN" NO_QUEUE
correct robust_lock 'PES=3 TURNS=1 TIMED=0 DEATH'
caught "$STUCK" DEAD_CLAIM NO_TAKEOVER
caught "$BROKEN" BLIND_TAKEOVER
correct robust_lock 'PES=2 TURNS=2 TIMED=2 DEATH'

correct ballot 'PES=4 DEATHS=2'
caught "$BROKEN" VOTES_DIE_WITH_THEIR_PE EARLIER_DECREE_IGNORED ANY_HALF_WINS
correct confirmed 'PES=3 DEATHS=2'
caught "$BROKEN" ONE_PASS EACH_DECIDES_ALONE

correct watch ''
caught "$STUCK" NO_SECOND_LOOK PLAIN_STORE NO_RANGE_LOCK RANGE_REPLACED RANGE_AFTER_ARMING

correct doorbell 'DESCRIPTORS=4'
caught "$STUCK" PLAIN_TAIL NO_FENCE KICKS_READ_LAST RETURN_UNSEEN
correct doorbell 'DESCRIPTORS=3 KERNEL'
caught "$STUCK" NO_FENCE WOKEN_CLEARED_LAST FLAG_CLEARED_LAST SILENT_REPORT

correct completion ''
caught "$STUCK" NO_SECOND_LOOK NO_MILESTONE NO_ENGINE_FENCE PLAIN_DONE SILENT_WAITER

correct progress 'POSTS=2'
caught "$STUCK" PARKED_UNRUNG ATTENTION_READ_LAST SILENT_RELEASE HOME_UNARMED HOME_ARMED_LAST \
	HOME_ONLY OWN_BELL_FIRST

check "a search that runs out of depth fails" cut_short DEPTH=30
check "so does one that runs out of memory" cut_short MEBIBYTES=40
check "every line of each model is reached" every_line_is_reached
check "every fault in the models is planted above" every_fault_is_planted
check "the functions that the models name exist" functions_exist
finish
