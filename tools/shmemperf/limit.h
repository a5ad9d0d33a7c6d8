/* SPDX-License-Identifier: MIT */
/*
 * The calls that shmemperf makes, with no library in the way: forked processes share one mapping,
 * and each call is an inlined store, atomic or memcpy. The collectives are special cases for two
 * PEs, so the figures show what can be reached and prove no bound.
 *
 *	cc -O3 -march=native -D_GNU_SOURCE -DLIMIT -DHUGE shmemperf.c
 *
 * -DHUGE   collapses the mapping into 2 MiB pages (Linux 6.1 or later)
 * -DNT     makes copies of 1 MiB and more with non-temporal stores (AVX2)
 * -DDEFER  queues atomic xors behind a prefetch until the next quiet, as the API allows
 *
 * The variable NPES sets the number of processes (default: 2).
 */
#ifndef SHMEMPERF_LIMIT_H
#define SHMEMPERF_LIMIT_H

#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef NT
#include <immintrin.h>
#endif

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

#define SHMEM_MAJOR_VERSION 1
#define SHMEM_MINOR_VERSION 5
#define MAX_PES 64
#define PAGE 4096L
#define SPAN (136L << 20) /* one PE's share: a control page, the static page, then the heap */
#define BASE ((void *)(1L << 44))

#define LOAD(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define STORE(p, value) __atomic_store_n(p, value, __ATOMIC_RELEASE)
#define AT(p, pe) ((__typeof__(p))((char *)(p) + share_of(pe)))

enum {
	SHMEM_SYNC_SIZE = 1,
	SHMEM_SYNC_VALUE = 0,
	SHMEM_CMP_EQ = 0,
	SHMEM_THREAD_MULTIPLE = 0,
};

struct mailbox {
	long round;
	double value[2];
};

struct limit_control {
	_Alignas(128) long arrived;
	_Alignas(128) long ticket;
	_Alignas(128) long serving;
	_Alignas(128) struct mailbox box[2];
};

static struct limit_control *ctl;
static _Alignas(PAGE) long static_page[PAGE / sizeof(long)];
static int self, procs;
static bool crowded;
static char *heap_top;

static inline long share_of(int pe)
{
	return (pe - self) * SPAN;
}

static inline void relax(void)
{
	if (crowded)
		sched_yield();
#ifdef __x86_64__
	else
		__builtin_ia32_pause();
#endif
}

static inline void copy(void *to, const void *from, size_t bytes)
{
#ifdef NT
	if (bytes >= 1 << 20) { /* shmemperf's large buffers are aligned to pages */
		for (size_t i = 0; i < bytes / 32; i++)
			_mm256_stream_si256((__m256i *)to + i,
					    _mm256_load_si256((const __m256i *)from + i));
		_mm_sfence();
		return;
	}
#endif
	if (bytes == 8)
		memcpy(to, from, 8);
	else
		memcpy(to, from, bytes);
	/* Keeps the compiler from merging one iteration's copy with the next. */
	__asm__ volatile("" ::: "memory");
}

static inline void shmem_barrier_all(void)
{
	static long goal;

	goal += procs;
	if (__atomic_add_fetch(&ctl->arrived, 1, __ATOMIC_ACQ_REL) >= goal)
		return;
	while (LOAD(&ctl->arrived) < goal)
		relax();
}

static inline void shmem_global_exit(int status)
{
	if (self)
		kill(getppid(), SIGTERM);
	exit(status);
}

static inline void require(bool condition, const char *call)
{
	if (condition)
		return;
	perror(call);
	shmem_global_exit(2);
}

/* Round-robin over the CPUs that the process may use. */
static inline void bind_self(void)
{
	cpu_set_t cpus;
	int cpu = -1;

	require(!sched_getaffinity(0, sizeof(cpus), &cpus), "sched_getaffinity");
	crowded = procs > CPU_COUNT(&cpus);
	for (int left = self % CPU_COUNT(&cpus); left >= 0; left -= !!CPU_ISSET(cpu, &cpus))
		cpu++;
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

static inline void fork_pes(void)
{
	for (int pe = 1; pe < procs && !self; pe++) {
		pid_t child = fork();

		require(child >= 0, "fork");
		if (!child) {
			self = pe;
			prctl(PR_SET_PDEATHSIG, SIGKILL);
		}
	}
}

static inline void shmem_init(void)
{
	const char *count = getenv("NPES");
	char *base, *share;

	procs = count ? (int)strtol(count, NULL, 10) : 2;
	if (procs < 2 || procs > MAX_PES) {
		fprintf(stderr, "NPES must be from 2 to %d\n", MAX_PES);
		exit(2);
	}
	base = mmap(BASE, procs * SPAN, PROT_READ | PROT_WRITE,
		    MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	require(base != MAP_FAILED, "mmap");
#ifdef HUGE
	memset(base, 0, procs * SPAN);
	require(!madvise(base, procs * SPAN, MADV_COLLAPSE), "MADV_COLLAPSE");
#endif
	ctl = (struct limit_control *)base;
	fork_pes();
	bind_self();
	share = base + self * SPAN;
	require(mremap(share + PAGE, 0, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, static_page) !=
			MAP_FAILED,
		"mremap");
	heap_top = share + 2 * PAGE;
	shmem_barrier_all();
}

static inline void shmem_finalize(void)
{
	int wstatus;

	shmem_barrier_all();
	while (wait(&wstatus) > 0)
		if (wstatus)
			exit(WIFEXITED(wstatus) ? WEXITSTATUS(wstatus) : 1);
}

static inline void *shmem_align(size_t alignment, size_t bytes)
{
	char *block = heap_top + (-(uintptr_t)heap_top & (alignment - 1));

	heap_top = block + bytes;
	shmem_barrier_all();
	return block;
}

static inline void shmem_free(void *block)
{
	shmem_barrier_all();
	heap_top = block;
}

static inline void shmem_long_p(long *p, long value, int pe)
{
	STORE(p == static_page ? (long *)((char *)ctl + pe * SPAN + PAGE) : AT(p, pe), value);
}

static inline void wait_for(const long *p, long value)
{
	while (LOAD(p) != value)
		relax();
}

#ifdef DEFER
#define DEFERRED 16

static struct {
	uint64_t *at;
	uint64_t value;
} ring[DEFERRED];
static unsigned int head, tail;

static inline void drain(unsigned int keep)
{
	for (; head - tail > keep; tail++)
		__sync_fetch_and_xor(ring[tail % DEFERRED].at, ring[tail % DEFERRED].value);
}

static inline void shmem_uint64_atomic_xor(uint64_t *p, uint64_t value, int pe)
{
	drain(DEFERRED - 1);
	__builtin_prefetch(AT(p, pe), 1);
	ring[head % DEFERRED].at = AT(p, pe);
	ring[head++ % DEFERRED].value = value;
}
#else
#define drain(keep) ((void)(keep))
#define shmem_uint64_atomic_xor(p, value, pe) __sync_fetch_and_xor(AT(p, pe), value)
#endif

static inline void shmem_quiet(void)
{
	drain(0);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}

/* A ticket lock: first come, first served, as the specification asks. */
static inline void take_ticket(void)
{
	wait_for(&ctl->serving, __sync_fetch_and_add(&ctl->ticket, 1));
}

/* The value and its flag travel in one cache line. */
static inline void sum_double(double *to, const double *from)
{
	static long round;

	ctl->box[self].value[++round & 1] = *from;
	STORE(&ctl->box[self].round, round);
	while (LOAD(&ctl->box[1 - self].round) < round)
		relax();
	*to = *from + ctl->box[1 - self].value[round & 1];
}

/* Each PE sums one half and writes it to both. */
static inline void sum_float(float *restrict to, float *restrict from, int count)
{
	float *restrict peer_to = AT(to, 1 - self);
	float *restrict peer_from = AT(from, 1 - self);

	shmem_barrier_all();
	for (int i = self * count / 2; i < (self + 1) * count / 2; i++) {
		float sum = from[i] + peer_from[i];

		peer_to[i] = sum;
		to[i] = sum;
	}
	shmem_barrier_all();
}

/* Each PE copies one half. */
static inline void broadcast(char *to, char *from, size_t bytes)
{
	shmem_barrier_all();
	copy(AT(to, 1) + self * bytes / 2, AT(from, 0) + self * bytes / 2, bytes / 2);
	shmem_barrier_all();
}

/* A team's broadcast also writes the root's own @to. */
static inline void broadcast_to_all(char *to, char *from, size_t bytes)
{
	shmem_barrier_all();
	copy(to, AT(from, 0), bytes);
	shmem_barrier_all();
}

/* A stride of 0 is fcollect, and one of @bytes is alltoall. */
static inline void exchange(char *to, char *from, size_t bytes, size_t stride)
{
	for (int pe = 0; pe < 2; pe++)
		copy(AT(to, pe) + self * bytes, from + pe * stride, bytes);
	shmem_barrier_all();
}

#define shmem_my_pe() self
#define shmem_n_pes() procs
#define shmem_malloc(bytes) shmem_align(16, bytes)
#define shmem_long_g(p, pe) LOAD(AT(p, pe))
#define shmem_uint64_g(p, pe) LOAD(AT(p, pe))
#define shmem_uint64_p(p, value, pe) STORE(AT(p, pe), value)
#define shmem_putmem(to, from, bytes, pe) copy(AT(to, pe), from, bytes)
#define shmem_getmem(to, from, bytes, pe) copy(to, AT(from, pe), bytes)
#define shmem_long_wait_until(p, equal, value) wait_for(p, value)
#define shmem_long_atomic_fetch_add(p, value, pe) __sync_fetch_and_add(AT(p, pe), value)
#define shmem_long_atomic_inc(p, pe) __sync_fetch_and_add(AT(p, pe), 1)
#define shmem_long_atomic_compare_swap(p, old, value, pe) \
	__sync_val_compare_and_swap(AT(p, pe), old, value)
#define shmem_set_lock(lock) take_ticket()
#define shmem_clear_lock(lock) STORE(&ctl->serving, ctl->serving + 1)
#define shmem_double_sum_to_all(to, from, ...) sum_double(to, from)
#define shmem_float_sum_to_all(to, from, count, ...) sum_float(to, from, count)
#define shmem_broadcast64(to, from, count, ...) broadcast(to, from, 8 * (count))
#define shmem_fcollect64(to, from, count, ...) exchange(to, from, 8 * (count), 0)
#define shmem_alltoall64(to, from, count, ...) exchange(to, from, 8 * (count), 8 * (count))
#define shmem_init_thread(...) shmem_init()
#define shmem_double_sum_reduce(team, to, from, count) sum_double(to, from)
#define shmem_float_sum_reduce(team, to, from, count) sum_float(to, from, (int)(count))
#define shmem_broadcastmem(team, to, from, bytes, root) broadcast_to_all(to, from, bytes)
#define shmem_fcollectmem(team, to, from, bytes) exchange(to, from, bytes, 0)
#define shmem_alltoallmem(team, to, from, bytes) exchange(to, from, bytes, bytes)

#endif
