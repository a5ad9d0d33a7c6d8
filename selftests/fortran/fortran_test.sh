#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The Fortran interface: its routines, its header and oshfort.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

PROGRAMS=$BUILD/selftests/fortran
export SHMEM_SYMMETRIC_SIZE=16M LC_ALL=C
unset SHMEMDEV_FC OSHMEM_FC SHMEM_FC

needs_fortran() {
	command -v gfortran >/dev/null || skip "no gfortran"
	cd "$TMP" || exit
}

# passes PES PROGRAM
passes() {
	needs_fortran
	succeeds oshrun -n "$1" "$PROGRAMS/$2"
	expect_equal "$(grep -c '^passed$' out)" "$1"
}

# It sees a lock or a pSync that is misaligned, and a block that is too short. With an argument, the
# last program does not free a block twice, which ends a checked job.
passes_checked() {
	local program
	needs_fortran
	for program in rma atomics locks collectives memory; do
		succeeds oshrun -n 4 --check "$PROGRAMS/$program" checked
	done
}

# mistake NAME PATTERN
mistake() {
	needs_fortran
	fails_with "^shmemdev: .*$2" oshrun -n 2 "$PROGRAMS/mistakes" "$1"
}

hang_is_reported() {
	SHMEMDEV_TIMEOUT=200ms mistake deadlock shmem_set_lock
}

global_exit() {
	needs_fortran
	run oshrun -n 2 "$PROGRAMS/mistakes" exit
	expect_status 7
	expect_out '^last words of 0$'
	expect_out '^last words of 1$'
	cd "$TMP"
	run oshrun -n 2 "$PROGRAMS/mistakes" busy
	expect_status 7
	expect_equal "$(cat fort.20 fort.21 | xargs)" 'kept kept'
}

# Prints the exported Fortran routines with their classes.
exported() {
	nm -D --defined-only "$BUILD/lib/libshmemdev.so.1" | sed -En 's/.* (.) (\w+_)@.*/\2 \1/p' | sort
}

all_are_called() {
	needs_fortran
	printf '%s\n' 'call start_pes(0)' 'print "(a)", "started"' end >old.f90
	succeeds oshfort old.f90 -o old
	succeeds oshrun -n 2 ./old
	expect_equal "$(xargs <out)$(<err)" 'started started'
	nm -Du old "$PROGRAMS"/{rma,atomics,locks,collectives,memory} | grep -oP '\w+_(?=@SHMEMDEV)' |
		sort -u | diff - <(exported | cut -d' ' -f1)
}

no_name_collides() {
	cd "$TMP"
	expect_equal "$(exported | cut -d' ' -f2 | sort -u)" W
	cat >own.c <<'END'
#include <shmem.h>
int my_pe_ = 3, num_pes = 4, shpalloc = 5;
int main(void) { shmem_init(); shmem_finalize(); return my_pe_ + num_pes + shpalloc != 12; }
END
	succeeds cc own.c -I"$BUILD/include" "$BUILD/lib/libshmemdev.a" -pthread -o own
	succeeds oshrun -n 2 ./own
}

# constants_agree FILE HEADER FLAG...: FILE's suffix chooses the source form.
constants_agree() {
	local names
	needs_fortran
	mapfile -t names < <(grep -oP 'parameter \(\KSHMEM_\w+(?= = [^"])' "$BUILD/include/$2")
	expect_equal "${#names[@]}" 18
	{
		printf '      %s\n' 'implicit none' "include '$2'" 'print "(a)", trim(SHMEM_VENDOR_STRING)'
		printf '      print "(i0)", %s\n' "${names[@]}"
		echo '      end'
	} >"$1"
	{
		printf '%s\n' '#include <shmem.h>' '#include <stdio.h>' 'int main(void) {'
		echo 'puts(SHMEM_VENDOR_STRING);'
		printf 'printf("%%ld\\n", (long)%s);\n' "${names[@]}"
		echo '}'
	} >constants.c
	succeeds oshfort -std=f2003 -fno-cray-pointer -Wall -Werror "${@:3}" "$1" -o from_fortran
	succeeds oshcc constants.c -o from_c
	diff <(./from_fortran) <(./from_c)
}

our_header_wins() {
	mkdir -p "$TMP/peer/mpp"
	echo 'not Fortran' | tee "$TMP/peer/shmem.fh" >"$TMP/peer/mpp/shmem.fh"
	constants_agree first.f90 shmem.fh -I peer
	constants_agree first.f90 mpp/shmem.fh -I peer
}

buffers_of_any_type() {
	needs_fortran
	printf '%s\n' 'integer i(2)' 'real r' 'call shmem_put4(i, i, 2, 0)' 'call shmem_put4(r, r, 1, 0)' \
		end >mixed.f90
	succeeds oshfort -c mixed.f90
	succeeds oshfort -c mixed.f90 -fdefault-integer-8
	expect_err 'warning: -fdefault-integer-8 changes the sizes'
}

other_compilers() {
	cd "$TMP"
	printf '#!/bin/sh\necho "GNU Fortran (GCC) 8.5.0 20210514 (Red Hat 8.5.0-22)"\n' >gnu8
	chmod +x gnu8
	SHMEM_FC=$TMP/gnu8 succeeds oshfort -show a.f
	expect_out ' -fcray-pointer -I'
	OSHMEM_FC=true succeeds shmemfort -show a.f
	expect_out '^true -pthread -I'
	SHMEMDEV_FC=oshfort fails_with 'SHMEMDEV_FC must name a compiler' oshfort a.f
	SHMEMDEV_FC=no-such-fc fails_with 'cannot find .* set SHMEMDEV_FC' oshfort a.f
}

for program in rma atomics locks collectives memory; do
	for pes in 2 3 4; do
		check "$program on $pes PEs" passes "$pes" "$program"
	done
done
check "checked mode finds nothing wrong" passes_checked
check "the programs call every exported routine" all_are_called
check "a C program may use the same names" no_name_collides
check "shmem_global_exit keeps the status and the output" global_exit
check "a call before the start" mistake early 'shpalloc: called before shmem_init'
check "a PE out of range" mistake pe 'shmem_integer_put: PE 2 is out of range'
check "a negative count" mistake count 'shmem_get8: nelems is -1'
check "a negative nreduce" mistake nreduce 'shmem_int4_sum_to_all: nreduce is -2'
check "an automatic variable" mistake automatic 'shmem_int4_inc: .*symmetric'
check "an unknown comparison" mistake cmp 'shmem_int4_wait_until: .*99'
SHMEMDEV_CHECK=1 check "in checked mode, clearing another PE's lock" mistake steal 'PE 1: shmem_clear_lock: .* is not set'
check "clearing a free lock" mistake unlock 'shmem_clear_lock: .* is not set'
check "a lock with too many waiters" mistake crowded 'shmem_set_lock: more than 49152 PEs wait'
check "a wait for a lock obeys the time limit" hang_is_reported
check "abort on a bad length" mistake length 'shpalloc: length is 0'
check "abort on a full heap" mistake memory 'shpclmove: there is no memory for 2147483647 words'
check "abort on an address outside the heap" mistake outside 'shpdeallc: .* not in the symmetric heap'
check "abort on an address inside a block" mistake inside 'shpdeallc: .* inside a block'
check "abort on a double free" mistake twice 'shpdeallc: .* free already'
check "the constants are those of C, in free form" constants_agree free.f90 shmem.fh
check "and in fixed form, from mpp/" constants_agree fixed.f mpp/shmem.fh
check "our header comes before a peer's" our_header_wins
check "oshfort takes buffers of any type, and warns of wide defaults" buffers_of_any_type
check "oshfort suits its flags to the compiler" other_compilers
finish
