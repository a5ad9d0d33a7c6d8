#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Fetches the kernel of another of Debian's suites if need be, and prints its folder.
# Usage: suite-kernel.sh SUITE, such as bullseye or trixie-backports
#
# Its headers need that suite's compiler and C library. Those go into root/, and build/Makefile
# runs the real one in a mount namespace where root/usr is /usr.
set -euo pipefail
# shellcheck source=selftests/vm/packaged.sh
. "$(dirname "$0")/packaged.sh"

SUITE=$1
# What Kbuild runs, besides the compiler
PROGRAMS=(bash binutils binutils-common binutils-x86-64-linux-gnu coreutils dash diffutils findutils
	grep make mawk sed)

# mirror LABEL: where this machine gets the packages that have it
# shellcheck disable=SC2016 # apt expands it
mirror() {
	apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sort -u | head -n 1 | grep . ||
		die "this machine has no apt source with the label $1"
}

use_suite() {
	local main security
	main=$(mirror Debian)
	security=$(mirror Debian-Security)
	{
		printf 'deb %s %s main\n' "$main" "$SUITE" "$main" "${SUITE%-backports}" | uniq
		echo "deb $security ${SUITE%-backports}-security main"
	} >sources.list
	use_private_lists <<-END
		Dir::Etc::SourceList "$PWD/sources.list";
		Dir::Etc::SourceParts "/dev/null";
	END
	[[ $SUITE != *-backports ]] || APT+=(-t "$SUITE")
}

# needs PATTERN PACKAGE: those of its dependencies, direct or not, that match; itself too
needs() {
	apt-cache "${APT[@]}" depends --recurse --important "$2" | grep -E "$1" | sort -u
}

fetch_image() {
	local packages
	mapfile -t packages < <(needs "^linux-(image|base|binary|modules)-${1%%[+-]*}" "linux-image-$1" |
		grep -v -- '-unsigned\|-rt-\|-cloud-')
	unpack . "${packages[@]}"
	cp -L "$(find . -name 'vmlinuz*' -type f -print -quit)" vmlinuz
	PATH=$PATH:/usr/sbin:/sbin collect_boot_modules "$1" virtio_pci 9pnet_virtio 9p overlay
}

fetch_toolchain() {
	local headers=usr/src/linux-headers-$1 packages
	mapfile -t packages < <(needs '^(linux-(headers|kbuild|base)-|gcc-|cpp-)' "linux-headers-$1")
	unpack_programs root "${PROGRAMS[@]}" "${packages[@]}"
	sed -i '/^CONFIG_DEBUG_INFO_BTF_MODULES=/d' "root/$headers/include/config/auto.conf"
	mkdir build
	ln -s "../root/$headers/include" build
	# The packages lack kernel-doc, which W=1 would run.
	cat >build/Makefile <<-END
		modules: ; +@unshare -rm sh -c 'mount --bind ../root/usr /usr && \\
		PATH=/usr/bin exec make -C /$headers cmd_checkdoc= modules'
	END
}

fetch() {
	local release
	use_suite
	release=$(depends linux-headers-amd64 | sed -n 's/^linux-headers-//p')
	[[ $release ]] || die "$SUITE has no linux-headers-amd64"
	fetch_image "$release"
	fetch_toolchain "$release"
	echo "$release" >release
	rm -r apt
}

cached "suite-$SUITE" fetch
