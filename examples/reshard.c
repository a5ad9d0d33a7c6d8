// SPDX-License-Identifier: MIT
/*
 * Turns a matrix that is split by rows into one that is split by columns. One strided put writes
 * each tile straight into its place, so nothing is packed or unpacked. The shards are uneven.
 *
 *	oshcc reshard.c -o reshard && oshrun -n 4 ./reshard
 */
#include <shmem.h>
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>

#define ROWS 251
#define COLUMNS 509

struct range {
	size_t first, count;
};

static shmemx_sem_t tiles;

static struct range share_of(size_t total, int pe)
{
	size_t first = total * pe / shmem_n_pes();

	return (struct range){ first, total * (pe + 1) / shmem_n_pes() - first };
}

static float element(size_t row, size_t column)
{
	return (float)(row * COLUMNS + column);
}

static void reshard(float *by_columns, const float *by_rows)
{
	int me = shmem_my_pe(), npes = shmem_n_pes();
	struct range rows = share_of(ROWS, me);

	for (int i = 0; i < npes; i++) {
		int pe = (me + i) % npes;
		struct range columns = share_of(COLUMNS, pe);

		if (columns.count)
			shmem_float_ibput(&by_columns[rows.first * columns.count],
					  &by_rows[columns.first], (ptrdiff_t)columns.count,
					  COLUMNS, columns.count, rows.count, pe);
		shmemx_sem_post(&tiles, 1, pe);
	}
	shmemx_sem_wait(&tiles, npes);
}

static void check(const float *by_columns, struct range columns)
{
	for (size_t i = 0; i < ROWS * columns.count; i++) {
		if (by_columns[i] == element(i / columns.count, columns.first + i % columns.count))
			continue;
		fprintf(stderr, "reshard: PE %d: element %zu is wrong\n", shmem_my_pe(), i);
		shmem_global_exit(1);
	}
}

int main(void)
{
	float *by_rows, *by_columns;
	struct range rows;

	shmem_init();
	rows = share_of(ROWS, shmem_my_pe());
	by_rows = calloc(rows.count + 1, COLUMNS * sizeof(float));
	by_columns = shmem_calloc(COLUMNS / shmem_n_pes() + 1, ROWS * sizeof(float));
	if (!by_rows || !by_columns)
		shmem_global_exit(1);
	for (size_t i = 0; i < rows.count * COLUMNS; i++)
		by_rows[i] = element(rows.first + i / COLUMNS, i % COLUMNS);

	reshard(by_columns, by_rows);
	check(by_columns, share_of(COLUMNS, shmem_my_pe()));
	shmem_barrier_all();
	if (shmem_my_pe() == 0)
		printf("reshard: %d by %d elements match the serial result\n", ROWS, COLUMNS);
	free(by_rows);
	shmem_free(by_columns);
	shmem_finalize();
	return 0;
}
