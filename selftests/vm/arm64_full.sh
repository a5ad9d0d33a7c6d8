#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The module and the library on arm64, over the kernel's own driver for a real DMA controller.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/vm/suites.sh
. "$(dirname "$0")/suites.sh"

BUILD=$BUILD/arm64
LIMIT=1800
# The others never reach a channel, or need NUMA nodes, x86 or the test provider.
KSELFTESTS=("$BUILD"/selftests/kmod/{engine,region})
PROGRAMS=(bin/oshrun selftests/{engine/{transfers,ordering},ai/{numbers,reductions,two_terms}})
GUEST_SUITES=("$SRC"/selftests/{conformance/conformance_guest.sh,vm/arm64/{numbers,jobs}.sh})

# Optimised as it is shipped, so that the guest runs the code that users get.
cross_build() {
	local cross=aarch64-linux-gnu libraries=$1/root/usr/lib/aarch64-linux-gnu
	succeeds env -u MAKEFLAGS make -C "$SRC" -j "$(nproc)" B="$BUILD" WERROR=1 CFLAGS=-O2 \
		CC="$cross-gcc" AR="$cross-ar" OBJCOPY="$cross-objcopy" \
		HWLOC_CFLAGS="-idirafter $1/root/usr/include -idirafter $1/root/usr/include/$cross" \
		HWLOC_LIBS="$libraries/libhwloc.so -Wl,-rpath-link,$libraries" \
		"${PROGRAMS[@]/#/$BUILD/}" "${KSELFTESTS[@]}" conformance-programs
}

# has_vector_code OBJECT INSTRUCTION: on four lanes of 32 bits
has_vector_code() {
	succeeds aarch64-linux-gnu-objdump -d "$BUILD/obj/libshmemdev/$1.o"
	expect_out "\s$2\s+v[0-9]+\.4s"
}

vectorised() {
	has_vector_code coll/combine fadd
	has_vector_code base/float16 ushr
}

kernel=$("$SRC/selftests/vm/kernel.sh" arm64) || exit 1
ONLY='' check "the library, oshrun and the tests build for arm64" cross_build "$kernel"
check "reductions and 16-bit conversions compile to NEON" vectorised
((tap_failed)) || in_guest arm64 1800 "${GUEST_SUITES[@]}" "${KSELFTESTS[@]}"
finish
