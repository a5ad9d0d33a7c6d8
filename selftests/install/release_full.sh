#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The tarball and the Debian packages. Only the guest installs a package or a module.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/vm/suites.sh
. "$(dirname "$0")/../vm/suites.sh"
# shellcheck source=selftests/install/uses.sh
. "$SRC/selftests/install/uses.sh"

LIMIT=900
PATH=$PATH:/usr/sbin:/sbin
RELEASE=shmemdev-$VERSION
TREE=$TMP/$RELEASE

tarball() {
	succeeds make -C "$SRC" dist B="$TMP/dist"
	tar -xf "$TMP/dist/$RELEASE.tar.gz" -C "$TMP"
	succeeds make -C "$TREE" dist
	cmp "$TMP/dist/$RELEASE.tar.gz" "$TREE/build/$RELEASE.tar.gz"
	expect_equal "$(dpkg-parsechangelog -l "$TREE/debian/changelog" -S Version)" "$VERSION"
}

# Without optimisation, which would take longer than all the rest.
install_and_delete() {
	succeeds make -C "$TREE" -j "$(nproc)" CFLAGS=-O0 install PREFIX="$TMP/prefix"
	rm -r "$TREE"
}

packages() {
	succeeds make -C "$SRC" deb B="$BUILD"
}

lintian_is_silent() {
	succeeds lintian --fail-on error,warning "$BUILD"/deb/*.changes
}

# Emulated, the compiler would take many minutes, so DKMS builds here from the package's source.
# With no signing program, it does not create a key for this machine.
prebuild() {
	local series kernel
	dpkg-deb -x "$BUILD"/deb/shmemdev-dkms_*.deb "$TMP/package"
	mkdir "$TMP/dkms" "$TMP/modules"
	for series; do
		kernel=$("$SRC/selftests/vm/kernel.sh" "$series")
		sign_file=/nonexistent succeeds dkms build "shmemdev/$VERSION" -k "$(<"$kernel/release")" \
			--kernelsourcedir "$kernel/build" --dkmstree "$TMP/dkms" \
			--sourcetree "$TMP/package/usr/src" --installtree "$TMP/modules"
		ln -s "$kernel/build" "$TMP/dkms/shmemdev/$VERSION/$(<"$kernel/release")/headers"
	done
	rm -rf "$BUILD/deb/prebuilt"
	cp -a "$TMP/dkms/shmemdev/$VERSION" "$BUILD/deb/prebuilt"
}

check "make dist gives the same bytes from its own tarball" tarball
check "the tarball builds and installs, and its tree is deleted" install_and_delete
check_uses "$TMP/prefix"

kernels=$("$SRC/selftests/vm/kernel.sh") || exit 1
check "make deb" packages
check "lintian has no error or warning" lintian_is_silent
# shellcheck disable=SC2086
check "DKMS builds the package's source for each kernel" prebuild $kernels
((tap_failed)) || in_guest "${kernels##*$'\n'}" 900 "$SRC/selftests/install/machine.sh"
finish
