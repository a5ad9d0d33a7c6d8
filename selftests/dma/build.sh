#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Builds a test module, by default the provider, beside shmemdev.ko, unless it is up to date.
# Usage: build.sh KDIR FOLDER [SOURCES], the first two as for kmod/build.sh
set -euo pipefail

sources=${3:-$(dirname "$0")/provider}
utsrelease=$1/include/generated/utsrelease.h
module=$2/$(cut -d '"' -f 2 "$utsrelease")/$(basename "$sources"/*.c .c).ko

[[ ! -f $module || $(find "$sources" "$utsrelease" -newer "$module") ]] || exit 0
printf '  %-6s %s\n' KBUILD "$module" >&2
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp "$sources"/* "$copy"
env -u MAKEFLAGS -u MAKELEVEL make -s -C "$1" M="$copy" W=1 KCFLAGS=-Werror modules >&2
install -D -m 644 "$copy/${module##*/}" "$module.$$"
mv "$module.$$" "$module"
