#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Runs test suites, which print TAP, and ends with the totals. Usage: run.sh SUITE...
set -u

log=$(mktemp) || exit 1
trap 'rm -f "$log"' EXIT
passed=0 failed=0 skipped=0
failures=()

for suite in "$@"; do
	echo "# $suite"
	began=$SECONDS
	"$suite" </dev/null 2>&1 | tee "$log"
	status=${PIPESTATUS[0]}
	good=$(grep -c '^ok ' "$log")
	bad=$(grep -c '^not ok ' "$log")
	skips=$(grep -c '^ok .*# SKIP' "$log")
	mapfile -t -O "${#failures[@]}" failures < <(grep '^not ok ' "$log")
	if ! grep -qx "1\.\.$((good + bad))" "$log" || ((status != 0 && bad == 0)); then
		failures+=("not ok $suite did not run to its end (status $status)")
		bad=$((bad + 1))
	fi
	passed=$((passed + good - skips)) failed=$((failed + bad)) skipped=$((skipped + skips))
	echo "# $suite took $((SECONDS - began)) s"
done

((failed == 0)) || printf '# %s\n' "${failures[@]}"
echo "$passed passed, $failed failed, $skipped skipped"
((failed == 0 && passed > 0))
