// SPDX-License-Identifier: MIT
/* Waits and tests on the PE's own memory, and counting semaphores. */
#include "p2p/watch.h"
#include "api/direct.h"

/* running_job(), which with SHMEMDEV_BATCH sends what is held now, and not after the spinning */
ALWAYS_INLINE struct job *watched_job(const char *call)
{
	if (unlikely(!main_job_runs_unbatched)) {
		running_job(call);
		wait_prepare();
	}
	return &main_job;
}

static NOINLINE uint64_t wait_slowly_for(const void *ivar, int cmp, uint64_t value, int width,
					 const char *call)
{
	struct watch watch = { watched_job(call), call,	      ivar,	     1,
			       .width = width,	  .cmp = cmp, .value = value };
	uint64_t seen;

	api_result(watch_until(&watch, NULL, &seen));
	return seen;
}

static NOINLINE int test_slowly(const void *ivar, int cmp, uint64_t value, int width,
				const char *call)
{
	struct watch watch = { watched_job(call), call,	      ivar,	     1,
			       .width = width,	  .cmp = cmp, .value = value };
	size_t met;

	api_result(watch_all(&watch, WATCH_TEST, &met));
	return (int)met;
}

/* Whether the main job runs, @cmp is valid, and nothing has to be checked, counted or sent first */
ALWAYS_INLINE bool may_just_look(int cmp)
{
	return likely(load_relaxed(&ctx_of(SHMEM_CTX_DEFAULT)->direct[READING])) &&
	       likely(cmp >= SHMEM_CMP_LT && cmp <= SHMEM_CMP_GE);
}

/* Returns the value that satisfied the comparison. */
ALWAYS_INLINE uint64_t wait_for(const void *ivar, int cmp, uint64_t value, int width,
				const char *call)
{
	/* Most waits are short, and what follows the look that ends one holds up the other PE. */
	for (unsigned int spins = main_job.spins / 4; may_just_look(cmp); spins--) {
		uint64_t seen = watch_load(ivar, 0, width);

		if (watch_holds(seen, cmp, value, width))
			return seen;
		if (!spins)
			break;
		cpu_relax();
	}
	return wait_slowly_for(ivar, cmp, value, width, call);
}

ALWAYS_INLINE int test(const void *ivar, int cmp, uint64_t value, int width, const char *call)
{
	if (!may_just_look(cmp))
		return test_slowly(ivar, cmp, value, width, call);
	if (watch_holds(watch_load(ivar, 0, width), cmp, value, width))
		return 1;
	wait_note_poll(&main_job);
	return 0;
}

API(uint64_t, shmem_signal_fetch, (const uint64_t *sig_addr))
{
	running_job(CALL);
	wait_prepare();
	return watch_load(sig_addr, 0, WIDTH_OF(uint64_t));
}

API(uint64_t, shmem_signal_wait_until, (uint64_t * sig_addr, int cmp, uint64_t cmp_value))
{
	return wait_for(sig_addr, cmp, cmp_value, WIDTH_OF(uint64_t), CALL);
}

/* clang-format off */
#define WAIT_UNTIL(N, T) \
	ROUTINE(void, shmem##N##_wait_until, (T *ivar, int cmp, T cmp_value), \
		wait_for(ivar, cmp, (uint64_t)cmp_value, WIDTH_OF(T), CALL))
#define OLD_WAIT(unused, N, T) \
	ROUTINE(void, shmem##N##_wait, (T *ivar, T cmp_value), \
		wait_for(ivar, SHMEM_CMP_NE, (uint64_t)cmp_value, WIDTH_OF(T), CALL))

/* Calls @function on the elements, and leaves its answer in @result. */
#define LOOK(function, T, against, ...) \
	struct watch watch = { watched_job(CALL), CALL, ivars, nelems, status, WIDTH_OF(T), cmp, against }; \
	size_t result; api_result(function(&watch, __VA_ARGS__, &result))
#define ANY_AND_SOME(N, T, op, form, mode, V, against) \
	ROUTINE(size_t, shmem##N##op##_any##form, \
		(T *ivars, size_t nelems, const int *status, int cmp, V value), \
		LOOK(watch_any, T, against, mode); return result) \
	ROUTINE(size_t, shmem##N##op##_some##form, \
		(T *ivars, size_t nelems, size_t *indices, const int *status, int cmp, V value), \
		LOOK(watch_some, T, against, mode, indices); return result)
#define FORMS(N, T, form, V, against) \
	ROUTINE(void, shmem##N##_wait_until_all##form, \
		(T *ivars, size_t nelems, const int *status, int cmp, V value), \
		LOOK(watch_all, T, against, WATCH_WAIT)) \
	ROUTINE(int, shmem##N##_test_all##form, \
		(T *ivars, size_t nelems, const int *status, int cmp, V value), \
		LOOK(watch_all, T, against, WATCH_TEST); return (int)result) \
	ANY_AND_SOME(N, T, _wait_until, form, WATCH_WAIT, V, against) \
	ANY_AND_SOME(N, T, _test, form, WATCH_TEST, V, against)

#define TYPED(unused, N, T) \
	WAIT_UNTIL(N, T) \
	ROUTINE(int, shmem##N##_test, (T *ivar, int cmp, T cmp_value), \
		return test(ivar, cmp, (uint64_t)cmp_value, WIDTH_OF(T), CALL)) \
	int shmemx##N##_wait_until_timed(T *ivar, int cmp, T cmp_value, shmemx_deadline_t deadline) \
	{ \
		struct watch watch = { watched_job(CALL), CALL, ivar, 1, NULL, WIDTH_OF(T), cmp, \
				       (uint64_t)cmp_value }; \
		\
		return api_result(watch_until(&watch, &deadline, NULL)); \
	} \
	FORMS(N, T, , T, .value = (uint64_t)value) \
	FORMS(N, T, _vector, const T *, .values = value)

SHMEMDEV_WAIT_TYPES(TYPED, )
SHMEMDEV_OLD_INTEGER_TYPES(OLD_WAIT, )
WAIT_UNTIL(, long)
OLD_WAIT(, , long)
/* clang-format on */

static uint64_t on_count(const char *call, enum op_kind kind, shmemx_sem_t *sem, uint64_t operand,
			 uint64_t cond, int pe)
{
	struct atomic_form form = { pe, kind, sizeof(sem->count), kind != OP_ADD };

	return api_atomic(call, ctx_of(SHMEM_CTX_DEFAULT), form, sem, operand, cond);
}

static bool take(const char *call, shmemx_sem_t *sem, uint64_t count)
{
	uint64_t seen = on_count(call, OP_FETCH, sem, 0, 0, main_job.rank), held;

	do {
		held = seen;
		if (held < count)
			return false;
		seen = on_count(call, OP_COMPARE_SWAP, sem, held - count, held, main_job.rank);
	} while (seen != held);
	return true;
}

void shmemx_sem_post(shmemx_sem_t *sem, uint64_t count, int pe)
{
	api_fence(__func__, ctx_of(SHMEM_CTX_DEFAULT));
	on_count(__func__, OP_ADD, sem, count, 0, pe);
}

void shmemx_sem_wait(shmemx_sem_t *sem, uint64_t count)
{
	while (!take(__func__, sem, count))
		wait_for(&sem->count, SHMEM_CMP_GE, count, WIDTH_OF(uint64_t), __func__);
}

int shmemx_sem_trywait(shmemx_sem_t *sem, uint64_t count)
{
	if (take(__func__, sem, count))
		return 1;
	wait_note_poll(&main_job);
	return 0;
}
