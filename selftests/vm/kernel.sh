#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The kernels on which the module is tested.
#
#   kernel.sh           lists the distribution's series, oldest first: 6.1 and 6.12 on Debian 12
#   kernel.sh SERIES    fetches one if need be and prints its folder, which holds
#                       release, vmlinuz, build/ (for KDIR) and boot-modules/
#   kernel.sh debug     the same for the kernels that only `make check-full` uses,
#   kernel.sh arm64     which are not listed
#   kernel.sh SUITE     likewise, for that of another Debian suite, such as bullseye
set -euo pipefail
# shellcheck source=selftests/vm/packaged.sh
. "$(dirname "$0")/packaged.sh"

# What the meta-packages of Debian and Ubuntu point to; with no package lists, what is cached.
releases() {
	local version
	version=$(sed -n 's/^VERSION_ID="\?\([0-9.]*\).*/\1/p' /etc/os-release)
	depends linux-image-{amd64,6.12-amd64,generic,"generic-hwe-$version"} |
		sed -n 's/^linux-image-\([0-9]\)/\1/p' | grep . ||
		cat "$CACHE"/kernel-*/release 2>/dev/null || true
}

# Some of the library's guest tests need 6.1 or later.
list_series() {
	releases | awk -F '[.]' '$1 * 1000 + $2 >= 6001 { print $1 "." $2 }' | sort -uV
}

[[ $(uname -m) == x86_64 ]] || die "the test kernels need an x86-64 host"
if (($# == 0)); then
	list_series | grep . ||
		die "apt offers no kernel from 6.1 on; on Debian or Ubuntu, try apt-get update"
	exit
fi
[[ $1 != debug && $1 != arm64 ]] || exec "$(dirname "$0")/$1/kernel.sh"
[[ ! $1 =~ ^[a-z]+(-backports)?$ ]] || exec "$(dirname "$0")/suite-kernel.sh" "$1"
release=$(releases | sort -V | awk 'index($0, series) == 1' series="$1." | tail -n 1)
[[ $release ]] || die "no kernel $1 here; there is: $(list_series | xargs)"
cached "kernel-$release" fetch_kernel "$release" virtio_pci
