#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Gives an installed shmemdev the names by which build systems look for another OpenSHMEM.
# Usage: link.sh DESTDIR PREFIX
#
# Every build on a machine searches /usr and /usr/local, where those names would hide an installed
# peer. So there they go into a prefix of their own, lib/shmemdev, which links to the real files.
set -euo pipefail
shopt -s nullglob

LIBRARIES=(sma oshmem shmem openshmem)
PACKAGES=(sandia-openshmem oshmem oshmem-c oshmem-cxx oshmem-fort osss-ucx)

# link TARGET NAME: a file of that name which is not this link belongs to a peer.
link() {
	if [[ ! -e $2 && ! -L $2 ]]; then
		ln -s -- "$1" "$2"
	elif [[ $(readlink -- "$2") != "$1" ]]; then
		echo "$PWD/$2 is not shmemdev's, and stays as it is" >&2
	fi
}

make_inner_prefix() {
	local file
	mkdir -p lib/shmemdev/{bin,lib/pkgconfig}
	cd lib/shmemdev
	link ../../include include
	for file in ../../bin/{oshcc,oshc++,oshcxx,oshfort,oshrun}; do
		link "../$file" "bin/${file##*/}"
	done
	for file in ../libshmemdev*; do
		link "../$file" "lib/${file##*/}"
	done
	for file in ../pkgconfig/shmemdev*.pc; do
		link "../../$file" "lib/pkgconfig/${file##*/}"
	done
}

cd -- "$1$2/"
case $(realpath -ms -- "$2/") in
/ | /usr | /usr/local) make_inner_prefix ;;
esac
for name in "${LIBRARIES[@]}"; do
	link libshmemdev.so "lib/lib$name.so"
	link libshmemdev.a "lib/lib$name.a"
done
for name in "${PACKAGES[@]}"; do
	link shmemdev-peer.pc "lib/pkgconfig/$name.pc"
done
link oshcc bin/shmemcc
for name in oshCC shmemCC shmemc++ shmemcxx; do
	link oshc++ "bin/$name"
done
link oshfort bin/shmemfort
link oshrun bin/shmemrun
