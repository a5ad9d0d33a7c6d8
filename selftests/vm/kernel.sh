#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The distribution's kernels, on which the module is tested.
#
#   kernel.sh           lists their series, oldest first: 6.1 and 6.12 on Debian 12
#   kernel.sh SERIES    fetches one if need be and prints its folder, which holds
#                       release, vmlinuz, build/ (for KDIR) and boot-modules/
set -euo pipefail
# shellcheck source=selftests/vm/cache.sh
. "$(dirname "$0")/cache.sh"

BOOT_MODULES=(virtio_pci 9pnet_virtio 9p overlay)

# What the meta-packages of Debian and Ubuntu point to; with no package lists, what is cached.
releases() {
	local version
	version=$(sed -n 's/^VERSION_ID="\?\([0-9.]*\).*/\1/p' /etc/os-release)
	depends linux-image-{amd64,6.12-amd64,generic,"generic-hwe-$version"} |
		sed -n 's/^linux-image-\([0-9]\)/\1/p' | grep . ||
		cat "$CACHE"/kernel-*/release 2>/dev/null || true
}

# The module needs 6.1 or later.
list_series() {
	releases | awk -F '[.]' '$1 * 1000 + $2 >= 6001 { print $1 "." $2 }' | sort -uV
}

# An unpacked tree refers to /usr/src, and would want pahole to describe the module's types.
# Only make is told to skip that: the option also changes the layout of struct module.
relocate_headers() {
	local release=$1 folder=$2
	ln -s "usr/src/linux-headers-$release" build
	sed -i --follow-symlinks "s|/usr/src/linux-headers-|$folder&|" build/Makefile
	sed -i '/^CONFIG_DEBUG_INFO_BTF_MODULES=/d' build/include/config/auto.conf
}

# Numbers the modules that mount the guest's root in the order in which they load.
collect_boot_modules() {
	local release=$1 base=$PWD count=10 module name
	[[ -d lib/modules ]] || base=$PWD/usr
	depmod -b "$base" "$release"
	mkdir boot-modules
	modprobe -d "$base" -S "$release" -C /dev/null -a --show-depends "${BOOT_MODULES[@]}" |
		sed -n 's/^insmod \(.*[^ ]\) *$/\1/p' | awk '!seen[$0]++' |
		while read -r module; do
			name=${module##*/}
			case $module in
			*.xz) xz -dc "$module" ;;
			*.zst) zstd -dc "$module" ;;
			*) cat "$module" ;;
			esac >"boot-modules/$((count++))-${name%%.*}.ko"
		done
	rm -r "$base/lib/modules"
}

fetch() {
	local release=$1 series=$2 packages=("linux-image-$1" "linux-headers-$1")
	mapfile -t packages < <({
		printf '%s\n' "${packages[@]}"
		depends "${packages[@]}" | grep "^linux-.*$series" | grep -v -- -unsigned
	} | sort -u)
	unpack . "${packages[@]}"
	mv "boot/vmlinuz-$release" vmlinuz
	relocate_headers "$release" "$CACHE/kernel-$release"
	PATH=$PATH:/usr/sbin:/sbin collect_boot_modules "$release"
	echo "$release" >release
}

[[ $(uname -m) == x86_64 ]] || die "the test kernels need an x86-64 host"
if (($# == 0)); then
	list_series | grep . ||
		die "apt offers no kernel from 6.1 on; on Debian or Ubuntu, try apt-get update"
	exit
fi
release=$(releases | sort -V | awk 'index($0, series) == 1' series="$1." | tail -n 1)
[[ $release ]] || die "no kernel $1 here; there is: $(list_series | xargs)"
cached "kernel-$release" fetch "$release" "$1"
