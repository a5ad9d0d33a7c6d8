#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# In the arm64 guest: the arithmetic that the compiler turns into NEON, against scalar models.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../../tap.sh"
export SHMEMDEV_BACKEND=device SEED=${SEED:-$RANDOM}
echo "# SEED=$SEED"

# on PES PROGRAM ARGUMENT...
on() {
	succeeds oshrun -n "$1" "$BUILD/selftests/ai/$2" "${@:3}"
}

check "half: every value and every tie converts as in the model" on 1 numbers conversions half
check "bfloat16: the same" on 1 numbers conversions bfloat16
check "the kernels for two 16-bit terms give the model's bits" on 1 two_terms values 3
check "those kernels take any length and alignment" on 1 two_terms shapes 1000
check "16-bit puts and gets" on 2 numbers rma
check "atomic addition loses nothing" on 2 numbers atomic-add
check "rows accumulate at any width and alignment" on 2 numbers accumulate 100
check "rows and single additions are atomic against each other" on 2 numbers contend
check "reduce-scatter and reduce to a root, on the standard's types" on 2 reductions standard
# With two terms, rounding at each step would pass too.
check "floating reductions round once, with NaNs" on 3 reductions floating 1
check "type and op constants name the typed routines" on 2 reductions constants
finish
