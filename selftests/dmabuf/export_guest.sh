#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The kselftests that need the test importer.
busybox insmod "${MODULE%/*}/shmemdev_test_importer.ko" || exit 1
status=0
"$BUILD/selftests/dmabuf/export" || status=$?
busybox rmmod shmemdev_test_importer && exit "$status"
