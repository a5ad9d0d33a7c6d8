#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The oldest kernel that the module supports and Debian's newest: builds, the kselftests and a job.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/vm/suites.sh
. "$(dirname "$0")/suites.sh"

LIMIT=600
GUEST_SUITES=("${QUICK_SUITES[@]}" "$SRC"/selftests/{dma/dma,dmabuf/export,lib/pages}_guest.sh)

builds_cleanly() {
	local kdir
	kdir=$("$SRC/selftests/vm/kernel.sh" "$1")/build
	succeeds "$SRC/kmod/build.sh" "$kdir" "$BUILD/kmod" KCFLAGS=-Werror
	succeeds "$SRC/selftests/dma/build.sh" "$kdir" "$BUILD/kmod"
	succeeds "$SRC/selftests/dma/build.sh" "$kdir" "$BUILD/kmod" "$SRC/selftests/dmabuf/importer"
}

if ! grep -qx ID=debian /etc/os-release || ! unshare -rm true; then
	check "other suites' kernels" skip "they need Debian's apt sources, and user namespaces"
	finish
fi
for suite in bullseye trixie-backports; do
	ONLY='' check "$suite: the module builds with no warning" builds_cleanly "$suite"
	in_guest "$suite" 900 "${GUEST_SUITES[@]}"
done
finish
