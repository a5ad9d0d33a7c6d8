#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# What make install leaves, once it has been moved. release_full.sh starts from the tarball.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=selftests/install/uses.sh
. "$SRC/selftests/install/uses.sh"

PREFIX="$TMP/my prefix"
export LC_ALL=C

installs() {
	succeeds make -C "$SRC" -o all B="$BUILD" install DESTDIR="$TMP/stage" PREFIX=/opt/shmem
	mv "$TMP/stage/opt/shmem" "$PREFIX"
	expect_equal "$(find "$TMP/stage" ! -type d)" ''
}

no_way_back() {
	expect_equal "$(find "$PREFIX" -type l -lname '/*' -o -xtype l)" ''
	expect_equal "$(grep -rIlF -e "$SRC/" -e "$BUILD/" "$PREFIX")" ''
	! readelf -d "$PREFIX"/bin/{oshrun,shmemperf} "$PREFIX"/lib/*.so |
		grep -F -e "$SRC/" -e "$BUILD/" | grep PATH
}

# exports_are_declared NM_OPTION FILE
exports_are_declared() {
	printf '#include <%s>\n' shmem.h shmemx.h pshmem.h |
		cc -E -DSHMEMX_INLINE -I "$PREFIX/include" - | grep -oE '\w+' | sort -u >"$TMP/declared"
	nm "$1" --defined-only "$PREFIX/lib/$2" |
		awk 'NF == 3 && $2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort -u >"$TMP/exported"
	grep -qx shmem_init "$TMP/exported"
	expect_equal "$(comm -13 "$TMP/declared" "$TMP/exported")" ''
}

symbols_are_versioned() {
	succeeds nm -D --defined-only --with-symbol-versions "$PREFIX/lib/libshmemdev.so.1"
	expect_out ' shmem_init@@SHMEMDEV_1$'
	! grep -Ev '[ @]SHMEMDEV_[0-9.]+$' "$TMP/out"
}

every_tool_has_a_page() {
	local tool
	for tool in "$PREFIX"/bin/*; do
		succeeds groff -man -ww -Tascii -P-cbou "$PREFIX"/share/man/man?/"${tool##*/}".?
		[[ ! -s $TMP/err ]] || fail "groff warns about the page of ${tool##*/}"
		grep -A 1 '^NAME' "$TMP/out" | grep -F "${tool##*/}"
	done
}

# page_has_options TOOL COMMAND...: all the long ones that COMMAND prints.
page_has_options() {
	local option
	succeeds "${@:2}"
	sed 's/\\-/-/g' "$PREFIX/share/man/man1/$1.1" >"$TMP/page"
	expect_out '^ +--[a-z]'
	while read -r option; do
		grep -qF -- "$option" "$TMP/page" || fail "$1.1 lacks $option"
	done < <(grep -oE -- '^ +--[a-z-]+' "$TMP/out")
}

ONLY='' check "make install writes only under DESTDIR and PREFIX" installs
check "nothing installed points into the source or the build" no_way_back
check_uses "$PREFIX"
check "the shared library exports only what its headers declare" \
	exports_are_declared -D libshmemdev.so.1
check "the static library exports only what its headers declare" \
	exports_are_declared -g libshmemdev.a
check "every symbol has a version" symbols_are_versioned
check "every tool has a manual page" every_tool_has_a_page
check "oshrun's page has its options" page_has_options oshrun "$PREFIX/bin/oshrun" --help
check "shmemperf's page has its options" page_has_options shmemperf "$PREFIX/bin/shmemperf" --help
finish
