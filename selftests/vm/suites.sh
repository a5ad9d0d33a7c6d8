# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced: runs suites in a guest, and makes their results the caller's own.
# shellcheck source=selftests/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"
shopt -s nullglob
export BUILD

# The quick suites are the kselftests and one job. The longest, most of which repeat suites of the
# host on the device, are among the long ones.
QUICK_SUITES=("$BUILD"/selftests/kmod/*)
LONGEST_SUITES=() MIDDLE_SUITES=()
for suite in "$SRC"/selftests/*/*_guest.sh; do
	case ${suite#"$SRC/selftests/"} in
	kmod/*) QUICK_SUITES+=("$suite") ;;
	lib/* | tools/* | comm/regions_*) LONGEST_SUITES+=("$suite") ;;
	*) MIDDLE_SUITES+=("$suite") ;;
	esac
done
# shellcheck disable=SC2034 # for the suites
LONG_SUITES=("${MIDDLE_SUITES[@]}" "${LONGEST_SUITES[@]}")

if [[ $(uname -m) != x86_64 ]]; then
	check "the guest suites" skip "they need an x86-64 host"
	finish
fi

# Renumbers the results of selftests/run.sh, and names the kernel and the suite in each.
fold() {
	local kernel=$1 suite='' line
	while IFS= read -r line; do
		if [[ $line =~ ^(ok|not\ ok)\ [0-9]+\ (.*) ]]; then
			tap_count=$((tap_count + 1))
			[[ ${BASH_REMATCH[1]} == ok ]] || tap_failed=1
			echo "${BASH_REMATCH[1]} $tap_count $kernel $suite: ${BASH_REMATCH[2]}"
		elif [[ $line =~ ^#\ /.*selftests/([^\ ]+)$ ]]; then
			suite=${BASH_REMATCH[1]%_guest.sh}
		elif ! [[ $line =~ ^(TAP|1\.\.|#\ +(RUN|OK|Starting|PASSED:|Totals:)\ ) ]]; then
			echo "# ${line#\# }"
		fi
	done
}

every_suite_ended() {
	! grep 'did not run to its end' "$TMP/guest" &&
		grep -Eq '^[1-9][0-9]* passed, ' "$TMP/guest"
}

# Failed tests have been counted already, and give 1.
kernel_is_unharmed() {
	(($(<"$TMP/status") <= 1)) || fail "the guest runner returned $(<"$TMP/status")"
}

# in_guest KERNEL SECONDS SUITE...: one boot for all of them
in_guest() {
	local kernel=$1
	fold "$kernel" < <(
		"$SRC/selftests/vm/run.sh" --kernel "$kernel" --timeout "$2" -- \
			selftests/run.sh "${@:3}" 2>&1 | tee "$TMP/guest"
		echo "${PIPESTATUS[0]}" >"$TMP/status"
	)
	ONLY='' check "$kernel: every suite runs to its end" every_suite_ended
	ONLY='' check "$kernel: no oops, warning or leak, and rmmod works" kernel_is_unharmed
}
