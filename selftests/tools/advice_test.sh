#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# On jobs with a planted cause, the profile's first advice and checked mode's findings name it.
# shellcheck source=selftests/tools/jobs.sh
. "$(dirname "$0")/jobs.sh"

PLANTED=$HELPERS/planted
PAGE=$TMP/page.html
LINE='\(planted\.c:[0-9]+\)'
ONE_CPU=$(grep -oP '^Cpus_allowed_list:\s*\K[0-9]+' /proc/self/status)

# advised OSHRUN_ARGUMENT...: leaves the page's advice in $TMP/advice, a line for each.
advised() {
	succeeds "${under[@]}" oshrun --profile="$PAGE" "$@"
	sed -e 's/<li>/\n&/g; s/<\/ul>/\n/' "$PAGE" | sed -n 's/^<li>//p' >"$TMP/advice"
	expect_equal "$(sed 's/^/oshrun: /' "$TMP/advice")" \
		"$(grep -Ev '^oshrun: (  |profile of|the whole profile)' "$TMP/err")"
}
under=()

# sleepers PES PATTERN CASE...: the first advice for PEs that mostly sleep. If even they have waited
# long for a CPU, that is a loss which was not planted, and the job gets another try.
sleepers() {
	for _ in 1 2 3; do
		advised -n "$1" "$PLANTED" "${@:3}"
		! head -n 1 "$TMP/advice" | grep -Eq -- "$2" || return 0
		(($(awk '{ sum += $1 } END { print int(sum / (NR + !NR)) }' "$TMP/out") >= 25)) ||
			fail "the first advice lacks: $2"
	done
	skip "other programs kept the PEs from their CPUs, in three runs"
}

first_is() {
	head -n 1 "$TMP/advice" | grep -Eq -- "$1" || fail "the first advice lacks: $1"
}

# A job that computes on a busy machine does lose time to it. ranking.c has that order under control.
first_of_its_own_is() {
	sed -i '/^Busy CPUs/d' "$TMP/advice"
	first_is "$1"
}

only_advice_is() {
	first_is "$1"
	expect_equal "$(wc -l <"$TMP/advice")" 1
}

needs_run_delay() {
	[[ -e /proc/self/schedstat ]] || skip "the kernel does not account for waits for a CPU"
}

# With long steps the PEs seem to compute, and with short ones to stall.
too_few_cpus() {
	local length under=(taskset -c "$ONE_CPU")
	for length in 4000 50; do
		advised -n 6 "$PLANTED" steps "$length"
		first_is '^Too few CPUs: 6 PEs shared 1 CPU,'
	done
}

busy_cpu() {
	local under=(taskset -c "$ONE_CPU")
	needs_run_delay
	start "${under[@]}" sh -c 'while :; do :; done & while :; do :; done'
	advised -n 1 "$PLANTED" steps 60000
	only_advice_is '^Busy CPUs: .* PE 0 had none for [3-9][0-9]% '
}

# Sleeping PEs do not lack CPUs, however few there are.
straggler() {
	local under=(taskset -c "$ONE_CPU")
	sleepers 5 "^PE 3 is the straggler: .* in shmem_barrier_all.* in sleeps $LINE" sleeps 3
}

small_puts() {
	(($(nproc) > 1)) || skip "two PEs would lack CPUs here"
	advised -n 2 "$PLANTED" small-puts
	first_of_its_own_is "^Many small puts: 4000000 calls of shmem_long_p .* in small_puts $LINE"
}

wrapper() {
	advised -n 1 "$PLANTED" wrapped
	first_of_its_own_is "^Many small puts: .* in layer \(outside\.c:.*, from \.\.\., from outside_store \(outside\.c:[0-9]+\), from send_often $LINE"
	expect_err "% in shmem_long_p from layer .*, from send_seldom $LINE"
	grep -Eq "<div class=caller>from send_often $LINE" "$PAGE"
}

healthy() {
	sleepers 4 '^No large loss' healthy
	! grep -E 'CPUs|cannot explain|Many' "$TMP/advice" || fail "a false alarm"
}

leaks() {
	local said='^shmemdev: PE 0: shmem_finalize: never freed:' made='made in outside_allocate_inline '
	succeeds oshrun -n 2 --check "$PLANTED" "$1"
	expect_err "$said 1000 bytes in 1 allocation, $made.*, from outside_allocate .*, from make_fields $LINE"
	expect_err "$said 500 bytes in 1 allocation, $made\(outside\.h:[0-9]+\), from make_fields $LINE"
	expect_err "$said 128 bytes in 16 allocations, $made.*, from make_mesh $LINE"
	expect_equal "$(grep -oP 'freed: \K[0-9]+' "$TMP/err" | xargs)" '1000 500 128'
}

overrun() {
	fails_with "past the allocation .*, from outside_allocate .*, from overrun $LINE" \
		oshrun -n 1 --check "$PLANTED" overrun
	expect_err "called it from layer .*, from outside_store .*, from overrun $LINE"
}

no_addr2line() {
	succeeds env PATH=/nowhere "$BUILD/bin/oshrun" -n 1 --check "$PLANTED" leaks
	expect_err '1000 bytes .* made in liboutside\.so\+0x[0-9a-f]+, from planted\+0x'
}

check "the first advice names too few CPUs" too_few_cpus
check "the first advice names a CPU that other programs use" busy_cpu
check "the first advice names a straggler" straggler
check "the first advice names small puts, not the PE that they delay" small_puts
check "the first advice names the caller of another library's wrapper" wrapper
check "the first advice names uneven steps" sleepers 3 "^Uneven steps took .* in turns $LINE" turns
check "the first advice names a contended lock" \
	sleepers 3 "^Contended locks took .* in locked $LINE" locked
check "the first advice admits a loss that it cannot explain" \
	sleepers 2 "^The profile cannot explain [0-9]+% .* waiting in shmemx_long_wait_until_timed" in-vain
check "a healthy job gets no alarm" healthy
check "on random profiles, the largest planted loss comes first" succeeds "$HELPERS/ranking"
check "leaks are told apart by their stacks, and equal ones counted once" leaks leaks
check "a leak that each of a process's jobs has is said once" leaks leaks-again
check "checked mode names the callers of a wrapper" overrun
check "without addr2line, a stack has files and offsets" no_addr2line
finish
