#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Builds the library and oshrun against the oldest C library that they support, and runs jobs on it.
# shellcheck disable=SC2016,SC2317 # the PE's shell expands; check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=selftests/vm/cache.sh
. "$SRC/selftests/vm/cache.sh"

GLIBC=2.28

# The machine's own hwloc needs the machine's C library.
fetch() {
	micromamba create -y -q -p "$PWD/env" --relocate-prefix "${PWD%.part}/env" \
		-c conda-forge "sysroot_linux-64=$GLIBC" libhwloc
}

# prepare COMPILER: sets $prefix, $root, $folder, and the $compiler and $link flags that use them.
prepare() {
	[[ $(uname -m) == x86_64 ]] || skip "the sysroot is for x86-64"
	command -v "$1" >/dev/null || skip "$1 is not installed"
	[[ -d $CACHE/glibc-$GLIBC ]] || command -v micromamba >/dev/null ||
		skip "micromamba is not installed"
	prefix=$(cached "glibc-$GLIBC" fetch)/env
	root=$prefix/x86_64-conda-linux-gnu/sysroot
	folder=$BUILD/glibc-$GLIBC-$1
	# Without -B and -L, Debian's gcc finds the machine's start files and libraries first.
	compiler="$1 --sysroot=$root"
	link=("-B$root/usr/lib64" "-L$root/usr/lib64" "-L$root/lib64" "-L$prefix/lib"
		"-Wl,--dynamic-linker=$root/lib64/ld-linux-x86-64.so.2" '-Wl,--disable-new-dtags'
		"-Wl,-rpath,$root/lib64:$prefix/lib")
}

builds() {
	prepare "$1"
	LIMIT=900 succeeds make -sk -C "$SRC" B="$folder" WERROR=1 CC="$compiler" CFLAGS=-O0 \
		LDFLAGS="${link[*]} -Wl,--no-undefined" PLUGINS= SHMEMTOOL_LIBS= \
		HWLOC_CFLAGS="-isystem $prefix/include" HWLOC_LIBS=-lhwloc
}

runs() {
	local program
	prepare "$1"
	cd "$TMP"
	[[ -x $folder/bin/oshrun ]] || fail "nothing was built"
	PATH=$folder/bin:$PATH
	export SHMEMDEV_CC=$compiler
	oshcc -g "${link[@]}" "$SRC/selftests/limits/ring.c" -o shared
	oshcc -g "${link[@]}" "$SRC/selftests/limits/ring.c" -Wl,--as-needed \
		"$folder/lib/libshmemdev.a" -pthread -ldl -o archive
	for program in ./shared ./archive "$folder/bin/oshrun"; do
		LD_TRACE_LOADED_OBJECTS=1 "$program" | grep -F "$root/lib64/libc.so.6"
	done
	for program in ./shared ./archive; do
		succeeds oshrun -n 4 --check "$program" leak
		expect_out '^a ring of 4$'
		expect_err 'never freed: 8 bytes'
	done
	fails_with 'killed by signal 15 \(SIGTERM\)' oshrun -n 1 sh -c 'kill $$'
}

for name in gcc clang; do
	check "$name builds against glibc $GLIBC" builds "$name"
	check "and jobs run on it ($name)" runs "$name"
done
finish
