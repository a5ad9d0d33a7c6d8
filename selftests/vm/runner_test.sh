#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# What the guest runner refuses before it boots. runner_full.sh has the rest.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

refuses() {
	fails_with "$1" "$SRC/selftests/vm/run.sh" "${@:2}"
	expect_status 125
}

check "no command" refuses 'no command' --timeout 5
check "an unknown option" refuses 'unknown option --fast' --fast -- true
check "an option with no value" refuses 'kernel needs a value' --kernel
check "a timeout that is no number" refuses 'timeout soon is not' --timeout soon -- true
check "a kernel that is not there" refuses 'no kernel 2.6 here|x86-64' --kernel 2.6 -- true
finish
