#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The conformance programs through the device. PES lists the job sizes.
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=selftests/conformance/programs.sh
. "$SRC/selftests/conformance/programs.sh"

export SHMEMDEV_BACKEND=device
read -ra sizes <<<"${PES:-2}"
check_programs "${sizes[@]}"
finish
