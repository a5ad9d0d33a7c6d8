#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The extensions of docs/ai.md through the device, whose engine then moves the payloads.
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
export SHMEMDEV_BACKEND=device SHMEMDEV_P2P_DISABLE=1

check "moe" succeeds oshrun -n 2 "$BUILD/examples/moe"
check "non-blocking collectives" succeeds oshrun -n 2 "$BUILD/selftests/ai/overlap" chain 3
check "messages" succeeds oshrun -n 2 "$BUILD/selftests/ai/overlap" long-then-short
finish
