#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Jobs that export their heaps to the test importer, and the unloading of both modules.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
export SHMEMDEV_BACKEND=device
JOB=$BUILD/selftests/dmabuf/job
IMPORTER=shmemdev_test_importer

load_importer() {
	busybox insmod "${MODULE%/*}/$IMPORTER.ko"
}

past_the_limit() {
	succeeds as-user alice "$JOB" refused $((10 << 20))
	expect_out 'quota exceeded'
	expect_err 'PE 0: shmemx_dmabuf_export: cannot export the 10485760 bytes .*raise ulimit -l'
}

pinning_off() {
	shmemtool -K shmem0 pinning off
	trap 'shmemtool -K shmem0 pinning on' EXIT
	succeeds "$JOB" refused 4096
	expect_out 'not supported'
	expect_err 'shmemx_dmabuf_export: cannot export .*pinning is turned off'
}

held_modules() {
	succeeds "$JOB" then-run "busybox rmmod shmemdev || busybox rmmod $IMPORTER || echo both held"
	expect_out 'both held'
}

# provider.sh unloads shmemdev and loads it again.
unloading() {
	"$SRC/selftests/dma/provider.sh" unload
	succeeds "$JOB" peer-reads
	busybox rmmod "$IMPORTER"
	"$SRC/selftests/dma/provider.sh" unload
}

check "the test importer loads" load_importer
check "a peer reads what an importer wrote, which outlasts the job" \
	succeeds as-user alice oshrun -n 2 "$JOB" peer-reads
check "an export past RLIMIT_MEMLOCK is refused with the remedy" past_the_limit
check "an export obeys the device's pinning setting" pinning_off
check "an import holds both modules after its job" held_modules
check "then they unload in either order" unloading
finish
