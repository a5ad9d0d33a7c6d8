#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Building the module, by make and by DKMS. Nothing here loads or installs it.
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

LIMIT=200
PATH=$PATH:/usr/sbin:/sbin
VERSION=$(sed -n 's/^VERSION := //p' "$SRC/Makefile")
unset MAKEFLAGS

# Debian keeps the asm/ headers for both word sizes in the 64-bit folder.
layout_holds() {
	succeeds cc "$1" -fsyntax-only -ffreestanding -std=c11 -Wall -Wextra -Wpadded -Werror \
		-I "$SRC/uapi" -idirafter /usr/include/x86_64-linux-gnu \
		"$SRC/selftests/kmod/layout.c"
}

no_headers() {
	fails_with "No kernel headers in $TMP/none. Install linux-headers" \
		make -C "$SRC" module KDIR="$TMP/none" B="$TMP/build"
}

make_module() {
	local tree="$TMP/a tree" kernel before
	kernel=$("$SRC/selftests/vm/kernel.sh" "$1")
	mkdir "$tree"
	cp -r "$SRC"/{Makefile,Kbuild,dkms.conf,kmod,uapi,libshmemdev} "$tree"
	before=$(find "$tree" | sort)
	succeeds make -C "$tree" module KDIR="$kernel/build"
	expect_equal "$(find "$tree" -name build -prune -o -print | sort)" "$before"
	succeeds modinfo -F name "$tree/build/kmod/$(<"$kernel/release")/shmemdev.ko"
	expect_out '^shmemdev$'

	succeeds make -C "$tree" module KDIR="$kernel/build"
	[[ ! -s $TMP/err ]] || fail "built again with nothing changed"
}

dkms_builds() {
	local root=$TMP/dkms-$1 kernel release
	kernel=$("$SRC/selftests/vm/kernel.sh" "$1")
	release=$(<"$kernel/release")
	mkdir -p "$root"/{state,modules,"src/shmemdev-$VERSION"}
	cp -r "$SRC"/{dkms.conf,Kbuild,kmod,uapi} "$root/src/shmemdev-$VERSION"
	grep -qx "PACKAGE_VERSION=\"$VERSION\"" "$SRC/dkms.conf" ||
		fail "dkms.conf does not have the Makefile's version, $VERSION"

	# With no signing program, DKMS does not create a key for this machine.
	sign_file=/nonexistent run dkms build "shmemdev/$VERSION" -k "$release" \
		--kernelsourcedir "$kernel/build" --dkmstree "$root/state" \
		--sourcetree "$root/src" --installtree "$root/modules"
	find "$root/state" -name make.log -exec cat {} + >>"$TMP/out"
	expect_status 0
	! grep -i warning: "$TMP/out" || fail "the build is not clean"
	succeeds modinfo -F vermagic "$root/state/shmemdev/$VERSION/$release"/*/module/shmemdev.ko*
	expect_equal "$(cut -d ' ' -f 1 "$TMP/out")" "$release"
}

check "make module says what to do without headers" no_headers
if [[ $(uname -m) != x86_64 ]]; then
	check "building the module" skip "the test kernels need an x86-64 host"
	finish
fi
kernels=$("$SRC/selftests/vm/kernel.sh") || exit 1
check "the ABI's layout in 64 bits" layout_holds -m64
check "the ABI's layout in 32 bits" layout_holds -m32
check "make module writes only under build/, in a path with spaces" make_module "${kernels%%$'\n'*}"
# release_full.sh has DKMS build for each.
check "dkms build for ${kernels##*$'\n'}" dkms_builds "${kernels##*$'\n'}"
finish
