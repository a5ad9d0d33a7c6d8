#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Prints the keys of the tools' JSON, one sorted fact a line. Usage: keys.sh TOOLS_FOLDER
#
# They are read from the source, as many appear only with a module, a death or a stuck job.
# abi_test.sh checks against real output that this way of reading misses none.
set -euo pipefail
export LC_ALL=C

# matches PATTERN FILE...: what its second group holds, at each match
matches() {
	grep -ohE "$1" "${@:2}" | sed -E "s/$1/\\2/"
}

name='([A-Za-z_]+)'

# printed TOOL FILE...: for those that write their JSON with printf
printed() {
	matches "(\\\\\")$name\\\\\":" "${@:2}" | sed "s/^/key $1 /"
}

shmemtool_keys() {
	matches "\\b(put[a-z_]*|add_module_parameter)\\([^\";]*, \"$name\"" "$1"/*.c
	matches "(\\[SHMEMDEV_[A-Z_]+\\]) = \\{ \"$name\"" "$1/decode.c"
}

{
	shmemtool_keys "$1/shmemtool" | sed 's/^/key shmemtool /'
	printed shmemperf "$1"/shmemperf/{shmemperf.c,harness.h}
	printed trace "$1/oshrun/profile/trace.c"
	matches "(write_microseconds)\\(file, \"$name\"" "$1/oshrun/profile/trace.c" |
		sed 's/^/key trace /'
} | sort -u
