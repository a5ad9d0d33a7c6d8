#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The conformance programs with oshrun --batch.
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=selftests/conformance/programs.sh
. "$SRC/selftests/conformance/programs.sh"

for pes in 1 2 3 8; do
	check_mode --batch "$pes"
done
finish
