#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Runs the quick samples of the README and the guide, and sees that other suites run the rest.
# shellcheck disable=SC2016,SC2317 # quoted scripts are for sed; check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=selftests/tree/samples.sh
. "$SRC/selftests/tree/samples.sh"

RING='PE 0 got [0-9]+, and the sum is [0-9]+$'

# A reader's folder and PATH: the guide's own line must bring in our tools.
PATH=${PATH#"$BUILD/bin:"}
unset MANPATH
cd "$TMP" || exit 1
ln -s "$BUILD" build
ln -s "$SRC/examples" examples
eval "$(samples_of path)"

every_sample_has_a_test() {
	local sample row
	while IFS= read -r sample; do
		[[ $(group_of "$sample") ]] || fail "no test runs: $sample"
	done < <(all_samples)
	for row in "${SAMPLE_GROUPS[@]}"; do
		samples_of "${row%%|*}" >/dev/null
		[[ $row == recursive* ]] ||
			grep -Eq "(follow|samples_of|block_of) ${row%%|*}\b" "$SRC"/selftests/*/*.sh ||
			fail "no suite runs the group ${row%%|*}"
	done
}

readme_program() {
	follow hello ''
	expect_out '^The total is 1000'
}

first_program() {
	local command
	block_of ring_source >ring.c
	block_of ring_session >session
	while read -ra command; do
		echo "\$ ${command[*]}"
		succeeds "${command[@]}" </dev/null
		cat out err
	done < <(sed -n 's/^\$ //p' session) >replayed
	diff session replayed
	[[ -x ring ]]
}

# Every PE checks its neighbour's data as soon as the wait is over.
halo() {
	block_of halo >halo.inc
	cat >halo.c <<'END'
#include <shmem.h>

int main(void)
{
	static double halo[1000], edge[1000];
	int count = 1000, wrong = 0;

	shmem_init();
	int me = shmem_my_pe(), n = shmem_n_pes(), right = (me + 1) % n;

	for (int step = 1; step <= 100; step++) {
		edge[count - 1] = step * n + me;
#include "halo.inc"
		wrong |= halo[count - 1] != step * n + (me + n - 1) % n;
		shmem_barrier_all();
	}
	shmem_finalize();
	return wrong;
}
END
	succeeds oshcc -Wall -Werror halo.c -o halo
	succeeds oshrun -n 3 ./halo
}

# They are written for a machine with two sockets and eight cores.
job_lines() {
	build_samples
	cp ring leader
	cp ring worker
	export HWLOC_SYNTHETIC='pack:2 [numa] core:4 pu:1'
	follow jobs "$RING"
	follow options "$RING" 's/--map-by$/& numa/; s,$, -n 2 ./ring,'
}

settings() {
	[[ -e $BUILD/lib/libshmemdev-ucx.so ]] || skip "the UCX plug-in is not built"
	build_samples
	UCX_TLS=tcp UCX_NET_DEVICES=lo follow settings "$RING" 's,$, oshrun -n 2 ./ring,'
}

error_lines() {
	local lines
	cat >wrong.c <<'END'
#include <shmem.h>

int main(int argc, char **argv)
{
	static long word;

	shmem_init();
	if (shmem_my_pe() == 0)
		shmem_barrier_all();
	else if (argc > 1)
		shmem_long_p(&word, 1, 2);
	return 0;
}
END
	succeeds oshcc wrong.c -o wrong
	fails_with shmemdev oshrun -n 2 ./wrong put
	mv err said
	fails_with shmemdev oshrun -n 2 ./wrong
	lines=$(block_of errors)
	expect_equal "$(grep -vxF -f said -f err <<<"$lines")" ''
}

check "every sample of the README and the guide has a test" every_sample_has_a_test
check "the README's program builds and runs" readme_program
check "the README's error lines are what the library says" error_lines
check "the guide's program does as the guide shows" first_program
check "the guide's put with a signal brings its data" halo
check "the guide's oshrun lines run" job_lines
check "the guide's settings run" settings
check "man finds the pages from the guide's PATH" follow man '^SYNOPSIS|^DESCRIPTION'
finish
