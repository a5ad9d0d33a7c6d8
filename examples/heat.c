// SPDX-License-Identifier: MIT
/*
 * Heat spreads over a ring of plates, one on each PE, which exchange their edges at every step. Two
 * faults can be planted, for oshrun --profile to find:
 *
 *	heat [--steps N] [--slow PE] [--cell-by-cell]
 */
#include <math.h>
#include <shmemx.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ROWS 16
#define COLUMNS 4096

/* Rows 0 and ROWS + 1 are the neighbours' edges. */
typedef double plate[ROWS + 2][COLUMNS];

static bool cell_by_cell;

static void send_row(double *to, const double *row, int pe)
{
	if (!cell_by_cell)
		shmem_double_put(to, row, COLUMNS, pe);
	for (int x = 0; cell_by_cell && x < COLUMNS; x++)
		shmem_double_p(&to[x], row[x], pe);
}

static void exchange_edges(plate now)
{
	int me = shmem_my_pe(), npes = shmem_n_pes();

	shmemx_region_begin("exchange");
	send_row(now[ROWS + 1], now[1], (me + npes - 1) % npes);
	send_row(now[0], now[ROWS], (me + 1) % npes);
	shmem_barrier_all();
	shmemx_region_end();
}

static void spread(plate next, plate now)
{
	shmemx_region_begin("spread");
	for (int y = 1; y <= ROWS; y++)
		for (int x = 0; x < COLUMNS; x++)
			next[y][x] = (now[y - 1][x] + now[y + 1][x] + now[y][(x + 1) % COLUMNS] +
				      now[y][(x + COLUMNS - 1) % COLUMNS]) /
				     4;
	shmemx_region_end();
}

static double all_heat(plate now)
{
	static double ours, sum;

	ours = 0;
	for (int y = 1; y <= ROWS; y++)
		for (int x = 0; x < COLUMNS; x++)
			ours += now[y][x];
	shmem_double_sum_reduce(SHMEM_TEAM_WORLD, &sum, &ours, 1);
	return sum;
}

int main(int argc, char **argv)
{
	double before, after;
	long steps = 8000, slow = -1;
	plate *plates;

	shmem_init();
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "--cell-by-cell"))
			cell_by_cell = true;
		else if (!strcmp(argv[i], "--slow") && i + 1 < argc)
			slow = strtol(argv[++i], NULL, 10);
		else if (!strcmp(argv[i], "--steps") && i + 1 < argc)
			steps = labs(strtol(argv[++i], NULL, 10));
	}
	plates = shmem_calloc(2, sizeof(plate));
	if (!plates)
		shmem_global_exit(1);
	for (int y = 1; y <= ROWS; y++)
		for (int x = 0; x < COLUMNS; x++)
			plates[0][y][x] = 1 + (x + y + shmem_my_pe()) % 100;

	before = all_heat(plates[0]);
	for (long step = 0; step < steps; step++) {
		exchange_edges(plates[step % 2]);
		spread(plates[1 - step % 2], plates[step % 2]);
		if (shmem_my_pe() == slow)
			usleep(5000);
	}
	after = all_heat(plates[steps % 2]);
	if (shmem_my_pe() == 0)
		printf("heat before: %.1f; after %ld steps: %.1f\n", before, steps, after);
	shmem_free(plates);
	shmem_finalize();
	return fabs(after - before) > 1e-9 * before;
}
