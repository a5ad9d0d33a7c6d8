# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced after tap.sh: plants damage in a guest, which the runner must notice.

# build_saboteur KERNEL
build_saboteur() {
	local kernel
	kernel=$("$SRC/selftests/vm/kernel.sh" "$1")
	cp -r "$SRC/selftests/vm/saboteur" "$TMP"
	succeeds env -u MAKEFLAGS make -C "$kernel/build" M="$TMP/saboteur" W=1 KCFLAGS=-Werror
}

# sabotage KERNEL DAMAGE
# The command itself succeeds, so only the runner's own checks can fail the run.
sabotage() {
	# shellcheck disable=SC2016 # the guest's shell expands them
	run "$SRC/selftests/vm/run.sh" --kernel "$1" -- \
		sh -c 'busybox insmod "$0" "damage=$1" || true' "$TMP/saboteur/saboteur.ko" "$2"
	expect_status 125
}
