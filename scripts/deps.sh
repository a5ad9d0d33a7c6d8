#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Installs the packages that a job needs and this machine lacks. Where there is no apt, it names
# them. Usage: deps.sh build|bench|deb|check|full
set -euo pipefail

# A Debian package; a command that succeeds if the need is met, however it was; other names.
BUILD=(
	'gcc;command -v cc;gcc'
	'g++;command -v c++;gcc-c++'
	'libc6-dev;has_header stdio.h;glibc-devel'
	'linux-libc-dev;has_header linux/futex.h;kernel-headers'
	'binutils;command -v objcopy;binutils'
	'pkg-config;command -v pkg-config;pkgconf'
	'libhwloc-dev;pkg-config --exists hwloc;hwloc-devel'
	'libnl-genl-3-dev;pkg-config --exists libnl-genl-3.0;libnl3-devel'
	'libjson-c-dev;pkg-config --exists json-c;json-c-devel'
	'python3;command -v python3;python3'
)
# The plug-ins are optional, so only what tests or times them asks for these.
CLUSTER=(
	'libucx-dev;pkg-config --exists ucx;ucx-devel'
	'libpmix-dev;pkg-config --exists pmix;pmix-devel'
	'iproute2;command -v ip;iproute'
	'openmpi-bin;command -v mpirun;openmpi'
	'libopenmpi-dev;pkg-config --exists ompi-c;openmpi-devel'
)
# For python/pytorch.sh
TORCH=(
	'python3-venv;has_micromamba_or python3 -m ensurepip --version;python3'
	'python3-dev;has_micromamba_or python3-config --includes;python3-devel'
)
BENCH=(
	"${TORCH[@]}"
	'gnuplot-nox;command -v gnuplot;gnuplot'
	'jq;command -v jq;jq'
)
DEB=(
	'build-essential;test -e /usr/share/build-essential/list;make'
	'dpkg-dev;command -v dpkg-buildpackage;dpkg-dev'
	'debhelper;command -v dh;debhelper'
	'dh-dkms;command -v dh_dkms;dkms'
)
CHECK=(
	"${TORCH[@]}"
	'gfortran;command -v gfortran;gcc-gfortran'
	'cmake;command -v cmake;cmake'
	'groff-base;command -v groff;groff-base'
	'man-db;command -v mandb;man-db'
	'clang-format;command -v clang-format;clang-tools-extra'
	'clang-tidy;command -v clang-tidy;clang-tools-extra'
	'shellcheck;command -v shellcheck;ShellCheck'
	'flake8;command -v flake8;python3-flake8'
	'mypy;command -v mypy;python3-mypy'
	'python3-numpy;/usr/bin/python3 -m numpy.version;python3-numpy'
	'sparse;command -v sparse;sparse'
	'perl;perl -MPOSIX -MTerm::ANSIColor -e 1;perl'
	'jq;command -v jq;jq'
	'gdb;command -v gdb;gdb'
	'valgrind;command -v valgrind;valgrind'
	'strace;command -v strace;strace'
	'procps;command -v ps;procps-ng'
	'jq;command -v jq;jq'
	'qemu-system-x86;command -v qemu-system-x86_64;qemu-system-x86'
	'busybox-static;has_static_busybox;busybox'
	'cpio;command -v cpio;cpio'
	'kmod;command -v modprobe;kmod'
	'dkms;command -v dkms;dkms'
	'libelf-dev;has_header libelf.h;elfutils-libelf-devel'
	'xz-utils;command -v xz;xz'
	'bzip2;command -v bzip2;bzip2'
	'zstd;command -v zstd;zstd'
)
FULL=(
	"${DEB[@]}"
	'lintian;command -v lintian;lintian'
	'udev;command -v udevadm;systemd-udev'
	'flex;command -v flex;flex'
	'bison;command -v bison;bison'
	'bc;command -v bc;bc'
	'qemu-system-arm;command -v qemu-system-aarch64;qemu-system-aarch64'
	'gcc-aarch64-linux-gnu;command -v aarch64-linux-gnu-gcc;gcc-aarch64-linux-gnu'
	'libc6-dev-arm64-cross;test -e /usr/aarch64-linux-gnu/include/stdio.h;sysroot-aarch64-*-glibc'
	'clang;command -v clang;clang'
	'libclang-rt-dev;has_clang_runtime;compiler-rt'
	'llvm;command -v llvm-symbolizer;llvm'
	'git;command -v git;git'
	'spin;command -v spin;spin'
)

has_header() {
	echo "#include <$1>" | cc -E -x c - -o /dev/null
}

has_clang_runtime() {
	echo 'int main(void) { return 0; }' | clang -fsanitize=address -x c - -o /dev/null
}

has_micromamba_or() {
	command -v micromamba || "$@"
}

has_static_busybox() {
	command -v busybox && ! ldd "$(command -v busybox)"
}

as_root() {
	if ((EUID == 0)); then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		echo "As root, run: $*" >&2
		exit 1
	fi
}

case ${1:-} in
build) needs=("${BUILD[@]}") ;;
bench) needs=("${BUILD[@]}" "${CLUSTER[@]}" "${BENCH[@]}") ;;
check) needs=("${BUILD[@]}" "${CLUSTER[@]}" "${CHECK[@]}") ;;
full) needs=("${BUILD[@]}" "${CLUSTER[@]}" "${CHECK[@]}" "${FULL[@]}") ;;
deb) needs=("${BUILD[@]}" "${CLUSTER[@]}" "${DEB[@]}") ;;
*)
	echo "usage: deps.sh build|bench|deb|check|full" >&2
	exit 2
	;;
esac

PATH=$PATH:/usr/sbin:/sbin
missing=() elsewhere=()
for need in "${needs[@]}"; do
	IFS=';' read -r package probe other <<<"$need"
	if ! $probe >/dev/null 2>&1; then
		missing+=("$package")
		elsewhere+=("$other")
	fi
done

if ! command -v apt-get >/dev/null; then
	((${#missing[@]})) || exit 0
	echo "Please install these packages, then run this again." >&2
	echo "  Debian's names: ${missing[*]}" >&2
	echo "  Fedora's names: ${elsewhere[*]}" >&2
	exit 1
fi

# The guests' kernels are downloaded by the package lists, which must be there and be fresh.
if ((${#missing[@]})) ||
	{ [[ $1 == check || $1 == full ]] && ((EUID == 0)); }; then
	as_root apt-get -qq update || echo "Going on with the package lists as they are." >&2
fi
if ((${#missing[@]})); then
	echo "Installing: ${missing[*]}"
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends \
		"${missing[@]}" >/dev/null
fi
