#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Installing from the tarball, from git and from the packages, and the README's slow commands. Only
# the guest installs a Debian package or a module.
# shellcheck disable=SC2016,SC2030,SC2031,SC2317 # each test has its own variables; check calls the functions
# shellcheck source=selftests/vm/suites.sh
. "$(dirname "$0")/../vm/suites.sh"
# shellcheck source=selftests/install/uses.sh
. "$SRC/selftests/install/uses.sh"
# shellcheck source=selftests/torch/torch.sh
. "$SRC/selftests/torch/torch.sh"

# With OMP_NUM_THREADS, which torchrun sets anyway, nproc would give the builds one CPU.
unset B OMP_NUM_THREADS
LIMIT=900
PATH=$PATH:/usr/sbin:/sbin
RELEASE=shmemdev-$VERSION
TREE=$TMP/$RELEASE

tarball() {
	succeeds make -C "$SRC" dist B="$TMP/dist"
	tar -xf "$TMP/dist/$RELEASE.tar.gz" -C "$TMP"
	succeeds make -C "$TREE" dist
	cmp "$TMP/dist/$RELEASE.tar.gz" "$TREE/build/$RELEASE.tar.gz"
	expect_equal "$(dpkg-parsechangelog -l "$TREE/debian/changelog" -S Version)" "$VERSION"
}

# It installs into PIP_TARGET, and leaves the tests' Python as it is.
pip() {
	PYTHONPATH='' "$TORCH_PYTHON" -m pip "$1" --no-deps "${@:2}"
}
export -f pip

# As the README says. Without optimisation, which would take longer than all the rest.
install_and_delete() {
	export CFLAGS=-O0 PIP_TARGET=$TMP/tarball-site
	cd "$TREE"
	follow demo '^The total is 1000'
	follow in_tree ''
	follow install '' "s,\.\.\.,$TMP/prefix,"
	follow pip "Successfully installed shmemdev-$VERSION"
	rm -r "$TREE"
}

# pip makes a clone of its own. That is of the same commit, so make reuses the objects of its build.
clone_and_delete() {
	export CFLAGS=-O0 PIP_TARGET=$TMP/git-site B=$TMP/clone/build
	"$SRC/scripts/dist.sh" origin "$BUILD" | tar -xz -C "$TMP"
	git -C "$TMP/origin" init -q
	git -C "$TMP/origin" add .
	git -C "$TMP/origin" -c user.name=test -c user.email= commit -qm source
	succeeds git clone "file://$TMP/origin" "$TMP/clone"
	succeeds bash -c 'pip install "$0"' "git+file://$TMP/origin"
	succeeds make -C "$TMP/clone" -j "$(nproc)" install PREFIX="$TMP/git-prefix"
	rm -rf "$TMP/origin" "$TMP/clone"
}

# torch_job SITE
torch_job() {
	cd "$TMP"
	PYTHONPATH=$1 stands_alone
}

# PyTorch's package is the wheel. Its source is this tree, so the job has that hidden in place of deleted.
wheel_job() {
	unshare -rm true || skip "there are no mount namespaces"
	B=$BUILD succeeds make -C "$SRC" wheel
	PIP_TARGET=$TMP/wheel-site pip install "$BUILD"/python/*.whl
	TORCHRUN=(unshare -rm sh -c 'mount -t tmpfs none "$0" && exec "$@"' "$SRC" "${TORCHRUN[@]}")
	torch_job "$TMP/wheel-site"
}

benchmark() {
	PATH=$TMP/prefix/bin:$PATH follow slow '^barrier'
}

# These two take their results from, and leave them in, the tests' own build.
packages() {
	cd "$SRC"
	B=$BUILD follow deb ''
}

vm_demo() {
	cd "$SRC"
	B=$BUILD follow vm_demo '^The total is 1000, through the device backend'
}

lintian_is_silent() {
	succeeds lintian --fail-on error,warning "$BUILD"/deb/*.changes
}

# Emulated, the compiler would take many minutes, so DKMS builds here from the package's source.
# With no signing program, it does not create a key for this machine.
prebuild() {
	local series kernel
	dpkg-deb -x "$BUILD"/deb/shmemdev-dkms_*.deb "$TMP/package"
	mkdir "$TMP/dkms" "$TMP/modules"
	for series; do
		kernel=$("$SRC/selftests/vm/kernel.sh" "$series")
		sign_file=/nonexistent succeeds dkms build "shmemdev/$VERSION" -k "$(<"$kernel/release")" \
			--kernelsourcedir "$kernel/build" --dkmstree "$TMP/dkms" \
			--sourcetree "$TMP/package/usr/src" --installtree "$TMP/modules"
		ln -s "$kernel/build" "$TMP/dkms/shmemdev/$VERSION/$(<"$kernel/release")/headers"
	done
	rm -rf "$BUILD/deb/prebuilt"
	cp -a "$TMP/dkms/shmemdev/$VERSION" "$BUILD/deb/prebuilt"
}

check "make dist gives the same bytes from its own tarball" tarball
check "the tarball builds and installs, and its tree is deleted" install_and_delete
check_uses "$TMP/prefix"
check "a PyTorch job runs, from the tarball" torch_job "$TMP/tarball-site"
check "the guide's shmemperf runs, from the tarball" benchmark

check "pip and make install from a git URL, and the source is deleted" clone_and_delete
check_jobs ', from git' "$TMP/git-prefix"
check "a PyTorch job runs, from git" torch_job "$TMP/git-site"

check "a PyTorch job runs, from the wheel" wheel_job
check "make vm-demo" vm_demo

kernels=$("$SRC/selftests/vm/kernel.sh") || exit 1
check "make deb" packages
check "lintian has no error or warning" lintian_is_silent
# shellcheck disable=SC2086
check "DKMS builds the package's source for each kernel" prebuild $kernels
((tap_failed)) || in_guest "${kernels##*$'\n'}" 1800 "$SRC/selftests/install/machine.sh"
finish
