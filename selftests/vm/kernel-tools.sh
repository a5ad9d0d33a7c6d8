#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Prints a folder that holds checkpatch.pl and the kselftest harness, which it takes from the
# distribution's newest kernel source the first time.
set -euo pipefail
# shellcheck source=selftests/vm/cache.sh
. "$(dirname "$0")/cache.sh"

FILES=(
	scripts/{checkpatch.pl,spelling.txt,const_structs.checkpatch}
	tools/testing/selftests/{kselftest.h,kselftest_harness.h}
)

extract() {
	local package
	package=$(apt-cache pkgnames linux-source- | grep -x 'linux-source-[0-9.]*' | sort -V |
		tail -n 1) || die "apt offers no linux-source; try apt-get update"
	unpack_source "$package" --transform 's|.*/||' "${FILES[@]/#/$package/}"
}

cached tools extract
