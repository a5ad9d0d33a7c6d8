// SPDX-License-Identifier: MIT
/*
 * Multi-head attention over a sequence that is split among the PEs. Each keeps its queries, and
 * the blocks of keys and values, in half precision, go round a ring. A PE takes a block as soon as
 * its signal arrives, and passes it on while it computes, so the next is on its way meanwhile. No
 * PE sees a whole row of scores: the softmax is a running maximum and sum, rescaled at each block.
 *
 *	oshcc attention.c -o attention -lm && oshrun -n 4 ./attention
 */
#include <math.h>
#include <shmem.h>
#include <shmemx.h>
#include <stdio.h>

#define HEADS 4
#define BLOCK 24 /* positions on each PE */
#define DEPTH 16

enum tensor {
	QUERY,
	KEY,
	VALUE
};

struct block {
	shmemx_half_t key[HEADS][BLOCK][DEPTH], value[HEADS][BLOCK][DEPTH];
};

/* A query, and its softmax over the keys so far */
struct row {
	float query[DEPTH];
	float max, sum, out[DEPTH];
};

static struct block slots[2];
static uint64_t arrived; /* the last step whose block is here */
static shmemx_sem_t free_slots; /* at our right-hand neighbour */
static struct row rows[HEADS][BLOCK];

/* Multiples of 1/64, which half precision holds exactly */
static float input(enum tensor tensor, int head, int position, int i)
{
	unsigned int x = (((position * HEADS + head) * DEPTH + i) * 3U + tensor) * 2654435761U;

	return (float)((x ^ x >> 15) * 2246822519U >> 24) / 64 - 2;
}

static void load(int head, int at, int position)
{
	rows[head][at].max = -INFINITY;
	for (int i = 0; i < DEPTH; i++) {
		rows[head][at].query[i] = input(QUERY, head, position, i);
		slots[0].key[head][at][i] = shmemx_half_from_float(input(KEY, head, position, i));
		slots[0].value[head][at][i] =
			shmemx_half_from_float(input(VALUE, head, position, i));
	}
}

static void attend(struct row *row, const float *key, const float *value)
{
	float score = 0, max, rescale, weight;

	for (int i = 0; i < DEPTH; i++)
		score += row->query[i] * key[i] / sqrtf(DEPTH);
	max = fmaxf(row->max, score);
	rescale = expf(row->max - max);
	weight = expf(score - max);
	row->max = max;
	row->sum = row->sum * rescale + weight;
	for (int i = 0; i < DEPTH; i++)
		row->out[i] = row->out[i] * rescale + weight * value[i];
}

static void consume(const struct block *block)
{
	float key[DEPTH], value[DEPTH];

	for (int head = 0; head < HEADS; head++) {
		for (int from = 0; from < BLOCK; from++) {
			shmemx_half_to_floats(key, block->key[head][from], DEPTH);
			shmemx_half_to_floats(value, block->value[head][from], DEPTH);
			for (int at = 0; at < BLOCK; at++)
				attend(&rows[head][at], key, value);
		}
	}
}

static void go_round(int me, int npes)
{
	for (int step = 0; step < npes; step++) {
		const struct block *block = &slots[step % 2];

		shmem_signal_wait_until(&arrived, SHMEM_CMP_GE, step);
		if (step < npes - 1) {
			/* The other slot starts out free. */
			shmemx_sem_wait(&free_slots, step > 0);
			shmem_putmem_signal_nbi(&slots[(step + 1) % 2], block, sizeof(*block),
						&arrived, step + 1, SHMEM_SIGNAL_SET,
						(me + 1) % npes);
		}
		consume(block);
		shmem_quiet();
		shmemx_sem_post(&free_slots, 1, (me + npes - 1) % npes);
	}
}

/* The textbook formula, in double precision */
static void check(const struct row *row, int head, int position, int length)
{
	double sum = 0, out[DEPTH] = { 0 };

	for (int from = 0; from < length; from++) {
		double score = 0;

		for (int i = 0; i < DEPTH; i++)
			score += input(QUERY, head, position, i) * input(KEY, head, from, i);
		score = exp(score / sqrt(DEPTH));
		sum += score;
		for (int i = 0; i < DEPTH; i++)
			out[i] += score * input(VALUE, head, from, i);
	}
	for (int i = 0; i < DEPTH; i++) {
		if (fabs(row->out[i] / row->sum - out[i] / sum) < 1e-4)
			continue;
		fprintf(stderr, "attention: head %d is wrong at position %d\n", head, position);
		shmem_global_exit(1);
	}
}

int main(void)
{
	int me, npes;

	shmem_init();
	me = shmem_my_pe();
	npes = shmem_n_pes();
	for (int head = 0; head < HEADS; head++)
		for (int at = 0; at < BLOCK; at++)
			load(head, at, me * BLOCK + at);
	go_round(me, npes);
	for (int head = 0; head < HEADS; head++)
		for (int at = 0; at < BLOCK; at++)
			check(&rows[head][at], head, me * BLOCK + at, npes * BLOCK);
	shmem_barrier_all();
	if (me == 0)
		printf("attention: %d positions match the serial result\n", npes * BLOCK);
	shmem_finalize();
	return 0;
}
