#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0
# Sets the module up on a machine, through DKMS. Usage: dkms.sh install | uninstall | stage ROOT
#
#   install      copies the source and the udev rule, makes the group, and builds for this kernel
#   uninstall    undoes that for all kernels; the group stays, as files may belong to it
#   stage ROOT   only copies the source under ROOT, for a package
set -euo pipefail
cd "$(dirname "$0")/.."

PATH=$PATH:/usr/sbin:/sbin
VERSION=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"$/\1/p' dkms.conf)
SOURCE=/usr/src/shmemdev-$VERSION
RULE=/etc/udev/rules.d/60-shmemdev.rules

die() {
	echo "dkms.sh: $*" >&2
	exit 1
}

stage() {
	install -D -m 644 -t "$1$SOURCE" Kbuild dkms.conf
	install -D -m 644 -t "$1$SOURCE/kmod" kmod/*.[ch]
	install -D -m 644 -t "$1$SOURCE/kmod/probes" kmod/probes/*.c
	install -D -m 644 -t "$1$SOURCE/uapi" uapi/*.h
}

check_machine() {
	((EUID == 0)) || die "this needs root: use sudo"
	command -v dkms >/dev/null || die "DKMS is missing: install dkms"
	! dpkg-query -s shmemdev-dkms 2>/dev/null | grep -q '^Status: .* installed$' ||
		die "the package shmemdev-dkms manages the module here: remove it with apt first"
}

# Where udev is not running, it reads the rules when it starts.
reload_udev() {
	udevadm control --reload 2>/dev/null || true
}

install_module() {
	[[ -e /lib/modules/$(uname -r)/build ]] ||
		die "this kernel has no headers: install linux-headers-$(uname -r)"
	# DKMS would keep the module that it built from the earlier source.
	[[ ! -d $SOURCE ]] || uninstall_module
	stage ''
	groupadd -f --system shmem
	install -D -m 644 "kmod/${RULE##*/}" "$RULE"
	reload_udev
	dkms install "shmemdev/$VERSION"
}

uninstall_module() {
	[[ -z $(dkms status "shmemdev/$VERSION") ]] || dkms remove "shmemdev/$VERSION" --all
	rm -rf "$SOURCE" "$RULE"
	reload_udev
}

case ${1:-} in
install | uninstall)
	check_machine
	"$1_module"
	;;
stage) stage "${2:?stage needs a folder}" ;;
*) die "usage: dkms.sh install | uninstall | stage ROOT" ;;
esac
