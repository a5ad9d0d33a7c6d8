# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# A file in seeds/ has one input on each line, with the escapes of printf's %b.
# Source this in place of tap.sh.
# shellcheck source=selftests/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"

# unpack_seeds TARGET: into $TMP/TARGET, each in a file named by its line
unpack_seeds() {
	local line count=0
	mkdir "$TMP/$1"
	while IFS= read -r line; do
		count=$((count + 1))
		printf %b "$line" >"$TMP/$1/$count"
	done <"$SRC/selftests/fuzz/seeds/$1"
}
