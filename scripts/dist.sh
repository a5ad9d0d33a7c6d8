#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Prints the source as a tar.gz of one folder. The same files always give the same bytes.
# Usage: dist.sh FOLDER_NAME BUILD_FOLDER
set -euo pipefail
cd "$(dirname "$0")/.."

# An unpacked tarball has no git to say which files are the source.
list_files() {
	if [[ -e .git ]]; then
		git ls-files -z
	else
		find . \( -path ./build -o -samefile "$1" \) -prune -o ! -type d -printf '%P\0'
	fi
}

released=$(sed -n '/^ -- /{s/.*>  //p;q}' debian/changelog)
list_files "$2" | LC_ALL=C sort -z |
	tar -c --null -T - --transform "s|^|$1/|S" --owner 0 --group 0 --numeric-owner \
		--mode u+w,go-w,a+rX --mtime "$released" | gzip -9n
