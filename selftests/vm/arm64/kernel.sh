#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Fetches Debian's arm64 kernel if need be, and prints its folder. That also holds root/, the
# guest's programs and libraries, and among the boot modules the driver of the board's channels.
set -euo pipefail
# shellcheck source=selftests/vm/packaged.sh
. "$(dirname "$0")/../packaged.sh"

SERIES=6.12
SOURCE=linux-source-$SERIES
# What the guest's scripts run, and oshrun links. Their libraries come with them.
PROGRAMS=(bash busybox-static coreutils grep libhwloc15 mawk procps sed util-linux)

# Debian does not build it. The headers still point to where the folder is going to be.
build_dma_driver() {
	unpack_source "$SOURCE" --strip-components 2 \
		"$SOURCE"/drivers/dma/{dmaengine.h,xilinx/zynqmp_dma.c}
	echo 'obj-m := zynqmp_dma.o' >dma/xilinx/Kbuild
	sed "s|${PWD%.part}|$PWD|" build/Makefile >dma/Makefile
	env -u MAKEFLAGS -u MAKELEVEL make -s -C build -f "$PWD/dma/Makefile" M="$PWD/dma/xilinx" modules
	mv dma/xilinx/zynqmp_dma.ko boot-modules
	rm -r dma
}

fetch() {
	local release kbuild
	use_private_lists <<-END
		APT::Architecture "arm64";
		#clear APT::Architectures;
		APT::Architectures { "arm64"; };
	END
	release=$(depends "linux-image-$SERIES-arm64" | sed -n 's/^linux-image-//p')
	[[ $release ]] || die "apt offers no linux-image-$SERIES-arm64"
	fetch_kernel "$release" virtio_mmio virtio_console
	unpack_programs root "${PROGRAMS[@]}"
	unpack root libhwloc-dev
	kbuild=$(depends "linux-headers-$release" | grep '^linux-kbuild')
	# The headers came with helper programs for an arm64 host: put this host's over them.
	APT=()
	unpack . "$kbuild"
	build_dma_driver
	rm -r apt
}

command -v aarch64-linux-gnu-gcc >/dev/null ||
	die "aarch64-linux-gnu-gcc is missing: install gcc-aarch64-linux-gnu"
key=$(echo "${PROGRAMS[@]}" | cache_key "$SOURCE")
cached "arm64-$key" fetch
