# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034,SC2153 # the suites use these, and tap.sh sets BUILD
# Sourced after tap.sh. The programs use the test driver and emulated kernels, or with REAL_GPU set
# the machine's driver and kernels that nvcc has built.

GPU=$BUILD/selftests/gpu
SPACE=$GPU/space
export SEED=${SEED:-$RANDOM}
echo "# SEED=$SEED"
if [[ ${REAL_GPU:-} ]]; then
	BUILT=$GPU/real
	PATH=$BUILT:$PATH
	KERNELS=("$BUILT/kernels")
	NAME='GPU [0-9] \(NVIDIA[^)]*\)'
else
	BUILT=$GPU/emulated
	KERNELS=(env TEST_LOADS=1 "$BUILT/kernels")
	NAME='GPU [0-9] \(Test GPU\)'
	export LD_LIBRARY_PATH=$GPU/driver
fi

# given NAME=VALUE... COMMAND...
given() {
	while [[ $1 == *=* ]]; do
		[[ $1 != TEST_* || ! ${REAL_GPU:-} ]] || skip "only the test driver has $1"
		local -x "$1"
		shift
	done
	"$@"
}

# space PES CASE..., kernels PES CASE...
space() {
	succeeds oshrun -n "$1" "$SPACE" "${@:2}"
}

kernels() {
	LIMIT=200 succeeds oshrun -n "$1" --bind-to none "${KERNELS[@]}" "${@:2}"
}

# ends_with PATTERN COMMAND...: status 1, and that one line
ends_with() {
	run "${@:2}"
	expect_status 1
	expect_err "^shmemdev: (PE [0-9]+: (a space: PE [0-9]+: )?)?$1"
	expect_equal "$(wc -l <"$TMP/err")" 1
}
