#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The example that drives the device without the library.
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

raw_ring() {
	succeeds as-user alice "$BUILD/examples/raw_ring"
	expect_out '^copied 1048576 bytes, then set the flag$'
}

check "raw_ring copies and signals" raw_ring
finish
