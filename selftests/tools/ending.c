// SPDX-License-Identifier: MIT
/* The ways in which a job can end. Usage: ending SCENARIO [NUMBER]. The last PE is the odd one. */
#include <shmem.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int me, last, number;
static long flag;

static void join(void)
{
	shmem_init();
	me = shmem_my_pe();
	last = shmem_n_pes() - 1;
}

static int leave(void)
{
	shmem_barrier_all();
	shmem_finalize();
	return 0;
}

static _Noreturn void compute(void)
{
	for (;;)
		__asm__ volatile("");
}

static int clean(void)
{
	join();
	return leave();
}

static int returns(void)
{
	join();
	return me == last ? number : leave();
}

static int quits(void)
{
	join();
	if (me == last)
		_exit(number);
	shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
	return leave();
}

static int is_killed(void)
{
	join();
	if (me == last)
		raise(number);
	return leave();
}

static int fails_while_others_compute(void)
{
	join();
	if (me != last)
		compute();
	return number;
}

static int nobody_finalizes(void)
{
	join();
	shmem_barrier_all();
	return 0;
}

static int fails_after_finalize(void)
{
	join();
	shmem_finalize();
	if (me == last)
		return number;
	sleep(1);
	printf("PE %d finished\n", me);
	return 0;
}

/* Every line is still in stdio's buffer, and the PEs wait, compute or sleep. */
static int global_exit(void)
{
	join();
	printf("last words of PE %d\n", me);
	shmem_barrier_all();
	if (me == last)
		shmem_global_exit(number);
	if (me % 3 == 1)
		compute();
	while (me % 3 == 2)
		pause();
	return leave();
}

/* The last PE is long gone from main when PE 0 reads its memory. */
static int old_style(void)
{
	start_pes(0);
	flag = 7 + _my_pe();
	shmem_barrier_all();
	if (_my_pe() == 0) {
		sleep(1);
		printf("read %ld\n", shmem_long_g(&flag, _num_pes() - 1));
	}
	return 0;
}

static int hangs(void)
{
	join();
	if (!shmem_malloc(4 << 20))
		return 1;
	printf("pid %d\n", getpid());
	fflush(stdout);
	if (me == last)
		compute();
	return leave();
}

static const struct {
	const char *name;
	int (*run)(void);
} scenarios[] = {
	{ "clean", clean },
	{ "returns", returns },
	{ "quits", quits },
	{ "is-killed", is_killed },
	{ "fails-while-others-compute", fails_while_others_compute },
	{ "nobody-finalizes", nobody_finalizes },
	{ "fails-after-finalize", fails_after_finalize },
	{ "global-exit", global_exit },
	{ "old-style", old_style },
	{ "hangs", hangs },
};

int main(int argc, char **argv)
{
	number = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
	for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(*scenarios); i++)
		if (!strcmp(argv[1], scenarios[i].name))
			return scenarios[i].run();
	fprintf(stderr, "ending: no such scenario\n");
	return 99;
}
