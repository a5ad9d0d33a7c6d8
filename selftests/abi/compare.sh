#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Compares a description of the ABI with the record. Usage: compare.sh kept|recorded|add RECORD NOW
#
#   kept       fails if a recorded fact no longer holds
#   recorded   fails if a fact is missing from the record
#   add        adds the missing facts, provided that all the recorded ones are kept
set -euo pipefail
export LC_ALL=C

record=$2 now=$3

# refuse MESSAGE FACTS
refuse() {
	[[ -n $2 ]] || return 0
	printf '%s\n' "$2" "$1" >&2
	exit 1
}

lost=$(comm -23 "$record" "$now")
new=$(comm -13 "$record" "$now")
if [[ $1 == recorded ]]; then
	refuse "These are not in the record yet: run make abi-update." "$new"
	exit
fi
refuse "These no longer hold, which breaks programs that are already built." "$lost"
if [[ $1 == add ]]; then
	sort -u -o "$record" "$record" "$now"
fi
