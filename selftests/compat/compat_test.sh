#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Programs that were written for other libraries: their harmless mistakes, and the names they use.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

HERE=$SRC/selftests/compat
LAPSES=$BUILD/selftests/compat/lapses
STRICT=(-Wall -Wextra -pedantic -Werror -Wno-builtin-declaration-mismatch -Wno-unknown-warning-option)
export SHMEMDEV_BACKEND=memfd

# Each case, and what its warning or its error says
declare -A SAYS=(
	[inner-free]='shmem_free: .*points inside one'
	[lone-free]='PE . (frees 0x.* while another PE is in a barrier|is in shmem_barrier_all)'
	[uneven-sizes]='different sizes, from 100 to 8388608 bytes|is in shmem_malloc of 8388608 bytes'
	[odd-alignment]='the alignment 3000 is not a power of two'
	[late-query]='shmem_my_pe: .*called after shmem_finalize'
)

# warns CASE COUNT OSHRUN_OPTION...
warns() {
	succeeds oshrun "${@:3}" "$LAPSES" "$1"
	expect_equal "$(grep -c 'warning: ' "$TMP/err")" "$2"
}

tolerated() {
	warns "$1" 1 -n 3
	expect_err "${SAYS[$1]}"
	fails_with "${SAYS[$1]}" oshrun --check -n 3 "$LAPSES" "$1"
	expect_status 1
}

# diverges CASE CALL: the last of 3 PEs is in CALL.
diverges() {
	fails_with "PE 2 is in $2.*must make the same collective calls" \
		oshrun "${OPTIONS[@]}" -n 3 "$LAPSES" diverge "$1"
}

# settles PES OSHRUN_OPTION...
settles() {
	local OPTIONS=("${@:2}")
	warns lagging-frees 1 "${@:2}" -n 2
	warns churn 2 "${@:2}" -n "$1"
	diverges barrier shmem_barrier_all
	diverges reduce shmem_long_sum_reduce
}

settles_with() {
	SHMEMDEV_BARRIER=$1 settles 6
}

settles_on_network() {
	[[ -e $BUILD/lib/libshmemdev-ucx.so ]] || skip "the UCX plug-in is not built"
	export SHMEMDEV_SHM_DISABLE=1 UCX_NET_DEVICES=lo
	settles 3
	warns uneven-sizes 1 -n 2
	warns late-query 1 -n 2
}

harm_is_refused() {
	diverges free 'shmem_free of 0x'
	diverges frees 'shmem_free of 0x'
	diverges reallocs 'shmem_realloc of 0x'
	fails_with 'PE 1: shmem_free: .*a double free' oshrun -n 2 "$LAPSES" second-lone-free
	fails_with 'after PE 0 has asked for 0 bytes 1 times and PE 1 0 times' oshrun -n 2 "$LAPSES" halos
}

# builds_and_runs SOURCE FLAG...
builds_and_runs() {
	succeeds "$WRAPPER" "${STRICT[@]}" "${LANGUAGE[@]}" "$HERE/$1" -x none "${@:2}" -o "$TMP/program"
	succeeds oshrun -n 2 "$TMP/program"
}

# names_in WRAPPER COMPILER FLAG...
names_in() {
	command -v "$2" >/dev/null || skip "no $2"
	local WRAPPER=$1 LANGUAGE=("${@:3}")
	export SHMEMDEV_CC=$2 SHMEMDEV_CXX=$2
	builds_and_runs names.c -D_GNU_SOURCE
	builds_and_runs own_names.c -DLINKAGE=static
	builds_and_runs own_names.c -O2 -Wl,--as-needed "$BUILD/lib/libshmemdev.a"
}

short_names() {
	succeeds oshcc "$HERE/short_names.c" -Wl,--as-needed "$@" -o "$TMP/program"
	run oshrun -n 2 "$TMP/program"
	expect_status 42
}

for name in inner-free lone-free uneven-sizes odd-alignment late-query; do
	check "$name gives one warning, and an error in checked mode" tolerated "$name"
done
for barrier in flat tree dissemination; do
	check "the heaps stay alike with the $barrier barrier" settles_with "$barrier"
done
check "the heaps stay alike under --survive" settles 6 --survive
check "the heaps stay alike on the network path" settles_on_network
check "calls that have no safe reading stay errors" harm_is_refused
check "other libraries' names work in C, and a program's own win" names_in oshcc gcc -std=c11
check "the same with clang" names_in oshcc clang -std=c11 -fno-builtin
check "the same in C++, with std::complex" names_in oshc++ g++ -x c++ -std=c++11
check "my_pe, num_pes and globalexit link" short_names
check "they also do from the archive" short_names "$BUILD/lib/libshmemdev.a"
finish
