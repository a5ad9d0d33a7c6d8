# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Runs other suites on a build with sanitizers. Source it in place of tap.sh.
# Reports go to files, so they count also where a test expects a failure or ignores a status.
# shellcheck source=selftests/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"

HERE=$SRC/selftests/sanitize
REPORTS=$TMP/reports
export SEED=${SEED:-$((RANDOM << 15 | RANDOM))}
echo "# SEED=$SEED"

# use_sanitizers FOLDER LIST
use_sanitizers() {
	SANITIZED=$BUILD/$1
	export SHMEMDEV_CC="$HERE/compiler.sh $2 clang" SHMEMDEV_CXX="$HERE/compiler.sh $2 clang++"
	# shellcheck disable=SC2034 # for the suites
	COMMON_OPTIONS=log_path=$REPORTS/report:allocator_may_return_null=1
	mkdir "$REPORTS"
}

# No sanitizer works with a static C library, so that variant is a plain one. The counts of
# cache lines need the compiler's hooks for themselves.
builds() {
	MAKEFLAGS='' LIMIT=900 succeeds make -C "$SRC" -j"$(nproc)" B="$SANITIZED" CC="$SHMEMDEV_CC" \
		CXX="$SHMEMDEV_CXX" PLUGINS= GFORTRAN= COUNTS= VARIANT_FLAGS_static= "$@"
}

# build NAME TARGET: ends the suite if it fails.
build() {
	ONLY=. check "$1: everything builds" builds "$2"
	((tap_failed == 0)) || finish
}

# leave_out PATTERN REASON: for all later suites
leave_out() {
	echo "# left out: $1: $2"
	LEFT_OUT+=${LEFT_OUT:+|}$1
}

expect_no_report() {
	local reports
	# The leak check of a forked child remarks on its parent's threads.
	mapfile -t reports < <(grep -rlv 'Running thread .* was not suspended' "$REPORTS")
	((${#reports[@]})) || return 0
	head -n 15 "${reports[0]}"
	grep -h SUMMARY "${reports[@]}" | sort | uniq -c | sort -rn | head -n 10
	[[ ! ${KEEP_REPORTS:-} ]] || cp "${reports[@]}" "$KEEP_REPORTS"
	echo "${#reports[@]} processes made a report"
	exit 1
}

# is_clean SUITE [PATTERN]: it passes, or those of its tests that match, and nothing is reported.
is_clean() {
	rm -f "$REPORTS"/*
	BUILD=$SANITIZED ONLY=${2:-.} EXCEPT=${LEFT_OUT:-} LIMIT=900 run "$SRC/selftests/$1"
	grep -m 3 -A 3 '^not ok ' "$TMP/out" || tail -n 3 "$TMP/out"
	expect_no_report
	((status == 0)) || exit 1
	expect_out '^ok '
}

# notices FAULT PATTERN: the suite passes all the same, so only the report can fail the run.
notices() {
	if (is_clean sanitize/planted.sh "^$1\$") >"$TMP/noticed"; then
		fail "it went unnoticed"
	fi
	expect_out "^ok 1 $1"
	grep -Eq "$2" "$TMP/noticed" || fail "the report lacks: $2"
}
