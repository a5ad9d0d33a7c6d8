# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced: turns a distribution's kernel packages into the folder that kernel.sh describes.
# shellcheck source=selftests/vm/cache.sh
. "$(dirname "${BASH_SOURCE[0]}")/cache.sh"

# An unpacked tree refers to /usr/src, and would want pahole to describe the module's types.
# Only make is told to skip that: the option also changes the layout of struct module.
relocate_headers() {
	local release=$1 folder=$2
	ln -s "usr/src/linux-headers-$release" build
	sed -i --follow-symlinks "s|/usr/src/linux-headers-|$folder&|" build/Makefile
	sed -i '/^CONFIG_DEBUG_INFO_BTF_MODULES=/d' build/include/config/auto.conf
}

# collect_boot_modules RELEASE MODULE...: numbers them, and what they need, in loading order.
collect_boot_modules() {
	local release=$1 base=$PWD count=10 module name
	shift
	[[ -d lib/modules ]] || base=$PWD/usr
	depmod -b "$base" "$release"
	mkdir boot-modules
	modprobe -d "$base" -S "$release" -C /dev/null -a --show-depends "$@" |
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

# fetch_kernel RELEASE MODULE...: runs under `cached`. The modules reach the guest's devices.
fetch_kernel() {
	local release=$1 series packages=("linux-image-$1" "linux-headers-$1")
	series=$(cut -d . -f 1,2 <<<"$release")
	mapfile -t packages < <({
		printf '%s\n' "${packages[@]}"
		depends "${packages[@]}" | grep "^linux-.*$series" | grep -v -- -unsigned
	} | sort -u)
	unpack . "${packages[@]}"
	mv "boot/vmlinuz-$release" vmlinuz
	relocate_headers "$release" "${PWD%.part}"
	PATH=$PATH:/usr/sbin:/sbin collect_boot_modules "$@" 9pnet_virtio 9p overlay
	echo "$release" >release
}
