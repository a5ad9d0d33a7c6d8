/* SPDX-License-Identifier: MIT */
/*
 * Five small applications, in the plain forms that people write, for any number of PEs. A figure
 * is the time of one whole run. Every input is a function of a PE and a position, so each PE can
 * work out its own part of the answer with no communication, and compare.
 */
#ifndef SHMEMPERF_APPLICATIONS_H
#define SHMEMPERF_APPLICATIONS_H

#include "harness.h"

#define MOST_PES (16 * KI) /* so that every key is an int */
#define TABLE (4 * MI) /* words on each PE: more than its caches hold */
#define ACCESSES MI /* by each PE */
#define VERTICES (256 * KI) /* of all PEs together */
#define DEGREE 8
#define KEYS MI /* on each PE */
#define KEY_RANGE (64 * KI) /* of each PE's bucket */
#define ROWS 64 /* of each PE's strip */
#define COLUMNS 512
#define STEPS ROWS /* even, and so few that only the two neighbouring strips matter */

/* An application's symmetric data lies in the arena, and its private data in local. */
union symmetric_data {
	long table[TABLE];
	struct {
		long depth
			[VERTICES]; /* Open MPI 4.1 overruns its stack in a compare_swap of an int */
		int queue[VERTICES];
		_Alignas(128) long tail;
		_Alignas(128) long mine, total, work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];
	} graph;
	struct {
		int keys[2 * KEYS];
		_Alignas(128) long filled;
	} bucket;
	struct {
		uint32_t cells[2][ROWS + 2]
			      [COLUMNS]; /* the first and last rows are the neighbours' */
		_Alignas(128) long from_above;
		_Alignas(128) long from_below;
	} strip;
};

struct access {
	int pe, index;
};

union own_data {
	struct {
		struct access accesses[ACCESSES];
		long values[ACCESSES];
	} table;
	struct {
		int depth[VERTICES], queue[VERTICES];
	} graph;
	struct {
		int keys[KEYS], grouped[KEYS], counts[KEY_RANGE];
		long ends[MOST_PES + 1];
	} bucket;
	struct {
		uint32_t first[ROWS][COLUMNS], three[2][3 * ROWS + 2][COLUMNS];
	} strip;
};

static union symmetric_data *ours;
static union own_data *own;

/* The same well-spread number for the same two, on every PE */
static uint32_t input(long who, long position)
{
	uint64_t bits = ((uint64_t)who << 32) + (uint64_t)position + 1;

	for (int round = 0; round < 3; round++)
		bits = (bits ^ bits >> 29) * 6364136223846793005U;
	return (uint32_t)(bits >> 33);
}

static struct access access_of(int pe, long i)
{
	return (struct access){ (int)(input(pe, 2 * i) % npes),
				(int)(input(pe, 2 * i + 1) % TABLE) };
}

static void time_runs(void (*op)(long first, long end))
{
	print(measure(op, ALL) * 1e3, "ms");
}

static void op_histogram(long first, long end)
{
	for (long run = first; run < end; run++) {
		for (const struct access *at = own->table.accesses;
		     at < own->table.accesses + ACCESSES; at++)
			shmem_long_atomic_add(&ours->table[at->index], 1, at->pe);
		shmem_barrier_all();
	}
}

static void histogram(void)
{
	for (long i = 0; i < ACCESSES; i++)
		own->table.accesses[i] = access_of(me, i);
	memset(ours->table, 0, sizeof(ours->table));
	time_runs(op_histogram);
	for (int pe = 0; pe < npes; pe++)
		for (long i = 0; i < ACCESSES; i++)
			if (access_of(pe, i).pe == me)
				ours->table[access_of(pe, i).index] -= done;
	for (long i = 0; i < TABLE; i++)
		CHECK(ours->table[i] == 0);
}

static void op_index_gather(long first, long end)
{
	const struct access *accesses = own->table.accesses;

	for (long run = first; run < end; run++) {
		for (long i = 0; i < ACCESSES; i++)
			shmem_long_get_nbi(&own->table.values[i], &ours->table[accesses[i].index],
					   1, accesses[i].pe);
		shmem_barrier_all();
	}
}

static void index_gather(void)
{
	for (long i = 0; i < ACCESSES; i++) {
		own->table.accesses[i] = access_of(me, i);
		own->table.values[i] = -1;
	}
	for (long i = 0; i < TABLE; i++)
		ours->table[i] = me * TABLE + i;
	time_runs(op_index_gather);
	for (long i = 0; i < ACCESSES; i++)
		CHECK(own->table.values[i] == access_of(me, i).pe * TABLE + access_of(me, i).index);
}

/* Vertex v belongs to PE v % npes, at the index v / npes. */
static int neighbour(int vertex, int edge)
{
	return (int)(input(vertex, edge) % VERTICES);
}

/* Whoever gives a vertex its depth also puts it in its owner's queue. */
static void discover(int vertex, int depth)
{
	int owner = vertex % npes;

	if (shmem_long_atomic_compare_swap(&ours->graph.depth[vertex / npes], -1, depth, owner) < 0)
		shmem_int_p(
			&ours->graph.queue[shmem_long_atomic_fetch_inc(&ours->graph.tail, owner)],
			vertex, owner);
}

static void search(void)
{
	long head = 0, tail;

	memset(ours->graph.depth, -1, (VERTICES + npes - 1) / npes * sizeof(long));
	ours->graph.tail = 0;
	shmem_barrier_all();
	if (me == 0)
		discover(0, 0);
	for (int depth = 1;; depth++) {
		shmem_barrier_all();
		/* No PE passes the sum, and adds to a queue, before all have read their tails. */
		tail = ours->graph.tail;
		ours->graph.mine = tail - head;
		shmem_long_sum_to_all(&ours->graph.total, &ours->graph.mine, 1, 0, 0, npes,
				      ours->graph.work, sym->psync[0]);
		if (!ours->graph.total)
			return;
		for (; head < tail; head++)
			for (int edge = 0; edge < DEGREE; edge++)
				discover(neighbour(ours->graph.queue[head], edge), depth);
	}
}

static void op_breadth_first(long first, long end)
{
	for (long run = first; run < end; run++)
		search();
}

static void breadth_first(void)
{
	int *depth = own->graph.depth, *queue = own->graph.queue;
	long tail = 1;

	time_runs(op_breadth_first);
	memset(depth, -1, sizeof(own->graph.depth));
	depth[0] = 0;
	queue[0] = 0;
	for (long head = 0; head < tail; head++) {
		for (int edge = 0; edge < DEGREE; edge++) {
			int next = neighbour(queue[head], edge);

			if (depth[next] < 0) {
				depth[next] = depth[queue[head]] + 1;
				queue[tail++] = next;
			}
		}
	}
	CHECK(tail > VERTICES / 2);
	for (long vertex = me; vertex < VERTICES; vertex += npes)
		CHECK(ours->graph.depth[vertex / npes] == depth[vertex]);
}

static int key_of(int pe, long i)
{
	return (int)(input(pe, i) % (npes * KEY_RANGE));
}

/* Leaves the keys for each PE together, and in ends[] where they end. */
static void group_keys(void)
{
	long *ends = own->bucket.ends;

	memset(ends, 0, (npes + 1) * sizeof(*ends));
	for (long i = 0; i < KEYS; i++)
		ends[own->bucket.keys[i] / KEY_RANGE + 1]++;
	for (int pe = 0; pe < npes; pe++)
		ends[pe + 1] += ends[pe];
	for (long i = 0; i < KEYS; i++)
		own->bucket.grouped[ends[own->bucket.keys[i] / KEY_RANGE]++] = own->bucket.keys[i];
}

static void send_keys(int pe)
{
	long start = pe ? own->bucket.ends[pe - 1] : 0, count = own->bucket.ends[pe] - start;
	long at = shmem_long_atomic_fetch_add(&ours->bucket.filled, count, pe);

	CHECK(at + count <= 2 * KEYS);
	shmem_int_put(&ours->bucket.keys[at], &own->bucket.grouped[start], count, pe);
}

/* A PE's sorted keys are how often each of its range occurs. */
static void op_bucket_sort(long first, long end)
{
	for (long run = first; run < end; run++) {
		ours->bucket.filled = 0;
		group_keys();
		shmem_barrier_all();
		for (int i = 1; i <= npes; i++)
			send_keys((me + i) % npes);
		shmem_barrier_all();
		memset(own->bucket.counts, 0, sizeof(own->bucket.counts));
		for (long i = 0; i < ours->bucket.filled; i++)
			own->bucket.counts[(unsigned int)ours->bucket.keys[i] % KEY_RANGE]++;
	}
}

static void bucket_sort(void)
{
	for (long i = 0; i < KEYS; i++)
		own->bucket.keys[i] = key_of(me, i);
	time_runs(op_bucket_sort);
	for (int pe = 0; pe < npes; pe++)
		for (long i = 0; i < KEYS; i++)
			if (key_of(pe, i) / KEY_RANGE == me)
				own->bucket.counts[key_of(pe, i) % KEY_RANGE]--;
	for (long i = 0; i < KEY_RANGE; i++)
		CHECK(own->bucket.counts[i] == 0);
}

static void first_state(uint32_t (*rows)[COLUMNS], int pe)
{
	for (int row = 0; row < ROWS; row++)
		for (int column = 0; column < COLUMNS; column++)
			rows[row][column] = input(pe, row * COLUMNS + column);
}

/* Five points, in integers that wrap around: no error fades. The outer columns stay as they are. */
static void relax(uint32_t (*restrict to)[COLUMNS], uint32_t (*restrict from)[COLUMNS], int rows)
{
	for (int y = 1; y <= rows; y++) {
		to[y][0] = from[y][0];
		for (int x = 1; x < COLUMNS - 1; x++)
			to[y][x] = from[y][x] + from[y - 1][x] + from[y + 1][x] + from[y][x - 1] +
				   from[y][x + 1];
		to[y][COLUMNS - 1] = from[y][COLUMNS - 1];
	}
}

/* A neighbour can be one step ahead, and then writes to the other copy of the cells. */
static void swap_edges(uint32_t (*cells)[COLUMNS], long step)
{
	int above = (me + npes - 1) % npes, below = (me + 1) % npes;

	shmem_putmem(cells[ROWS + 1], cells[1], sizeof(*cells), above);
	shmem_putmem(cells[0], cells[ROWS], sizeof(*cells), below);
	shmem_fence();
	shmem_long_atomic_set(&ours->strip.from_below, step + 1, above);
	shmem_long_atomic_set(&ours->strip.from_above, step + 1, below);
	shmem_long_wait_until(&ours->strip.from_above, SHMEM_CMP_GT, step);
	shmem_long_wait_until(&ours->strip.from_below, SHMEM_CMP_GT, step);
}

static void op_stencil(long first, long end)
{
	for (long step = first * STEPS; step < end * STEPS; step++) {
		if (step % STEPS == 0)
			memcpy(ours->strip.cells[0][1], own->strip.first, sizeof(own->strip.first));
		swap_edges(ours->strip.cells[step % 2], step);
		relax(ours->strip.cells[(step + 1) % 2], ours->strip.cells[step % 2], ROWS);
	}
}

static void stencil(void)
{
	memset(&ours->strip, 0, sizeof(ours->strip));
	memset(&own->strip, 0, sizeof(own->strip));
	first_state(own->strip.first, me);
	time_runs(op_stencil);
	for (int i = 0; i < 3; i++)
		first_state(&own->strip.three[0][1 + i * ROWS], (me + npes - 1 + i) % npes);
	for (int step = 0; step < STEPS; step++)
		relax(own->strip.three[(step + 1) % 2], own->strip.three[step % 2], 3 * ROWS);
	CHECK(!memcmp(ours->strip.cells[0][1], own->strip.three[0][1 + ROWS],
		      sizeof(own->strip.first)));
}

static void applications(void)
{
	CHECK(npes <= MOST_PES);
	ours = (union symmetric_data *)arena;
	own = (union own_data *)local;
	if (begin("histogram", 0))
		histogram();
	if (begin("index_gather", 0))
		index_gather();
	if (begin("breadth_first", 0))
		breadth_first();
	if (begin("bucket_sort", 0))
		bucket_sort();
	if (begin("stencil", 0))
		stencil();
}

#endif
