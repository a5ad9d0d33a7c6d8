// SPDX-License-Identifier: MIT
/* Collectives on memory that is not symmetric, against a model or the symmetric call's bits. */
#include <errno.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common.h"

#define GUARD 64

/* What the members' buffers are in */
enum memory {
	MALLOC,
	SHARED,
	EITHER, /* each takes its own choice of those two, for each buffer */
	HEAP,
};

static unsigned char *pools[HEAP + 1][2];
static unsigned char *to, *from;
static uint64_t own_dice, salt;
static shmemx_request_t request;
static size_t counts[MOST_PES], offsets[MOST_PES], received[MOST_PES];
static int root;

/* Each member takes its own choice of form. */
#define RUN(blocking, later, ...)                                           \
	(test_random(&own_dice) % 2	    ? blocking(team, __VA_ARGS__) : \
	 later(team, __VA_ARGS__, &request) ?:                              \
					      shmemx_request_wait(&request))
#define RUN_STANDARD(name, ...) CHECK(!RUN(shmem_##name, shmemx_##name##_nbi, __VA_ARGS__))
#define RUN_OURS(name, ...) CHECK(!RUN(shmemx_##name, shmemx_##name##_nbi, __VA_ARGS__))

/* From this many on, the kernel refuses the last PE's copies from other processes. */
static long pulls, most_pulls = -1;

ssize_t process_vm_readv(pid_t pid, const struct iovec *local, unsigned long count,
			 const struct iovec *remote, unsigned long remote_count,
			 unsigned long flags)
{
	if (pulls++ == most_pulls && shmem_my_pe() == shmem_n_pes() - 1) {
		errno = EPERM;
		return -1;
	}
	return syscall(SYS_process_vm_readv, pid, local, count, remote, remote_count, flags);
}

/* From nothing to several rounds of the stage, and often at the edge of one */
static size_t roll_bytes(void)
{
	static const size_t most[] = { 1, 30, 900, 9000, 70000, 400000 };
	size_t bytes = roll(4) ? roll(most[roll(COUNT_OF(most))]) : (1024 << roll(9)) + roll(3) - 1;

	return bytes % (ROOM / (size_t)npes - 4 * GUARD);
}

static unsigned char *place(enum memory memory, int which)
{
	if (memory == EITHER)
		memory = test_random(&own_dice) % 2 ? MALLOC : SHARED;
	return pools[memory][which] + GUARD + test_random(&own_dice) % 4 * 16;
}

/* Fills our source, and poisons our dest and what is around it. */
static void prepare(enum memory memory, size_t source_bytes, size_t dest_bytes)
{
	to = place(memory, 0);
	from = place(memory, 1);
	memset(to - GUARD, POISON, dest_bytes + 2 * GUARD);
	fill(from, salt, me, source_bytes);
}

static void check_guards(size_t dest_bytes)
{
	CHECK(untouched(to - GUARD, GUARD) && untouched(to + dest_bytes, GUARD));
}

static void check_blocks(size_t bytes, size_t first)
{
	for (int pe = 0; pe < npes; pe++)
		CHECK(holds(to + bytes * (size_t)pe, salt, pe, first, bytes));
	check_guards(bytes * (size_t)npes);
}

static void broadcast(enum memory memory)
{
	size_t bytes = roll_bytes();

	prepare(memory, bytes, bytes);
	from = roll(2) ? memcpy(to, from, bytes) : me == root ? from : NULL;
	RUN_STANDARD(broadcastmem, to, from, bytes, root);
	CHECK(holds(to, salt, root, 0, bytes));
	check_guards(bytes);
}

static void fcollect(enum memory memory)
{
	size_t bytes = roll_bytes();

	prepare(memory, bytes, bytes * (size_t)npes);
	from = roll(2) ? memcpy(to + bytes * (size_t)me, from, bytes) : from;
	RUN_STANDARD(fcollectmem, to, from, bytes);
	check_blocks(bytes, 0);
}

static void gather(enum memory memory)
{
	size_t bytes = roll_bytes();

	prepare(memory, bytes, bytes * (size_t)npes);
	RUN_OURS(gathermem, me == root ? to : NULL, from, bytes, root);
	if (me == root)
		check_blocks(bytes, 0);
}

static void scatter(enum memory memory)
{
	size_t bytes = roll_bytes();

	prepare(memory, bytes * (size_t)npes, bytes);
	RUN_OURS(scattermem, to, me == root ? from : NULL, bytes, root);
	CHECK(holds(to, salt, root, bytes * (size_t)me, bytes));
	check_guards(bytes);
}

static void alltoall(enum memory memory)
{
	size_t bytes = roll_bytes();

	prepare(memory, bytes * (size_t)npes, bytes * (size_t)npes);
	RUN_STANDARD(alltoallmem, to, from, bytes);
	check_blocks(bytes, bytes * (size_t)me);
}

static void alltoalls(enum memory memory)
{
	size_t count = roll_bytes() / 12, all = count * (size_t)npes;
	size_t apart = 1 + roll(3), source_apart = 1 + roll(3);

	prepare(memory, 4 * all * source_apart, 4 * all * apart);
	RUN_STANDARD(int32_alltoalls, (void *)to, (void *)from, (ptrdiff_t)apart,
		     (ptrdiff_t)source_apart, count);
	for (size_t i = 0; i < all; i++) {
		CHECK(holds(to + 4 * i * apart, salt, (int)(i / count),
			    4 * (count * (size_t)me + i % count) * source_apart, 4));
		CHECK(untouched(to + 4 * i * apart + 4, 4 * (apart - 1)));
	}
}

/* Returns their sum. */
static size_t roll_counts(size_t unit)
{
	size_t total = 0;

	for (int pe = 0; pe < npes; pe++) {
		counts[pe] = roll_bytes() / unit;
		offsets[pe] = total;
		total += counts[pe];
	}
	return total;
}

static void concatenate(enum memory memory)
{
	size_t total = roll_counts(1), how = memory == HEAP ? 1 + roll(2) : roll(3);

	prepare(memory, counts[me], total);
	for (int pe = 0; how == 2 && pe < npes; pe++)
		offsets[pe] = total - offsets[pe] - counts[pe];
	if (how && roll(2))
		from = memcpy(to + offsets[me], from, counts[me]);
	if (how)
		RUN_OURS(allgathervmem, to, from, how == 2 ? offsets : NULL, counts);
	else
		RUN_STANDARD(collectmem, to, from, counts[me]);
	for (int pe = 0; pe < npes; pe++)
		CHECK(holds(to + offsets[pe], salt, pe, 0, counts[pe]));
	check_guards(total);
}

/* Sometimes the root's dest is one byte short. */
static void alltoallv(enum memory memory)
{
	size_t sent[MOST_PES][MOST_PES], starts[MOST_PES][MOST_PES], total = 0, for_root = 0,
								     at = 0;
	bool overflows;

	for (int pe = 0; pe < npes; pe++) {
		roll_counts(1);
		memcpy(sent[pe], counts, sizeof(counts));
		memcpy(starts[pe], offsets, sizeof(offsets));
		total += counts[me];
		for_root += counts[root];
	}
	overflows = for_root && !roll(8);
	prepare(memory, starts[me][npes - 1] + sent[me][npes - 1], total);
	CHECK(RUN(shmemx_alltoallvmem, shmemx_alltoallvmem_nbi, to,
		  total - (overflows && me == root), received, from, starts[me],
		  sent[me]) == (overflows ? SHMEMX_ERR_OVERFLOW : 0));
	for (int pe = 0; pe < npes; at += received[pe++])
		CHECK(received[pe] == sent[pe][me] &&
		      (overflows && me == root ?
			       untouched(to + at, received[pe]) :
			       holds(to + at, salt, pe, starts[pe][me], received[pe])));
	check_guards(total);
}

/* Numbers whose sums round, and so show the order of folding */
static void fill_numbers(shmemx_type_t type, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		float number = (float)(datum(salt, me, i) % 20001) / 3001 - 3;

		if (type == SHMEMX_TYPE_BFLOAT16)
			((shmemx_bfloat16_t *)source)[i] = shmemx_bfloat16_from_float(number);
		else if (type == SHMEMX_TYPE_FLOAT)
			((float *)source)[i] = number;
		else if (type == SHMEMX_TYPE_DOUBLE)
			((double *)source)[i] = number / 7.0;
		else
			source[i] = (unsigned char)datum(salt, me, i);
	}
}

static void reduction(enum memory memory)
{
	static const shmemx_type_t types[] = { SHMEMX_TYPE_INT8, SHMEMX_TYPE_BFLOAT16,
					       SHMEMX_TYPE_FLOAT, SHMEMX_TYPE_DOUBLE };
	size_t which = roll(4), size = 1 << which, kind = memory == HEAP ? 0 : roll(8);
	shmemx_op_t op =
		kind == 3 || kind == 4 ? SHMEMX_OP_SUM : SHMEMX_OP_SUM + roll(which ? 5 : 4);
	size_t total = roll_counts(size), count = kind == 1 ? *counts : total, first = 0;
	shmemx_type_t type = types[which];

	total = kind == 1 ? count * (size_t)npes : total;
	if (kind < 2) {
		first = kind ? count * (size_t)me : offsets[me];
		count = kind ? count : counts[me];
	}
	fill_numbers(type, total);
	CHECK(!(kind == 3 ? shmemx_inscan :
		kind == 4 ? shmemx_exscan :
			    shmemx_reduce)(team, dest, source, total, type, op));
	prepare(memory, 0, total * size);
	from = memcpy(test_random(&own_dice) % 2 ? from : to, source, total * size);
	to += first * size;
	if (kind == 0)
		RUN_OURS(reducescatterv, to, from, counts, type, op);
	else if (kind == 1)
		RUN_OURS(reducescatter, to, from, count, type, op);
	else if (kind == 2)
		RUN_OURS(reduce_root, me == root ? to : NULL, from, count, type, op, root);
	else if (kind == 3)
		RUN_OURS(inscan, to, from, count, type, op);
	else if (kind == 4)
		RUN_OURS(exscan, to, from, count, type, op);
	else
		RUN_OURS(reduce, to, from, count, type, op);
	CHECK((kind == 2 && me != root) || !memcmp(to, dest + first * size, count * size));
	to -= first * size;
	check_guards(total * size);
}

static void one_round(size_t number)
{
	static void (*const calls[])(enum memory) = { concatenate, reduction, broadcast, fcollect,
						      gather,	   scatter,   alltoall,	 alltoalls,
						      alltoallv,   reduction, reduction };
	size_t call = number % COUNT_OF(calls);

	/* Teams of different sizes roll different numbers of dice. */
	salt = dice = datum(test_seed(), 0, number);
	root = (int)roll((size_t)npes);
	calls[call]((enum memory)roll(call < 2 ? HEAP + 1 : HEAP));
}

static void mixed(const char *rounds)
{
	own_dice = test_seed() + (uint64_t)me;
	for (int which = 0; which < 2; which++) {
		pools[MALLOC][which] = malloc(ROOM);
		pools[SHARED][which] = shmemx_shared_malloc(WORLD, ROOM);
		pools[HEAP][which] = shmem_malloc(ROOM);
	}
	on_teams(one_round, strtoul(rounds, NULL, 0));
	for (int which = 0; which < 2; which++) {
		free(pools[MALLOC][which]);
		shmemx_shared_free(pools[SHARED][which]);
		shmem_free(pools[HEAP][which]);
	}
}

/* The collective that is refused starts again, and the rest go through the stage. */
static void refused(const char *rounds)
{
	static struct iovec word = { .iov_len = 1 };
	static int pid;
	struct iovec theirs;

	pid = getpid();
	word.iov_base = &salt;
	most_pulls = (long)(test_seed() % 3);
	mixed(rounds);
	shmem_getmem(&theirs, &word, sizeof(word), 0);
	/* Some kernels refuse all. */
	if (shmem_my_pe() == shmem_n_pes() - 1 &&
	    syscall(SYS_process_vm_readv, shmem_int_g(&pid, 0), &word, 1, &theirs, 1, 0) == 1)
		CHECK(pulls == most_pulls + 1);
}

/* The counts are the result of a collective that is still open, as PE 0 comes late. */
static void counts_come_later(const char *unused)
{
	size_t count = 30000 + (size_t)shmem_my_pe(), size = (size_t)shmem_n_pes(), total = 0;
	size_t *table = shmem_calloc(2 * size, sizeof(*table));
	int *ones = calloc(2 * size * count, sizeof(int)), *all = ones + size * (count + size);
	shmemx_request_t first, second;

	(void)unused;
	for (int *one = ones; one < all; one++)
		*one = 1;
	usleep(shmem_my_pe() ? 0 : 50000);
	CHECK(!shmemx_size_fcollect_nbi(WORLD, table, &count, 1, &first));
	CHECK(!shmemx_int_sum_reducescatterv_nbi(WORLD, all, ones, table, &second));
	CHECK(!shmemx_request_wait(&second) && all[count - 1] == (int)size);
	usleep(shmem_my_pe() ? 0 : 50000);
	CHECK(!shmemx_size_fcollect_nbi(WORLD, table + size, &count, 1, &first));
	CHECK(!shmemx_int_allgatherv_nbi(WORLD, ones, all, NULL, table + size, &second));
	CHECK(!shmemx_request_wait(&second));
	for (size_t pe = 0; pe < size; pe++)
		total += table[pe];
	CHECK(ones[0] == (int)size && ones[total - 1] == (int)size && ones[total] == 1);
	free(ones);
}

static size_t shared_kib(void)
{
	FILE *status = fopen("/proc/self/status", "r");
	size_t kib = 0;
	char line[256];

	while (fgets(line, sizeof(line), status) && sscanf(line, "RssShmem: %zu", &kib) != 1)
		continue;
	fclose(status);
	return kib;
}

/* A long vector takes little shared memory, and teams that come and go give theirs back. */
static void bounded(const char *unused)
{
	size_t count = 64 * MIB / sizeof(int), before = shared_kib();
	int *vector = calloc(count, sizeof(int));

	(void)unused;
	vector[count - 1] = 1;
	CHECK(!shmem_int_sum_reduce(WORLD, vector, vector, count) && vector[count - 1] == npes);
	for (int i = 0; i < 40; i++) {
		shmem_team_t part;

		CHECK(!shmemx_team_split_color(WORLD, 0, 0, &part));
		CHECK(!shmem_int_max_reduce(part, vector, vector, MIB / 4));
		shmem_team_destroy(part);
	}
	CHECK(shared_kib() - before < 1024 * (size_t)npes);
	free(vector);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "mixed", mixed },
						  { "refused", refused },
						  { "counts-come-later", counts_come_later },
						  { "bounded", bounded },
						  { 0 } };

	return run_in_job(cases, argc, argv);
}
