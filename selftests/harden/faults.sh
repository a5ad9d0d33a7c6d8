#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# For the debugging kernel's guest: fails each allocation of each call. The arguments choose tests.
provider=$(dirname "$0")/../dma/provider.sh
"$provider" load && busybox insmod "${MODULE%/*}/shmemdev_test_importer.ko" || exit 1
status=0
"$BUILD/selftests/harden/faults" "$@" || status=$?
busybox rmmod shmemdev_test_importer && "$provider" unload && exit "$status"
