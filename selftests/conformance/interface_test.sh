#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# What a build sees of the library: headers in each language, symbols, and the variables.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

LIBRARY=$BUILD/lib/libshmemdev.so.1
PROGRAMS=$BUILD/selftests/conformance

# builds_cleanly COMPILER FLAG...
builds_cleanly() {
	command -v "$1" >/dev/null || skip "no $1"
	succeeds "$@" -Wall -Wextra -pedantic -Werror -Wundef -Wshadow -I"$BUILD/include" \
		"$SRC/selftests/conformance/languages.c" -o "$TMP/program" \
		-L"$BUILD/lib" -Wl,-rpath,"$BUILD/lib" -lshmemdev
	succeeds oshrun -n 2 "$TMP/program"
}

# Prints "NAME CLASS ADDRESS" for each exported function, without its version. Fortran's end in "_".
exported() {
	nm -D --defined-only "$LIBRARY" |
		awk '$2 ~ /[TWi]/ && $3 !~ /_@/ { sub(/@.*/, "", $3); print $3, $2, $1 }'
}

standard_routines() {
	exported | awk '$1 ~ /^(shmem_|shmalloc|shmemalign|shrealloc|shfree|start_pes|_my_pe|_num_pes)/'
}

suite_calls_every_routine() {
	standard_routines | cut -d' ' -f1 | sort >"$TMP/routines"
	grep -qx shmem_init "$TMP/routines"
	nm -Du "$PROGRAMS"/* | awk '{ sub(/@.*/, "", $2); print $2 }' | sort -u >"$TMP/called"
	expect_equal "$(comm -23 "$TMP/routines" "$TMP/called")" ""
}

routines_are_weak_aliases() {
	standard_routines >"$TMP/routines"
	grep -q '^shmem_init ' "$TMP/routines"
	expect_equal "$(awk '$2 != "W"' "$TMP/routines")" ""
	expect_equal "$(comm -23 <(awk '{ print "p" $1, $3 }' "$TMP/routines" | sort) \
		<(exported | awk '{ print $1, $3 }' | sort))" ""
}

# As autoconf probes: no header, and a made-up prototype.
every_declared_routine_links() {
	cc -E -P -std=c99 -I"$BUILD/include" -include pshmem.h -include shmemx.h -x c /dev/null |
		grep -oE '\bp?shmemx?_\w+ ?\)? ?\(' | tr -d ' ()' | grep -v '_t$' |
		sort -u >"$TMP/declared"
	grep -qx shmem_int_put "$TMP/declared"
	{
		sed 's/.*/char &(void);/' "$TMP/declared"
		echo 'int main(void) {'
		sed 's/.*/&();/' "$TMP/declared"
		echo '}'
	} >"$TMP/probe.c"
	succeeds oshcc "$TMP/probe.c" -o "$TMP/probe"
}

# variable_prints NAME PATTERN: the library is silent unless SHMEM_NAME or SMA_NAME is set.
variable_prints() {
	local prefix
	succeeds oshrun -n 2 "$PROGRAMS/legacy"
	expect_equal "$(cat "$TMP/out" "$TMP/err" | grep -v passed)" ""
	for prefix in SHMEM SMA; do
		succeeds env "${prefix}_$1=1" oshrun -n 2 "$PROGRAMS/legacy"
		cat "$TMP/out" "$TMP/err" | grep -Eq "$2" || fail "${prefix}_$1 did not print $2"
	done
}

for compiler in gcc clang; do
	check "$compiler -std=c99 gives no warning" builds_cleanly "$compiler" -std=c99
	check "$compiler -std=c11 gives no warning" builds_cleanly "$compiler" -std=c11
done
check "g++ -std=c++11 gives no warning" builds_cleanly g++ -x c++ -std=c++11
check "clang++ -std=c++17 gives no warning" builds_cleanly clang++ -x c++ -std=c++17
check "the suite calls every exported routine" suite_calls_every_routine
check "every routine is a weak alias of its profiling name" routines_are_weak_aliases
check "every declared routine passes a link probe" every_declared_routine_links
check "SHMEM_VERSION and SMA_VERSION print the version" variable_prints VERSION '1\.6'
check "SHMEM_INFO and SMA_INFO list the variables" variable_prints INFO SHMEM_SYMMETRIC_SIZE
check "SHMEM_DEBUG and SMA_DEBUG print messages" variable_prints DEBUG 'PE 1:'
finish
