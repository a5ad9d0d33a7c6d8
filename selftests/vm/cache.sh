# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced: unpacks distribution packages into a cache outside the tree. Installs nothing.

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/shmemdev

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# depends PACKAGE...: the packages that they need, one a line. Unknown names are ignored.
depends() {
	{ LC_ALL=C apt-cache depends "$@" 2>/dev/null || true; } |
		awk '$1 == "Depends:" { print $2 }'
}

# unpack FOLDER PACKAGE...
unpack() {
	local folder=$1 deb log
	shift
	mkdir -p "$folder"
	log=$(cd "$folder" && apt-get download -q "$@" 2>&1) ||
		die "cannot download $*; try apt-get update"$'\n'"$log"
	for deb in "$folder"/*.deb; do
		dpkg-deb -x "$deb" "$folder"
		rm "$deb"
	done
}

# cached NAME COMMAND...: prints the folder NAME, after running COMMAND in it if it is new.
# An interrupted or concurrent run never sees it half filled.
cached() {
	local folder=$CACHE/$1
	shift
	mkdir -p "$CACHE"
	(
		flock 9
		[[ ! -d $folder ]] || exit 0
		echo "fetching $folder" >&2
		rm -rf "$folder.part"
		mkdir "$folder.part"
		cd "$folder.part" || exit
		"$@" >&2
		mv "$folder.part" "$folder"
	) 9>"$folder.lock"
	echo "$folder"
}
