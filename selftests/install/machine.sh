#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Run in a guest by release_full.sh: an administrator installs, a user runs a job, and all is
# removed again; first from the packages, then from the source tree. Each test needs the last.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=selftests/install/uses.sh
. "$SRC/selftests/install/uses.sh"
# shellcheck source=selftests/tree/samples.sh
. "$SRC/selftests/tree/samples.sh"

if [[ ! -e /dev/exchange/start || ! $MODULE ]]; then
	echo "${0##*/} changes the machine, and runs only in a guest" >&2
	exit 1
fi

PREBUILT=$BUILD/deb/prebuilt
STATE=/var/lib/dkms/shmemdev/$VERSION
RUNNING=$(uname -r)
chmod 755 "$TMP"

# Undoes what the runner did, and what a container's dpkg is told, and starts the real udev.
fresh_machine() {
	rmmod shmemdev
	sed -i '/^shmem:/d' /etc/group
	rm -rf /etc/{shadow,gshadow} /etc/dpkg/dpkg.cfg.d/* /var/lib/man-db/auto-update \
		/var/lib/dpkg/statoverride /var/lib/dkms/*/ /lib/modules/*
	mkdir -p "/lib/modules/$RUNNING"
	mount -t tmpfs run /run
	/lib/systemd/systemd-udevd --daemon
	udevadm control --ping
}

# add_kernel RELEASE: its headers, and the module that the host's DKMS built against them.
add_kernel() {
	mkdir -p "/lib/modules/$1" "$STATE"
	cp -a "$PREBUILT/$1" "$STATE"
	ln -sfn "$(readlink "$PREBUILT/$1/headers")" "/lib/modules/$1/build"
}

install_packages() {
	succeeds dpkg -i "$BUILD"/deb/*.deb
	grep -q '^shmem:' /etc/group
	[[ -e $STATE/source/Kbuild ]] || fail "DKMS does not know the module"
	fails_with 'remove it with apt' "$SRC/kmod/dkms.sh" uninstall
}

beside_open_mpi() {
	[[ -e /usr/bin/mpirun.openmpi ]] || skip "openmpi-bin is not installed"
	[[ /usr/bin/oshrun -ef /usr/bin/mpirun.openmpi && /usr/bin/oshcc -ef /usr/bin/opal_wrapper ]]
	succeeds oshc++.shmemdev --showme:version
	expect_out '\(shmemdev\)'
}

# The hook is what a kernel's package runs.
new_kernels() {
	local headers release
	for headers in "$PREBUILT"/*/headers; do
		release=$(basename "${headers%/*}")
		add_kernel "$release"
		succeeds /etc/kernel/postinst.d/dkms "$release"
		succeeds modinfo -k "$release" -F vermagic shmemdev
		expect_equal "$(cut -d ' ' -f 1 "$TMP/out")" "$release"
	done
}

loads() {
	succeeds modprobe shmemdev
	udevadm settle
	expect_equal "$(stat -c '%U %G %a' /dev/shmem0)" 'root shmem 660'
}

# runuser goes through PAM, as a login does.
user_runs_job() {
	usermod -aG shmem alice
	install -d -o alice "$TMP/home"
	cd "$TMP/home"
	succeeds runuser -u alice -- oshcc.shmemdev "$SRC/examples/hello.c" -o hello
	succeeds runuser -u alice -- oshrun.shmemdev -n 2 ./hello
	expect_out '^The total is 300, through the device backend'
	succeeds runuser -u alice -- shmemtool -t
}

# Here oshrun(1) is Open MPI's page.
pages_are_packaged() {
	# man fails without its user, whom the guest lacks.
	getent passwd man || useradd --system --no-user-group man
	man_opens /usr/bin
	succeeds man -M /usr/share/man shmemdev
	expect_out 'oshrun\.shmemdev\(1\)'
	! grep -E 'osh(cc|run)\(1\)' "$TMP/out" || fail "it cites Open MPI's page"
	succeeds man -M /usr/share/man oshrun.shmemdev
	expect_out 'docs/guide\.md'
	[[ -f /usr/share/doc/shmemdev/docs/guide.md ]]
}

outsider_is_refused() {
	fails_with 'Permission denied' \
		runuser -u bob -- oshrun.shmemdev --backend device -n 1 "$TMP/home/hello"
}

memlock_example() {
	cp /usr/share/doc/shmemdev-dkms/examples/memlock.conf /etc/security/limits.d/shmemdev.conf
	succeeds runuser -u alice -- sh -c 'ulimit -l'
	expect_out '^16777216$'
	succeeds runuser -u bob -- sh -c 'ulimit -l'
	expect_out '^8192$'
	rm /etc/security/limits.d/shmemdev.conf
}

build_systems_find_it() {
	cd "$TMP/home"
	eval "succeeds cc '$SRC/examples/hello.c' -o found $(pkg-config --cflags --libs shmemdev)"
	runs_from /usr/lib/shmemdev ./found
	[[ $(echo /usr/lib/*/cmake/shmemdev) -ef /usr/lib/shmemdev/lib/cmake/shmemdev ]]
	fails_with 'not found' pkg-config --libs sandia-openshmem
	eval "succeeds cc '$SRC/examples/hello.c' -o found \
		$(PKG_CONFIG_PATH=/usr/lib/shmemdev/lib/pkgconfig pkg-config --cflags --libs sandia-openshmem)"
	runs_from /usr/lib/shmemdev ./found
}

# With no run path in the program, the library is the one outside the prefix.
plugins_load() {
	cd "$TMP"
	succeeds cc "$SRC/examples/hello.c" -I /usr/lib/shmemdev/include -o plain -lshmemdev
	UCX_TLS=tcp UCX_NET_DEVICES=lo SHMEMDEV_SHM_DISABLE=1 \
		succeeds runuser -u alice -- oshrun.shmemdev -n 2 ./plain
	expect_out '^The total is 300'
}

nothing_is_left() {
	expect_equal "$(find /lib/modules /var/lib/dkms /etc/udev /lib/udev -name '*shmemdev*')" ''
	expect_equal "$(find /usr/{bin,src,lib,lib/*-linux-gnu{,/cmake,/pkgconfig},share/{doc,man/man?}} \
		-maxdepth 1 -name '*shmemdev*')" ''
	fails_with 'not found' modprobe shmemdev
}

purge_packages() {
	rmmod shmemdev
	# shellcheck disable=SC2046
	succeeds dpkg --purge $(find "$BUILD/deb" -name '*.deb' -printf '%f\n' | cut -d _ -f 1)
	nothing_is_left
}

from_source() {
	groupdel shmem
	add_kernel "$RUNNING"
	ln -s "/usr/src/shmemdev-$VERSION" "$STATE/source"
	fails_with 'needs root' as-user alice make -C "$SRC" dkms-install
	cd "$SRC"
	USER=bob follow as_root '' 's/^sudo //'
	loads
	succeeds runuser -u bob -- "$BUILD/bin/oshrun" --backend device -n 2 "$BUILD/examples/hello"
}

remove_source() {
	rmmod shmemdev
	succeeds make -C "$SRC" dkms-uninstall
	nothing_is_left
}

ONLY=''
check "the machine has udev, and no module or group" fresh_machine
check "the packages install" install_packages
check "the library finds the packaged UCX plug-in" plugins_load
check "Open MPI keeps its oshcc and oshrun" beside_open_mpi
check "each new kernel gets the module" new_kernels
check "modprobe gives /dev/shmem0 to the group" loads
check "a member of the group builds and runs a job on the device" user_runs_job
check "a Fortran program builds and runs, from the packages" with_oshfort /usr/lib/shmemdev shmem.fh
check "man opens the packaged pages, which cite the packaged names" pages_are_packaged
check "another user cannot open it" outsider_is_refused
check "the memlock example raises the limit of members alone" memlock_example
check "pkg-config finds the packaged library, and CMake has its link" build_systems_find_it
check "purging the packages leaves nothing" purge_packages
check "make dkms-install, modprobe, and a job" from_source
check "make dkms-uninstall leaves nothing" remove_source
# The runner ends by unloading it.
insmod "$MODULE"
finish
