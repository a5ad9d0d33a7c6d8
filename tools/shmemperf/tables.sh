#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Prints table.awk's table once for each distance that probe.h has found the cores at.
# Usage: tables.sh SAMPLES WIDTH [COMMAND that adds to a table, which it reads]
set -euo pipefail

here=$(dirname "${BASH_SOURCE[0]}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The lowest tenth is passed over: a few close moments must not cut the usual distance in two.
near=$(awk 'NF == 6 { print $5 }' "$1" | sort -n |
	awk '{ ns[NR] = $1 } END { print ns[int(NR / 10) + 1] + 0 }')

# A sample whose distance changed meanwhile is dropped. Those with no probe join the commoner kind.
awk -v work="$work" -v near="$near" '
	NF != 6 { rest = rest $0 "\n"; next }
	($5 > 2.5 * near) == ($6 > 2.5 * near) {
		kind = $5 > 2.5 * near ? "far" : "near"
		print $1, $2, $3, $4 >(work "/" kind)
		print $5 >(work "/" kind ".probes")
		count[kind]++
	}
	END { printf "%s", rest >(work "/" (count["far"] > count["near"] ? "far" : "near")) }
' "$1"

for kind in near far; do
	[[ -s $work/$kind ]] || continue
	[[ ! -s $work/$kind.probes ]] || sort -n "$work/$kind.probes" |
		awk '{ ns[NR] = $1 } END { print "With the cores " ns[int((NR + 1) / 2)] " ns apart:" }'
	awk -v width="$2" -f "$here/table.awk" "$work/$kind" | tee "$work/table"
	(($# < 3)) || "${@:3}" <"$work/table"
	echo
done
