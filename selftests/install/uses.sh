# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced after tap.sh: the ways in which a user builds a program against an installed prefix.

VERSION=$(sed -n 's/^VERSION := //p' "$SRC/Makefile")
PATH=${PATH#"$BUILD/bin:"}
unset MAKEFLAGS MAKELEVEL LD_LIBRARY_PATH

enter_project() {
	cd "$(mktemp -d -p "$TMP")" || exit
	cp "$SRC/examples/hello.c" .
}

# runs_from PREFIX PROGRAM
runs_from() {
	local loaded
	loaded=$(ldd "$2" | sed -n 's/.*libshmemdev.so.1 => \(.*\) (0x.*/\1/p')
	[[ $loaded -ef $1/lib/libshmemdev.so.1 ]] || fail "$2 loads '$loaded'"
	succeeds "$1/bin/oshrun" -n 2 "$2"
	expect_out '^The total is 300'
}

with_oshcc() {
	enter_project
	succeeds "$1/bin/oshcc" hello.c -o hello
	runs_from "$1" ./hello
}

with_pkg_config() {
	export PKG_CONFIG_PATH=$1/lib/pkgconfig
	enter_project
	expect_equal "$(pkg-config --modversion shmemdev)" "$VERSION"
	eval "succeeds cc hello.c -o hello $(pkg-config --cflags --libs shmemdev)"
	runs_from "$1" ./hello
}

with_cmake() {
	enter_project
	cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.13)
project(hello C)
find_package(shmemdev 99 QUIET)
if(shmemdev_FOUND)
  message(FATAL_ERROR "it passes for version 99")
endif()
find_package(shmemdev $VERSION EXACT REQUIRED)
add_executable(hello hello.c)
target_link_libraries(hello shmemdev::shmemdev)
file(WRITE launcher "\${shmemdev_OSHRUN}")
END
	succeeds cmake -S . -B out -DCMAKE_PREFIX_PATH="$1"
	succeeds cmake --build out
	[[ $(<launcher) -ef $1/bin/oshrun ]] || fail "the launcher is $(<launcher)"
	runs_from "$1" out/hello
}

# Open MPI's shmem.h, beside its mpi.h, gives the constants other values.
after_open_mpi() {
	local theirs
	theirs=$(pkg-config --variable=includedir ompi-c) || true
	[[ -e $theirs/shmem.h ]] || skip "libopenmpi-dev is missing"
	enter_project
	printf '#include <shmem.h>\nint main(void) { return SHMEM_MINOR_VERSION != 6; }\n' >which.c
	eval "fails_with name_shmemdev_before_MPI cc -c which.c '-I$theirs' \
		$(PKG_CONFIG_PATH=$1/lib/pkgconfig pkg-config --cflags shmemdev)"
	cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.13)
project(which C)
find_package(shmemdev REQUIRED)
add_library(mpi INTERFACE IMPORTED)
target_include_directories(mpi INTERFACE "$theirs")
add_executable(by_target which.c)
target_link_libraries(by_target mpi shmemdev::shmemdev)
add_executable(by_folder which.c)
target_include_directories(by_folder PRIVATE "$theirs")
target_link_libraries(by_folder shmemdev::shmemdev)
END
	succeeds cmake -S . -B out -DCMAKE_PREFIX_PATH="$1"
	succeeds cmake --build out --target by_target
	succeeds out/by_target
	fails_with name_shmemdev_before_MPI cmake --build out --target by_folder
}

# with_oshfort PREFIX HEADER
with_oshfort() {
	command -v gfortran >/dev/null || skip "no gfortran"
	enter_project
	printf '%s\n' "include '$2'" 'call start_pes(0)' "print '(2i2)', num_pes(), SHMEM_MINOR_VERSION" end >hello.f90
	succeeds "$1/bin/oshfort" hello.f90 -o hello
	succeeds "$1/bin/oshrun" -n 2 ./hello
	expect_out '^ 2 6$'
}

# man_opens FOLDER: man finds the page by itself, with that folder first in PATH.
man_opens() {
	succeeds env -u MANPATH "PATH=$1:$PATH" man -w shmem_long_atomic_fetch_add
	[[ $(<"$TMP/out") == "${1%/bin}"/share/man/* ]] || fail "man finds another page"
	succeeds env -u MANPATH "PATH=$1:$PATH" man shmem_long_atomic_fetch_add
	expect_out 'TYPE shmem_TYPE_atomic_fetch_add\(TYPE \*dest'
	expect_out "shmemdev $VERSION"
}

# check_jobs SUFFIX_OF_NAMES PREFIX
check_jobs() {
	check "a program builds with oshcc, and runs$1" with_oshcc "$2"
	check "a Fortran program builds with shmem.fh, and runs$1" with_oshfort "$2" shmem.fh
	check "man opens a typed routine's page$1" man_opens "$2/bin"
}

# check_uses PREFIX
check_uses() {
	check_jobs '' "$1"
	check "a program builds with pkg-config, and runs" with_pkg_config "$1"
	check "a program builds with CMake's find_package, and runs" with_cmake "$1"
	check "after Open MPI's flags, our header wins or the build fails" after_open_mpi "$1"
}
