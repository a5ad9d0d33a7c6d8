#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Runs clang-format, clang-tidy, checkpatch, shellcheck, flake8 and mypy on the files given, or on all.
set -uo pipefail
cd "$(dirname "$0")/.." || exit 1

# Userspace has no use for the kernel's wrappers of attributes, types and C library functions.
USERSPACE_RULES=PREFER_DEFINED_ATTRIBUTE_MACRO,PREFER_KERNEL_TYPES,NEW_TYPEDEFS,VOLATILE,STRCPY
USERSPACE_RULES+=,STRNCPY,SSCANF_TO_KSTRTO,NAKED_SSCANF,ARRAY_SIZE,ENOSYS,USE_NEGATIVE_ERRNO
USERSPACE_RULES+=,PREFER_FALLTHROUGH,CONST_STRUCT,AVOID_EXTERNS,EMBEDDED_FUNCTION_NAME
# It cannot parse macros that stamp out declarations, nor C++.
USERSPACE_RULES+=,COMPLEX_MACRO,MULTISTATEMENT_MACRO_USE_DO_WHILE,MACRO_WITH_FLOW_CONTROL
USERSPACE_RULES+=,TRAILING_SEMICOLON,MACRO_ARG_UNUSED,FUNCTION_ARGUMENTS,LINE_SPACING
# Layout is clang-format's to decide.
LAYOUT_RULES=SPACING,OPEN_BRACE,POINTER_LOCATION,LEADING_SPACE,CODE_INDENT,BRACKET_SPACE
LAYOUT_RULES+=,SUSPECT_CODE_INDENT,TRAILING_STATEMENTS,TABSTOP,INDENTED_LABEL

is_module() {
	grep -q '^// SPDX-License-Identifier: GPL' "$1"
}

tidy() {
	local flags=(-D_GNU_SOURCE -Ilibshmemdev/include -Iuapi) headers arch
	if is_module "$1"; then
		headers=$(sed -n 's|^include \(.*\)/Makefile$|\1|p' "$KERNEL/Makefile")
		flags=(-std=gnu11 -nostdinc -fms-extensions -D__KERNEL__ -DMODULE -DCC_USING_FENTRY
			'-DKBUILD_MODNAME="shmemdev"' -Iuapi -Ikmod "-I$STUBS")
		for arch in arch/x86/include{,/uapi} include{,/uapi}; do
			flags+=(-isystem "${headers:-$KERNEL}/$arch" -isystem "$KERNEL/$arch"
				-isystem "$KERNEL/${arch/include/include/generated}")
		done
		flags+=(-include linux/kconfig.h -include linux/compiler_types.h)
	elif [[ $1 == *.c ]]; then
		flags+=(-std=gnu11 -Ilibshmemdev -isystem "$TOOLS" -isystem /usr/include/libnl3
			-isystem /usr/include/json-c)
		# Open MPI's folder has a shmem.h too, which ours precedes.
		read -ra headers < <(pkg-config --cflags-only-I pmix ompi-c | sed 's/-I/-isystem /g')
		flags+=("${headers[@]}")
	elif [[ $1 == selftests/gpu/* ]]; then
		read -ra headers < <(pkg-config --cflags-only-I ompi-c | sed 's/-I/-isystem /g')
		flags+=(-std=gnu++17 -DOMPI_SKIP_MPICXX -Ilibshmemdev/include/nvshmem
			-Iselftests/gpu/emulation "${headers[@]}")
	elif [[ $1 == python/* ]]; then
		mapfile -t headers < <("$(python/pytorch.sh)" -c 'import sysconfig, torch.utils.cpp_extension as e
print(*e.include_paths(), sysconfig.get_path("include"), sep="\n")')
		flags+=(-std=c++20 -D_Py_USE_GCC_BUILTIN_ATOMICS "${headers[@]/#/-isystem}")
	fi
	# The analyser would follow the same few paths through each of a thousand typed wrappers.
	if grep -Eq '^[A-Z_]+(TYPES|SIZES)\(' "$1"; then
		flags+=(-Xclang -analyzer-config -Xclang ipa=none)
	fi
	flags+=('-DSHMEMDEV_VERSION="0"' -Xclang -analyzer-config -Xclang max-nodes=20000)
	clang-tidy --quiet "$1" -- -w "${flags[@]}" 2>&1 | grep -v '^[0-9]* warnings\? generated'
	return "${PIPESTATUS[0]}"
}

checkpatch() {
	local ignore=$USERSPACE_RULES,$LAYOUT_RULES
	! is_module "$1" && [[ $1 != kmod/* && $1 != uapi/* ]] || ignore=FILE_PATH_CHANGES
	perl "$TOOLS/checkpatch.pl" --no-tree --quiet --terse --show-types --no-summary \
		--ignore "$ignore" --file "$1"
}

lint_file() {
	local status=0
	case $1 in
	*.c | *.h | *.cpp)
		clang-format --dry-run -Werror "$1" || status=1
		[[ $1 == *.cpp ]] || checkpatch "$1" || status=1
		# A probe is meant not to compile on some kernels.
		[[ $1 == *.h || $1 == kmod/probes/* ]] || tidy "$1" || status=1
		;;
	*.hpp | *.cu | *.cuh)
		clang-format --dry-run -Werror "$1" || status=1
		;;
	*.py)
		flake8 --max-line-length 100 "$1" || status=1
		# shmem4py and PyTorch are not the linter's packages.
		[[ $1 == selftests/* ]] ||
			mypy --strict --ignore-missing-imports --cache-dir /dev/null "$1" || status=1
		;;
	*)
		if [[ $1 == *.sh ]] || head -n 1 "$1" | grep -aEq '^#!.*sh$'; then
			shellcheck -x "$1" || status=1
		fi
		;;
	esac
	return "$status"
}

if [[ ${1:-} == --one ]]; then
	output=$(lint_file "$2" 2>&1) && exit 0
	printf '%s\nlint: %s failed\n' "$output" "$2"
	exit 1
fi

TOOLS=$(selftests/vm/kernel-tools.sh) || exit 1
KERNEL=$(selftests/vm/kernel.sh "$(selftests/vm/kernel.sh | tail -n 1)")/build || exit 1
# Kbuild makes this header from the compile probes; without their answers compat.h still parses.
STUBS=$(mktemp -d) || exit 1
trap 'rm -rf "$STUBS"' EXIT
touch "$STUBS/probes.h"
export TOOLS KERNEL STUBS
if (($#)); then
	printf '%s\0' "$@"
else
	find .ci python setup.py examples kmod libshmemdev scripts selftests tools uapi -type f -print0
fi | xargs -0 -n 1 -P "$(nproc)" scripts/lint.sh --one
