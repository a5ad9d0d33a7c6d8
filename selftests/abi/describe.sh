#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Prints the ABI, one sorted fact a line.
# Usage: describe.sh LIBRARY PUBLIC_HEADERS UAPI_HEADERS TOOLS_FOLDER
set -euo pipefail
export LC_ALL=C

here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A version may stop being the default one: programs that were linked with it still run.
symbols() {
	nm -D --defined-only --with-symbol-versions "$1" |
		awk '$2 != "A" { sub(/@@/, "@", $3); print "symbol", $3 }'
	readelf -d "$1" | sed -n 's/.*(SONAME).*\[\(.*\)\]/soname \1/p'
}

# Those that name a release, or count the members of a list that can grow, may change.
changeable='(_(MAJOR|MINOR)_VERSION|_VENDOR_STRING|_MAX)$'

# constants_and_layouts FOLDER PATTERN: for its headers, and the macros whose names match.
constants_and_layouts() {
	local header
	for header in "$1"/*.h; do
		echo "#include \"${header##*/}\""
	done >"$work/probe.c"
	cc -I"$1" -E -dM "$work/probe.c" >"$work/macros"
	{
		echo 'int printf(const char *format, ...);'
		echo 'int main(void) {'
		awk -v wanted="^($2)[A-Z0-9_]+$" '$2 ~ wanted && NF > 2 && $3 !~ /^"/ {
			print "printf(\"constant " $2 " %#llx\\n\", (unsigned long long)(" $2 "));"
		}' "$work/macros"
		awk -v wanted="^($2)[A-Z0-9_]+$" '$2 ~ wanted && $3 ~ /^"/ {
			print "printf(\"constant " $2 " %s\\n\", " $2 ");"
		}' "$work/macros"
		echo '}'
	} >>"$work/probe.c"
	cc -I"$1" -gdwarf-4 -fno-eliminate-unused-debug-types -o "$work/probe" "$work/probe.c"
	"$work/probe"
	readelf --debug-dump=info "$work/probe" | awk -f "$here/layouts.awk"
}

{
	symbols "$1"
	constants_and_layouts "$2" '_?SHMEMX?_'
	constants_and_layouts "$3" SHMEMDEV_
	"$here/keys.sh" "$4"
} | awk -v changeable="$changeable" '$2 !~ changeable' | sort -u
