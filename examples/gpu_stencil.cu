// SPDX-License-Identifier: MIT
/*
 * An NVSHMEM program: heat spreads around a ring of cells, of which each PE has a stretch. One
 * kernel runs all steps, and sends the stretch's edges to the neighbours as it goes.
 * docs/gpu.md shows how to build it.
 */
#include <nvshmem.h>
#include <nvshmemx.h>
#include <stdio.h>
#include <vector>

static const int CELLS = 256, STEPS = 100;

/* Steps use the two rows in turn. Each row has a neighbour's cell at either end. */
struct stretch {
	long rows[2][CELLS + 2];
	uint64_t from_left, from_right;
	long heat, total;
};

static __host__ __device__ long at_first(int cell)
{
	return cell % 97 * 1000;
}

static __host__ __device__ long spread(long left, long middle, long right)
{
	return (left + 2 * middle + right) / 4;
}

static __global__ void simulate(stretch *s)
{
	int me = nvshmem_my_pe(), npes = nvshmem_n_pes(), i = threadIdx.x + 1;
	int left = (me + npes - 1) % npes, right = (me + 1) % npes;

	s->rows[0][i] = at_first(me * CELLS + i - 1);
	for (int step = 1; step <= STEPS; step++) {
		long *row = s->rows[(step - 1) % 2];

		nvshmemx_long_put_signal_block(&row[0], &row[CELLS], 1, &s->from_left, step,
					       NVSHMEM_SIGNAL_SET, right);
		nvshmemx_long_put_signal_block(&row[CELLS + 1], &row[1], 1, &s->from_right, step,
					       NVSHMEM_SIGNAL_SET, left);
		if (i == 1 || i == CELLS)
			nvshmem_signal_wait_until(i == 1 ? &s->from_left : &s->from_right,
						  NVSHMEM_CMP_GE, step);
		s->rows[step % 2][i] = spread(row[i - 1], row[i], row[i + 1]);
	}
	nvshmem_long_atomic_add(&s->heat, s->rows[STEPS % 2][i], me);
	nvshmemx_long_sum_reduce_block(NVSHMEM_TEAM_WORLD, &s->total, &s->heat, 1);
}

static long on_one_cpu(int cells)
{
	std::vector<long> row(cells), next(cells);
	long total = 0;

	for (int i = 0; i < cells; i++)
		row[i] = at_first(i);
	for (int step = 0; step < STEPS; step++, row.swap(next))
		for (int i = 0; i < cells; i++)
			next[i] =
				spread(row[(i + cells - 1) % cells], row[i], row[(i + 1) % cells]);
	for (long heat : row)
		total += heat;
	return total;
}

int main()
{
	int gpus = 1;

	nvshmem_init();
	cudaGetDeviceCount(&gpus);
	cudaSetDevice(nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE) % gpus);
	stretch *s = static_cast<stretch *>(nvshmem_calloc(1, sizeof(stretch)));
	void *arguments[] = { &s };

	nvshmemx_collective_launch(reinterpret_cast<const void *>(simulate), 1, CELLS, arguments, 0,
				   0);
	long total = nvshmemx_long_g_on_stream(&s->total, nvshmem_my_pe(), 0);
	bool right = total == on_one_cpu(nvshmem_n_pes() * CELLS);

	if (nvshmem_my_pe() == 0)
		printf("The heat is %ld, which %s one PE's.\n", total,
		       right ? "matches" : "is not");
	nvshmem_finalize();
	return !right;
}
