#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Runs test suites, which print TAP, and ends with the totals. Usage: run.sh SUITE...
# Those that BESIDE also lists run in turn beside the others, and are printed last.
set -u

logs=$(mktemp -d) || exit 1
trap 'rm -rf "$logs"' EXIT
passed=0 failed=0 skipped=0
failures=() foreground=() background=()

# run SUITE LOG
run() {
	local began=$SECONDS
	echo "# $1"
	"$1" </dev/null 2>&1 | tee "$2"
	echo "${PIPESTATUS[0]}" >"$2.status"
	echo "# $1 took $((SECONDS - began)) s"
}

# count SUITE LOG
count() {
	local status good bad skips
	status=$(<"$2.status")
	good=$(grep -c '^ok ' "$2")
	bad=$(grep -c '^not ok ' "$2")
	skips=$(grep -c '^ok .*# SKIP' "$2")
	mapfile -t -O "${#failures[@]}" failures < <(grep '^not ok ' "$2")
	if ! grep -qx "1\.\.$((good + bad))" "$2" || ((status != 0 && bad == 0)); then
		failures+=("not ok $1 did not run to its end (status $status)")
		bad=$((bad + 1))
	fi
	passed=$((passed + good - skips)) failed=$((failed + bad)) skipped=$((skipped + skips))
}

for suite in "$@"; do
	if [[ " ${BESIDE-} " == *" $suite "* ]]; then
		background+=("$suite")
	else
		foreground+=("$suite")
	fi
done
unset BESIDE

# As a process substitution: "&" would have the suites ignore SIGINT.
: <(for i in "${!background[@]}"; do run "${background[i]}" "$logs/$i"; done >"$logs/out")
beside=$!
for suite in "${foreground[@]}"; do
	run "$suite" "$logs/log"
	count "$suite" "$logs/log"
done
wait "$beside"
cat "$logs/out"
for i in "${!background[@]}"; do
	count "${background[i]}" "$logs/$i"
done

((failed == 0)) || printf '# %s\n' "${failures[@]}"
echo "$passed passed, $failed failed, $skipped skipped"
((failed == 0 && passed > 0))
