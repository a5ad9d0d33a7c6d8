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
# shellcheck source=selftests/install/manual.sh
. "$SRC/selftests/install/manual.sh"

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

# For the C library's own, which they replace only if they have no version
STAND_INS='_Fork|__register_atfork'

# exports_are_declared NM_OPTION FILE
exports_are_declared() {
	printf '#include <%s>\n' shmem.h shmemx.h pshmem.h |
		cc -E -DSHMEMX_INLINE -I "$PREFIX/include" - | grep -oE '\w+' | sort -u >"$TMP/declared"
	nm "$1" --defined-only "$PREFIX/lib/$2" |
		awk 'NF == 3 && $2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort -u >"$TMP/exported"
	grep -qx shmem_init "$TMP/exported"
	# Fortran's routines have no declarations, and their suite checks that list. Nor have the short
	# names, which a program may use for its own.
	expect_equal "$(comm -13 "$TMP/declared" "$TMP/exported" |
		grep -Evx ".*_|my_pe|num_pes|globalexit|$STAND_INS")" ''
}

symbols_are_versioned() {
	succeeds nm -D --defined-only --with-symbol-versions "$PREFIX/lib/libshmemdev.so.1"
	expect_out ' shmem_init@@SHMEMDEV_1$'
	! grep -Ev "[ @](SHMEMDEV_[0-9.]+|$STAND_INS)\$" "$TMP/out"
}

every_tool_has_a_page() {
	local tool
	for tool in "$PREFIX"/bin/*; do
		tool=$(readlink -f "$tool")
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

# as_a_peer PREFIX: the ways in which build systems look for SOS, Open MPI and OSSS
as_a_peer() {
	local name
	enter_project
	for name in sma oshmem shmem openshmem; do
		succeeds cc hello.c -o hello -I"$1/include" -L"$1/lib" -Wl,-rpath,"$1/lib" "-l$name"
		runs_from "$1" ./hello
	done
	for name in 'sandia-openshmem >= 1.4' oshmem oshmem-c oshmem-cxx oshmem-fort osss-ucx; do
		eval "succeeds cc hello.c -o hello $(PKG_CONFIG_PATH=$1/lib/pkgconfig pkg-config --cflags --libs "$name")"
		runs_from "$1" ./hello
	done
	succeeds "$1/bin/shmemcc" hello.c -o hello
	succeeds "$1/bin/shmemrun" -n 2 ./hello
	expect_out '^The total is 300'
	for name in oshCC shmemCC shmemc++ shmemcxx; do
		expect_equal "$("$1/bin/$name" --showme:command)" c++
	done
	expect_equal "$("$1/bin/shmemfort" --showme:command)" gfortran
}

# Open MPI's library is in the system's folders, where CMake would find it next.
as_a_peer_for_cmake() {
	enter_project
	cat >FindSHMEM.cmake <<'END'
find_library(library NAMES oshmem sma)
find_path(headers shmem.h)
END
	cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.13)
project(hello C)
set(CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR})
find_package(SHMEM)
include_directories(${headers})
add_executable(hello hello.c)
target_link_libraries(hello ${library})
END
	succeeds cmake -S . -B out -DSHMEM_ROOT="$1"
	succeeds cmake --build out
	runs_from "$1" out/hello
}

install_in() {
	succeeds make -C "$SRC" -o all B="$BUILD" install DESTDIR="$TMP/$1" PREFIX="$2"
}

no_peer_is_hidden() {
	local root=$TMP/system/usr/local
	install_in system /usr/local/
	install_in system /usr/local
	[[ ! -s $TMP/err ]] || fail "a second installation complains"
	expect_equal "$(find "$root"/{bin,lib,lib/pkgconfig} -maxdepth 1 -type l -printf '%f\n' | sort | xargs)" \
		'libshmemdev.so oshcxx'
	expect_equal "$(find "$root" -xtype l)" ''
	as_a_peer "$root/lib/shmemdev"
}

no_peer_is_replaced() {
	mkdir -p "$TMP/mixed/opt/lib"
	echo theirs >"$TMP/mixed/opt/lib/libsma.so.0"
	ln -s libsma.so.0 "$TMP/mixed/opt/lib/libsma.so"
	install_in mixed /opt
	expect_err "libsma.so is not shmemdev's"
	expect_equal "$(<"$TMP/mixed/opt/lib/libsma.so")" theirs
}

ONLY='' check "make install writes only under DESTDIR and PREFIX" installs
check "nothing installed points into the source or the build" no_way_back
check_uses "$PREFIX"
check "a Fortran program builds with mpp/shmem.fh too" with_oshfort "$PREFIX" mpp/shmem.fh
check "a build that asks for a peer gets us" as_a_peer "$PREFIX"
check "and so does CMake's search for one" as_a_peer_for_cmake "$PREFIX"
check "in /usr/local, the peers' names have a prefix of their own" no_peer_is_hidden
check "a peer's own file is not replaced" no_peer_is_replaced
check "the shared library exports only what its headers declare" \
	exports_are_declared -D libshmemdev.so.1
check "the static library exports only what its headers declare" \
	exports_are_declared -g libshmemdev.a
check "every symbol has a version" symbols_are_versioned
check_manual
check "every tool has a manual page" every_tool_has_a_page
check "oshrun's page has its options" page_has_options oshrun "$PREFIX/bin/oshrun" --help
check "shmemperf's page has its options" page_has_options shmemperf "$PREFIX/bin/shmemperf" --help
finish
