#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# For the debugging kernel's guest, after the other suites: which of the module's lines have run.
# The kernel adds up the counts of every load.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

GOAL=95

# A header's line appears once for each file that includes it, and has run if any of those has.
summarise() {
	awk -F : '
	$3 == "Source" { file = $4 ~ /^kmod\// ? $4 : ""; next }
	file && $1 ~ /[0-9#]/ && $2 ~ /^ *[0-9]+$/ {
		line = $2 + 0
		if (!((file, line) in ran))
			lines[file, ++count[file]] = line
		ran[file, line] += $1 ~ /[0-9]/
	}
	END {
		for (file in count) {
			missed = ""
			hits = 0
			for (i = 1; i <= count[file]; i++) {
				if (ran[file, lines[file, i]])
					hits++
				else
					missed = missed " " lines[file, i]
			}
			printf "%-22s %4d of %4d%s\n", file, hits, count[file],
				missed ? ", not" missed : "" | "sort"
			all_hits += hits
			all += count[file]
		}
		close("sort")
		printf "%.1f%% of lines: %d of %d\n", 100 * all_hits / all, all_hits, all
	}'
}

reaches_the_goal() {
	local counts
	cp "${MODULE%/*}"/*.gcno "$TMP"
	# debugfs gives its files no length, which misleads cp.
	while read -r counts; do
		cat "$counts" >"$TMP/${counts##*/}"
	done < <(find /sys/kernel/debug/gcov -path '*/kmod/*.gcda')
	cd "$SRC"
	gcov --stdout "$TMP"/*.gcno | summarise >"$TMP/report"
	(($(tail -n 1 "$TMP/report" | cut -d . -f 1) >= GOAL))
}

check "at least $GOAL% of the module's lines have run" reaches_the_goal
[[ ! -f $TMP/report ]] || sed 's/^/# /' "$TMP/report"
finish
