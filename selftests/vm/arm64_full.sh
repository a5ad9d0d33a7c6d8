#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The module and the library on arm64, over the kernel's own driver for a real DMA controller.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/vm/suites.sh
. "$(dirname "$0")/suites.sh"

BUILD=$BUILD/arm64
LIMIT=1800
# The others never reach a channel, or need NUMA nodes, x86 or the test provider.
KSELFTESTS=("$BUILD/selftests/kmod/engine")
PROGRAMS=(bin/oshrun selftests/{conformance/{rma,collectives},engine/{transfers,ordering}})

# Without optimisation, which would take longer than it saves.
cross_build() {
	local cross=aarch64-linux-gnu libraries=$1/root/usr/lib/aarch64-linux-gnu
	succeeds env -u MAKEFLAGS make -C "$SRC" -j "$(nproc)" B="$BUILD" WERROR=1 CFLAGS=-O0 \
		CC="$cross-gcc" AR="$cross-ar" OBJCOPY="$cross-objcopy" \
		HWLOC_CFLAGS="-idirafter $1/root/usr/include -idirafter $1/root/usr/include/$cross" \
		HWLOC_LIBS="$libraries/libhwloc.so -Wl,-rpath-link,$libraries" \
		"${PROGRAMS[@]/#/$BUILD/}" "${KSELFTESTS[@]}"
}

kernel=$("$SRC/selftests/vm/kernel.sh" arm64) || exit 1
ONLY='' check "the library, oshrun and the tests build for arm64" cross_build "$kernel"
((tap_failed)) || in_guest arm64 1800 "$SRC/selftests/vm/arm64/jobs.sh" "${KSELFTESTS[@]}"
finish
