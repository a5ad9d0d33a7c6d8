// SPDX-License-Identifier: MIT
/*
 * Sparse updates of an embedding table whose rows are dealt out to the PEs. Each PE adds its
 * batch's gradients straight to their owners' rows, which take no part. A few rows are in every
 * batch, so the additions must be atomic.
 *
 *	oshcc embedding.c -o embedding && oshrun -n 4 ./embedding
 */
#include <shmem.h>
#include <shmemx.h>
#include <stdio.h>

#define SHARD_ROWS 1000
#define WIDTH 48
#define BATCH 128
#define STEPS 20

static int me, npes;
static float shard[SHARD_ROWS][WIDTH]; /* row r of the table is row r / npes of PE r % npes */
static double total_loss; /* on PE 0 */

static unsigned int noise(unsigned int x)
{
	x = (x + 1) * 2654435761U;
	return (x ^ x >> 15) * 2246822519U >> 8;
}

/* Skewed towards the first rows, as words are */
static int row_of(int sample)
{
	return (int)(noise(sample) % (SHARD_ROWS * npes) >> noise(~sample) % 10);
}

/* Multiples of 1/16, whose sums are exact in any order. Real gradients' last bits would vary. */
static float gradient(int sample, int i)
{
	return (float)(noise(sample * WIDTH + i) % 33) / 16 - 1;
}

static double loss_of(int sample)
{
	return gradient(sample, 0) * gradient(sample, 0);
}

static void update_shard(int first_sample, int owner)
{
	float rows[BATCH][WIDTH];
	size_t indices[BATCH], count = 0;

	for (int sample = first_sample; sample < first_sample + BATCH; sample++) {
		if (row_of(sample) % npes != owner)
			continue;
		for (int i = 0; i < WIDTH; i++)
			rows[count][i] = gradient(sample, i);
		indices[count++] = row_of(sample) / npes;
	}
	shmemx_float_accumulate_rows(*shard, SHARD_ROWS, *rows, indices, count, WIDTH, owner);
}

static void train(int first_sample)
{
	double loss = 0;

	for (int i = 0; i < npes; i++)
		update_shard(first_sample, (me + i) % npes);
	for (int sample = first_sample; sample < first_sample + BATCH; sample++)
		loss += loss_of(sample);
	shmemx_double_atomic_add(&total_loss, loss, 0);
}

static int matches_serial_result(void)
{
	static float expected[SHARD_ROWS][WIDTH];
	double loss = 0;

	for (int sample = 0; sample < STEPS * npes * BATCH; sample++) {
		loss += loss_of(sample);
		for (int i = 0; row_of(sample) % npes == me && i < WIDTH; i++)
			expected[row_of(sample) / npes][i] += gradient(sample, i);
	}
	for (int row = 0; row < SHARD_ROWS; row++)
		for (int i = 0; i < WIDTH; i++)
			if (shard[row][i] != expected[row][i])
				return 0;
	return me != 0 || total_loss == loss;
}

int main(void)
{
	shmem_init();
	me = shmem_my_pe();
	npes = shmem_n_pes();
	for (int step = 0; step < STEPS; step++)
		train((step * npes + me) * BATCH);
	shmem_barrier_all();
	if (!matches_serial_result()) {
		fprintf(stderr, "embedding: PE %d: the shard or the loss is wrong\n", me);
		shmem_global_exit(1);
	}
	shmem_barrier_all();
	if (me == 0)
		printf("embedding: %d updates match the serial result\n", STEPS * npes * BATCH);
	shmem_finalize();
	return 0;
}
