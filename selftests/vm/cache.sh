# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced: unpacks distribution packages into a cache outside the tree. Installs nothing.

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/shmemdev
# Options for apt-get and apt-cache, to consult lists other than the machine's.
APT=()

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# depends PACKAGE...: the packages that they need, one a line. Unknown names are ignored.
depends() {
	{ LC_ALL=C apt-cache "${APT[@]}" depends "$@" 2>/dev/null || true; } |
		awk '$1 == "Depends:" { print $2 }'
}

# unpack FOLDER PACKAGE...
unpack() {
	local folder=$1 deb log
	shift
	mkdir -p "$folder"
	log=$(cd "$folder" && apt-get "${APT[@]}" download -q "$@" 2>&1) ||
		die "cannot download $*; try apt-get update"$'\n'"$log"
	for deb in "$folder"/*.deb; do
		dpkg-deb -x "$deb" "$folder"
		rm "$deb"
	done
}

# Points APT at lists in ./apt, with the settings on stdin. The machine's own never hear of them.
use_private_lists() {
	mkdir -p apt/lists/partial
	cat - <(
		cat <<-END
			#clear APT::Update;
			Acquire::Languages "none";
			Dir::Cache "$PWD/apt";
			Dir::State::Lists "$PWD/apt/lists";
			Dir::State::Status "/dev/null";
		END
	) >apt/config
	APT=(-c "$PWD/apt/config")
	apt-get "${APT[@]}" -qq update
}

# unpack_programs FOLDER PACKAGE...: with their libraries, and everything under usr/.
unpack_programs() {
	local root=$1 libraries folder
	shift
	mapfile -t libraries < <(apt-cache "${APT[@]}" depends --recurse --important "$@" |
		grep -E '^z?lib' | sort -u)
	unpack "$root" "$@" "${libraries[@]}"
	ln -s mawk "$root/usr/bin/awk"
	# Laid over a host whose /bin is a link, a real /bin would hide it.
	for folder in bin sbin lib lib64; do
		[[ -d $root/$folder && ! -L $root/$folder ]] || continue
		cp -al "$root/$folder" "$root/usr"
		rm -r "${root:?}/$folder"
		ln -s "usr/$folder" "$root/$folder"
	done
}

# unpack_source PACKAGE [TAR ARGUMENT...]: extracts the tarball in a linux-source package.
unpack_source() {
	unpack package "$1"
	tar -xf "$(find package -type f -name "$1.tar.*")" "${@:2}"
	rm -r package
}

# cache_key PACKAGE: the version on offer, and a digest of stdin less its comments.
cache_key() {
	local version
	version=$(LC_ALL=C apt-cache policy "$1" | awk '$1 == "Candidate:" { print $2 }')
	[[ $version == [0-9]* ]] || die "apt offers no $1; on Debian 12, try apt-get update"
	echo "${version//[~:]/.}-$(grep '^[^#]' | sha256sum | cut -c 1-8)"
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
