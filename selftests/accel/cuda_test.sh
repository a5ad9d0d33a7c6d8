#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The CUDA header's addresses and protocols, on CPU threads. ../gpu/kernels_full.sh has its kernels.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
LANES=$BUILD/selftests/accel/lanes

# refuses WHAT PATTERN
refuses() {
	fails_with "^shmemdev: PE 0: $2" oshrun -n 2 "$LANES" misuse "$1"
	expect_equal "$(grep -Ec "$2" "$TMP/err")" 1
}

misuse() {
	refuses pe 'put: PE 2 is out of range'
	refuses remote 'get: the 3000 bytes at 0x.* are not in the registered range'
	refuses local 'put: the 3000 bytes at 0x.* are not in the registered range'
	refuses unregistered 'put: the 8 bytes at 0x.* are not in the registered range'
	refuses cmp 'wait: 9 is not one of the SHMEM_CMP_ constants'
	refuses sig-op 'put_signal: sig_op is 9'
	refuses aligned 'put_signal: the signal at 0x.*1 is not aligned'
	refuses add 'put_signal: this GPU cannot add atomically .*; use SHMEM_SIGNAL_SET'
}

for lanes in 1 5; do
	check "put, get, signal and wait with $lanes CPU threads for a block" \
		succeeds oshrun -n 3 "$LANES" protocols "$lanes"
done
check "a registered range translates as shmem_ptr does" succeeds oshrun -n 3 "$LANES" ranges
check "a kernel's put to another host is refused" refuses far 'put: PE 1 is on another host'
check "a kernel's misuse names the call and the value, once" misuse
finish
