#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The NumPy example, where PYTHON (or python3) has a shmem4py built as docs/python.md says.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
PYTHON=${PYTHON:-python3}

# With 3 PEs the rod has 24 cells between its ends, and so a slope of 1/25.
example() {
	export LD_LIBRARY_PATH=$BUILD/lib
	"$PYTHON" -c 'import shmem4py' || skip "$PYTHON has no shmem4py; see docs/python.md"
	succeeds oshrun -n 3 "$PYTHON" "$SRC/examples/jacobi.py"
	expect_equal "$(sort "$TMP/out" | xargs)" \
		'PE 0: from 0.040 to 0.320 PE 1: from 0.360 to 0.640 PE 2: from 0.680 to 0.960'
}

check "the NumPy example finds the straight line" example
finish
