// SPDX-License-Identifier: MIT
/* Waits and tests. */
#include "p2p/watch.h"
#include "api/api.h"

API(uint64_t, shmem_signal_fetch, (const uint64_t *sig_addr))
{
	self_require_running(CALL);
	wait_prepare();
	return watch_load(sig_addr, 0, WIDTH_OF(uint64_t));
}

API(uint64_t, shmem_signal_wait_until, (uint64_t * sig_addr, int cmp, uint64_t cmp_value))
{
	return watch_wait(sig_addr, cmp, cmp_value, WIDTH_OF(uint64_t), CALL);
}

/* clang-format off */
#define WAIT_UNTIL(N, T) \
	ROUTINE(void, shmem##N##_wait_until, (T *ivar, int cmp, T cmp_value), \
		watch_wait(ivar, cmp, (uint64_t)cmp_value, WIDTH_OF(T), CALL))
#define OLD_WAIT(unused, N, T) \
	ROUTINE(void, shmem##N##_wait, (T *ivar, T cmp_value), \
		watch_wait(ivar, SHMEM_CMP_NE, (uint64_t)cmp_value, WIDTH_OF(T), CALL))

#define SET(T, against) (&(struct watch){ CALL, ivars, nelems, status, WIDTH_OF(T), cmp, against })
#define ANY_AND_SOME(N, T, op, form, mode, V, against) \
	ROUTINE(size_t, shmem##N##op##_any##form, \
		(T *ivars, size_t nelems, const int *status, int cmp, V value), \
		return watch_any(SET(T, against), mode)) \
	ROUTINE(size_t, shmem##N##op##_some##form, \
		(T *ivars, size_t nelems, size_t *indices, const int *status, int cmp, V value), \
		return watch_some(SET(T, against), mode, indices))
#define FORMS(N, T, form, V, against) \
	ROUTINE(void, shmem##N##_wait_until_all##form, \
		(T *ivars, size_t nelems, const int *status, int cmp, V value), \
		watch_all(SET(T, against), WATCH_WAIT)) \
	ROUTINE(int, shmem##N##_test_all##form, \
		(T *ivars, size_t nelems, const int *status, int cmp, V value), \
		return watch_all(SET(T, against), WATCH_TEST)) \
	ANY_AND_SOME(N, T, _wait_until, form, WATCH_WAIT, V, against) \
	ANY_AND_SOME(N, T, _test, form, WATCH_TEST, V, against)

#define TYPED(unused, N, T) \
	WAIT_UNTIL(N, T) \
	ROUTINE(int, shmem##N##_test, (T *ivar, int cmp, T cmp_value), \
		return watch_test(CALL, ivar, WIDTH_OF(T), cmp, (uint64_t)cmp_value)) \
	FORMS(N, T, , T, .value = (uint64_t)value) \
	FORMS(N, T, _vector, const T *, .values = value)

SHMEMDEV_WAIT_TYPES(TYPED, )
SHMEMDEV_OLD_INTEGER_TYPES(OLD_WAIT, )
WAIT_UNTIL(, long)
OLD_WAIT(, , long)
/* clang-format on */
