#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0
# Builds the module into FOLDER/<kernel release>/, unless it is up to date, and prints its path.
# Usage: build.sh KDIR FOLDER [MAKE ARGUMENT...]
#
# Kbuild writes beside its sources and cannot handle spaces in their path, so it gets a copy.
set -euo pipefail

src=$(cd "$(dirname "$0")/.." && pwd)
kdir=$1 folder=$2
shift 2
inputs=(Kbuild dkms.conf kmod uapi)
utsrelease=$kdir/include/generated/utsrelease.h

if [[ ! -f $utsrelease ]]; then
	echo "No kernel headers in $kdir. Install linux-headers-$(uname -r)," \
		"or name another kernel's with KDIR=." >&2
	exit 1
fi
module=$folder/$(cut -d '"' -f 2 "$utsrelease")/shmemdev.ko

if [[ ! -f $module || $(find "${inputs[@]/#/$src/}" "$utsrelease" -newer "$module") ]]; then
	printf '  %-6s %s\n' KBUILD "$module" >&2
	copy=$(mktemp -d)
	trap 'rm -rf "$copy"' EXIT
	cp -r "${inputs[@]/#/$src/}" "$copy"
	# The variables given to our own make, such as CFLAGS, are not meant for the kernel's.
	env -u MAKEFLAGS -u MAKELEVEL make -s -j "$(nproc)" -C "$kdir" M="$copy" \
		KCPPFLAGS="-ffile-prefix-map=$copy/=" "$@" modules >&2
	install -D -m 644 "$copy/shmemdev.ko" "$module.$$"
	# With GCOV_PROFILE=y, gcov needs these to read the kernel's counts.
	find "$copy/kmod" -name '*.gcno' -exec cp -t "${module%/*}" {} +
	mv "$module.$$" "$module"
fi
echo "$module"
