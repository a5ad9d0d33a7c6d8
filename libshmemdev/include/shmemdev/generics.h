/* SPDX-License-Identifier: MIT */
/* The type-generic names: macros in C11, overloads in C++. Include <shmem.h>, not this file. */
#ifndef SHMEMDEV_GENERICS_H
#define SHMEMDEV_GENERICS_H

#if defined(__cplusplus)

#define SHMEMDEV_OVERLOAD(R, N, op, params, args) \
	static inline R shmem##op params          \
	{                                         \
		return shmem##N##op args;         \
	}
#define SHMEMDEV_OVERLOAD_BOTH(R, N, op, params, args)                   \
	SHMEMDEV_OVERLOAD(R, N, op, params, args)                        \
	static inline R shmem##op(shmem_ctx_t ctx, SHMEMDEV_LIST params) \
	{                                                                \
		return shmem_ctx##N##op(ctx, SHMEMDEV_LIST args);        \
	}

/* clang-format off */
/* For long, shmem_wait_until, shmem_wait and shmem_swap are functions already. */
#define SHMEMDEV_WAIT_BUT_LONG(X, A) \
	X(A, _int, int) X(A, _longlong, long long) SHMEMDEV_UNSIGNED_WIDE(X, A) SHMEMDEV_SHORTS(X, A)

/* Programs do include this header inside extern "C". */
extern "C++" {
SHMEMDEV_RMA_BASE(SHMEMDEV_RMA, SHMEMDEV_OVERLOAD_BOTH)
SHMEMDEV_AMO_BASE(SHMEMDEV_AMO, SHMEMDEV_OVERLOAD_BOTH)
SHMEMDEV_EXTENDED_AMO_BASE(SHMEMDEV_EXTENDED_AMO, SHMEMDEV_OVERLOAD_BOTH)
SHMEMDEV_BITWISE_AMO_BASE(SHMEMDEV_BITWISE_AMO, SHMEMDEV_OVERLOAD_BOTH)
SHMEMDEV_WAIT_BUT_LONG(SHMEMDEV_WAIT, SHMEMDEV_OVERLOAD)
SHMEMDEV_OVERLOAD(int, _long, _test, (long *ivar, int cmp, long value), (ivar, cmp, value))
SHMEMDEV_WAIT_BASE(SHMEMDEV_WAIT_SET, SHMEMDEV_OVERLOAD)
SHMEMDEV_RMA_BASE(SHMEMDEV_MOVES, SHMEMDEV_OVERLOAD)
SHMEMDEV_RMA_BASE(SHMEMDEV_ORDERED_REDUCE, SHMEMDEV_OVERLOAD)
SHMEMDEV_BITWISE_REDUCE_BASE(SHMEMDEV_BITWISE_REDUCE, SHMEMDEV_OVERLOAD)
SHMEMDEV_ARITHMETIC_BASE(SHMEMDEV_ARITHMETIC_REDUCE, SHMEMDEV_OVERLOAD)
SHMEMDEV_OVERLOAD(int, _team, _sync, (shmem_team_t team), (team))
SHMEMDEV_OVERLOAD(void, _ctx, _signal_add, (shmem_ctx_t ctx, uint64_t *at, uint64_t value, int pe),
		  (ctx, at, value, pe))
SHMEMDEV_OVERLOAD(void, _ctx, _signal_set, (shmem_ctx_t ctx, uint64_t *at, uint64_t value, int pe),
		  (ctx, at, value, pe))

#if __cplusplus >= 201103L
/*
 * The complex reductions also take std::complex. It is recognised by its shape, as including
 * <complex> would bring names such as y1 and gamma into the program.
 */
#define SHMEMDEV_ON_CLASS(R, name, params, call) \
	template <template <class> class C> \
	static inline auto name params -> decltype((void)dest->imag(), R()) { return call; }
#define SHMEMDEV_AS(N, pointer) reinterpret_cast<shmemdev##N##_t *>(pointer)
#define SHMEMDEV_BUFFERS_AS(N) SHMEMDEV_AS(N, dest), reinterpret_cast<const shmemdev##N##_t *>(source)
#define SHMEMDEV_CLASS_ON_TEAM(name, N, T, op) \
	SHMEMDEV_ON_CLASS(int, name, (shmem_team_t team, C<T> *dest, const C<T> *source, size_t nelems), \
			  shmem##N##op(team, SHMEMDEV_BUFFERS_AS(N), nelems))
#define SHMEMDEV_CLASS_REDUCE(N, T, op) \
	SHMEMDEV_CLASS_ON_TEAM(shmem##N##op, N, T, op) SHMEMDEV_CLASS_ON_TEAM(shmem##op, N, T, op)
#define SHMEMDEV_CLASS_TO_ALL(N, T, op) \
	SHMEMDEV_ON_CLASS(void, shmem##N##op, (C<T> *dest, const C<T> *source, int nreduce, \
					       SHMEMDEV_ACTIVE_SET, C<T> *pWrk, long *pSync), \
			  shmem##N##op(SHMEMDEV_BUFFERS_AS(N), nreduce, PE_start, logPE_stride, \
				       PE_size, SHMEMDEV_AS(N, pWrk), pSync))
#define SHMEMDEV_COMPLEX_CLASS(N, T) \
	SHMEMDEV_CLASS_REDUCE(N, T, _sum_reduce) SHMEMDEV_CLASS_REDUCE(N, T, _prod_reduce) \
	SHMEMDEV_CLASS_REDUCE(N, T, _sum_inscan) SHMEMDEV_CLASS_REDUCE(N, T, _sum_exscan) \
	SHMEMDEV_CLASS_TO_ALL(N, T, _sum_to_all) SHMEMDEV_CLASS_TO_ALL(N, T, _prod_to_all)

SHMEMDEV_COMPLEX_CLASS(_complexf, float)
SHMEMDEV_COMPLEX_CLASS(_complexd, double)
#endif
}
/* clang-format on */

#elif defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L

/* Selecting on the object, and not on the pointer, drops const and volatile. */
/* clang-format off */
#define SHMEMDEV_CASE(op, N, T) , T: shmem##N##op
#define SHMEMDEV_CTX_CASE(op, N, T) , T: shmem_ctx##N##op
#define SHMEMDEV_BY_FIRST(types, op, first, ...) \
	_Generic(*(first) types(SHMEMDEV_CASE, op))(first, __VA_ARGS__)
#define SHMEMDEV_BY_SECOND(types, op, team, second, ...) \
	_Generic(*(second) types(SHMEMDEV_CASE, op))(team, second, __VA_ARGS__)
#define SHMEMDEV_ON_CTX(types, op, ctx, second, ...) \
	_Generic(*(second) types(SHMEMDEV_CTX_CASE, op))(ctx, second, __VA_ARGS__)
/* clang-format on */

/* With n arguments there is no context; with one more, the first is the context. */
#define SHMEMDEV_EITHER(n, types, op, ...)                                                \
	SHMEMDEV_AFTER_##n(__VA_ARGS__, SHMEMDEV_ON_CTX, SHMEMDEV_BY_FIRST, ~)(types, op, \
									       __VA_ARGS__)
#define SHMEMDEV_AFTER_2(a, b, c, pick, ...) pick
#define SHMEMDEV_AFTER_3(a, b, c, d, pick, ...) pick
#define SHMEMDEV_AFTER_4(a, b, c, d, e, pick, ...) pick
#define SHMEMDEV_AFTER_5(a, b, c, d, e, f, pick, ...) pick
#define SHMEMDEV_AFTER_6(a, b, c, d, e, f, g, pick, ...) pick
#define SHMEMDEV_AFTER_7(a, b, c, d, e, f, g, h, pick, ...) pick

#define shmem_sync(...) \
	SHMEMDEV_AFTER_3(__VA_ARGS__, shmem_sync, ~, ~, shmem_team_sync, ~)(__VA_ARGS__)
#define shmem_signal_add(...) \
	SHMEMDEV_AFTER_3(__VA_ARGS__, shmem_ctx_signal_add, shmem_signal_add, ~)(__VA_ARGS__)
#define shmem_signal_set(...) \
	SHMEMDEV_AFTER_3(__VA_ARGS__, shmem_ctx_signal_set, shmem_signal_set, ~)(__VA_ARGS__)

#define shmem_p(...) SHMEMDEV_EITHER(3, SHMEMDEV_RMA_BASE, _p, __VA_ARGS__)
#define shmem_g(...) SHMEMDEV_EITHER(2, SHMEMDEV_RMA_BASE, _g, __VA_ARGS__)
#define shmem_put(...) SHMEMDEV_EITHER(4, SHMEMDEV_RMA_BASE, _put, __VA_ARGS__)
#define shmem_get(...) SHMEMDEV_EITHER(4, SHMEMDEV_RMA_BASE, _get, __VA_ARGS__)
#define shmem_put_nbi(...) SHMEMDEV_EITHER(4, SHMEMDEV_RMA_BASE, _put_nbi, __VA_ARGS__)
#define shmem_get_nbi(...) SHMEMDEV_EITHER(4, SHMEMDEV_RMA_BASE, _get_nbi, __VA_ARGS__)
#define shmem_iput(...) SHMEMDEV_EITHER(6, SHMEMDEV_RMA_BASE, _iput, __VA_ARGS__)
#define shmem_iget(...) SHMEMDEV_EITHER(6, SHMEMDEV_RMA_BASE, _iget, __VA_ARGS__)
#define shmem_ibput(...) SHMEMDEV_EITHER(7, SHMEMDEV_RMA_BASE, _ibput, __VA_ARGS__)
#define shmem_ibget(...) SHMEMDEV_EITHER(7, SHMEMDEV_RMA_BASE, _ibget, __VA_ARGS__)
#define shmem_put_signal(...) SHMEMDEV_EITHER(7, SHMEMDEV_RMA_BASE, _put_signal, __VA_ARGS__)
#define shmem_put_signal_nbi(...) \
	SHMEMDEV_EITHER(7, SHMEMDEV_RMA_BASE, _put_signal_nbi, __VA_ARGS__)

#define shmem_atomic_fetch(...) \
	SHMEMDEV_EITHER(2, SHMEMDEV_EXTENDED_AMO_BASE, _atomic_fetch, __VA_ARGS__)
#define shmem_atomic_fetch_nbi(...) \
	SHMEMDEV_EITHER(3, SHMEMDEV_EXTENDED_AMO_BASE, _atomic_fetch_nbi, __VA_ARGS__)
#define shmem_atomic_set(...) \
	SHMEMDEV_EITHER(3, SHMEMDEV_EXTENDED_AMO_BASE, _atomic_set, __VA_ARGS__)
#define shmem_atomic_swap(...) \
	SHMEMDEV_EITHER(3, SHMEMDEV_EXTENDED_AMO_BASE, _atomic_swap, __VA_ARGS__)
#define shmem_atomic_swap_nbi(...) \
	SHMEMDEV_EITHER(4, SHMEMDEV_EXTENDED_AMO_BASE, _atomic_swap_nbi, __VA_ARGS__)
#define shmem_atomic_compare_swap(...) \
	SHMEMDEV_EITHER(4, SHMEMDEV_AMO_BASE, _atomic_compare_swap, __VA_ARGS__)
#define shmem_atomic_compare_swap_nbi(...) \
	SHMEMDEV_EITHER(5, SHMEMDEV_AMO_BASE, _atomic_compare_swap_nbi, __VA_ARGS__)
#define shmem_atomic_inc(...) SHMEMDEV_EITHER(2, SHMEMDEV_AMO_BASE, _atomic_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc(...) \
	SHMEMDEV_EITHER(2, SHMEMDEV_AMO_BASE, _atomic_fetch_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc_nbi(...) \
	SHMEMDEV_EITHER(3, SHMEMDEV_AMO_BASE, _atomic_fetch_inc_nbi, __VA_ARGS__)
#define shmem_atomic_add(...) SHMEMDEV_EITHER(3, SHMEMDEV_AMO_BASE, _atomic_add, __VA_ARGS__)
#define shmem_atomic_fetch_add(...) \
	SHMEMDEV_EITHER(3, SHMEMDEV_AMO_BASE, _atomic_fetch_add, __VA_ARGS__)
#define shmem_atomic_fetch_add_nbi(...) \
	SHMEMDEV_EITHER(4, SHMEMDEV_AMO_BASE, _atomic_fetch_add_nbi, __VA_ARGS__)
#define shmem_atomic_and(...) \
	SHMEMDEV_EITHER(3, SHMEMDEV_BITWISE_AMO_BASE, _atomic_and, __VA_ARGS__)
#define shmem_atomic_fetch_and(...) \
	SHMEMDEV_EITHER(3, SHMEMDEV_BITWISE_AMO_BASE, _atomic_fetch_and, __VA_ARGS__)
#define shmem_atomic_fetch_and_nbi(...) \
	SHMEMDEV_EITHER(4, SHMEMDEV_BITWISE_AMO_BASE, _atomic_fetch_and_nbi, __VA_ARGS__)
#define shmem_atomic_or(...) SHMEMDEV_EITHER(3, SHMEMDEV_BITWISE_AMO_BASE, _atomic_or, __VA_ARGS__)
#define shmem_atomic_fetch_or(...) \
	SHMEMDEV_EITHER(3, SHMEMDEV_BITWISE_AMO_BASE, _atomic_fetch_or, __VA_ARGS__)
#define shmem_atomic_fetch_or_nbi(...) \
	SHMEMDEV_EITHER(4, SHMEMDEV_BITWISE_AMO_BASE, _atomic_fetch_or_nbi, __VA_ARGS__)
#define shmem_atomic_xor(...) \
	SHMEMDEV_EITHER(3, SHMEMDEV_BITWISE_AMO_BASE, _atomic_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor(...) \
	SHMEMDEV_EITHER(3, SHMEMDEV_BITWISE_AMO_BASE, _atomic_fetch_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor_nbi(...) \
	SHMEMDEV_EITHER(4, SHMEMDEV_BITWISE_AMO_BASE, _atomic_fetch_xor_nbi, __VA_ARGS__)

#define shmem_wait_until(...) SHMEMDEV_BY_FIRST(SHMEMDEV_WAIT_BASE, _wait_until, __VA_ARGS__)
#define shmem_wait_until_all(...) \
	SHMEMDEV_BY_FIRST(SHMEMDEV_WAIT_BASE, _wait_until_all, __VA_ARGS__)
#define shmem_wait_until_any(...) \
	SHMEMDEV_BY_FIRST(SHMEMDEV_WAIT_BASE, _wait_until_any, __VA_ARGS__)
#define shmem_wait_until_some(...) \
	SHMEMDEV_BY_FIRST(SHMEMDEV_WAIT_BASE, _wait_until_some, __VA_ARGS__)
#define shmem_wait_until_all_vector(...) \
	SHMEMDEV_BY_FIRST(SHMEMDEV_WAIT_BASE, _wait_until_all_vector, __VA_ARGS__)
#define shmem_wait_until_any_vector(...) \
	SHMEMDEV_BY_FIRST(SHMEMDEV_WAIT_BASE, _wait_until_any_vector, __VA_ARGS__)
#define shmem_wait_until_some_vector(...) \
	SHMEMDEV_BY_FIRST(SHMEMDEV_WAIT_BASE, _wait_until_some_vector, __VA_ARGS__)
#define shmem_test(...) SHMEMDEV_BY_FIRST(SHMEMDEV_WAIT_BASE, _test, __VA_ARGS__)
#define shmem_test_all(...) SHMEMDEV_BY_FIRST(SHMEMDEV_WAIT_BASE, _test_all, __VA_ARGS__)
#define shmem_test_any(...) SHMEMDEV_BY_FIRST(SHMEMDEV_WAIT_BASE, _test_any, __VA_ARGS__)
#define shmem_test_some(...) SHMEMDEV_BY_FIRST(SHMEMDEV_WAIT_BASE, _test_some, __VA_ARGS__)
#define shmem_test_all_vector(...) \
	SHMEMDEV_BY_FIRST(SHMEMDEV_WAIT_BASE, _test_all_vector, __VA_ARGS__)
#define shmem_test_any_vector(...) \
	SHMEMDEV_BY_FIRST(SHMEMDEV_WAIT_BASE, _test_any_vector, __VA_ARGS__)
#define shmem_test_some_vector(...) \
	SHMEMDEV_BY_FIRST(SHMEMDEV_WAIT_BASE, _test_some_vector, __VA_ARGS__)

#define shmem_broadcast(...) SHMEMDEV_BY_SECOND(SHMEMDEV_RMA_BASE, _broadcast, __VA_ARGS__)
#define shmem_collect(...) SHMEMDEV_BY_SECOND(SHMEMDEV_RMA_BASE, _collect, __VA_ARGS__)
#define shmem_fcollect(...) SHMEMDEV_BY_SECOND(SHMEMDEV_RMA_BASE, _fcollect, __VA_ARGS__)
#define shmem_alltoall(...) SHMEMDEV_BY_SECOND(SHMEMDEV_RMA_BASE, _alltoall, __VA_ARGS__)
#define shmem_alltoalls(...) SHMEMDEV_BY_SECOND(SHMEMDEV_RMA_BASE, _alltoalls, __VA_ARGS__)
#define shmem_max_reduce(...) SHMEMDEV_BY_SECOND(SHMEMDEV_RMA_BASE, _max_reduce, __VA_ARGS__)
#define shmem_min_reduce(...) SHMEMDEV_BY_SECOND(SHMEMDEV_RMA_BASE, _min_reduce, __VA_ARGS__)
#define shmem_and_reduce(...) \
	SHMEMDEV_BY_SECOND(SHMEMDEV_BITWISE_REDUCE_BASE, _and_reduce, __VA_ARGS__)
#define shmem_or_reduce(...) \
	SHMEMDEV_BY_SECOND(SHMEMDEV_BITWISE_REDUCE_BASE, _or_reduce, __VA_ARGS__)
#define shmem_xor_reduce(...) \
	SHMEMDEV_BY_SECOND(SHMEMDEV_BITWISE_REDUCE_BASE, _xor_reduce, __VA_ARGS__)
#define shmem_sum_reduce(...) SHMEMDEV_BY_SECOND(SHMEMDEV_ARITHMETIC_BASE, _sum_reduce, __VA_ARGS__)
#define shmem_prod_reduce(...) \
	SHMEMDEV_BY_SECOND(SHMEMDEV_ARITHMETIC_BASE, _prod_reduce, __VA_ARGS__)
#define shmem_sum_inscan(...) SHMEMDEV_BY_SECOND(SHMEMDEV_ARITHMETIC_BASE, _sum_inscan, __VA_ARGS__)
#define shmem_sum_exscan(...) SHMEMDEV_BY_SECOND(SHMEMDEV_ARITHMETIC_BASE, _sum_exscan, __VA_ARGS__)

/* Deprecated */
#define shmem_add(...) SHMEMDEV_BY_FIRST(SHMEMDEV_AMO_BASE, _add, __VA_ARGS__)
#define shmem_fadd(...) SHMEMDEV_BY_FIRST(SHMEMDEV_AMO_BASE, _fadd, __VA_ARGS__)
#define shmem_inc(...) SHMEMDEV_BY_FIRST(SHMEMDEV_AMO_BASE, _inc, __VA_ARGS__)
#define shmem_finc(...) SHMEMDEV_BY_FIRST(SHMEMDEV_AMO_BASE, _finc, __VA_ARGS__)
#define shmem_cswap(...) SHMEMDEV_BY_FIRST(SHMEMDEV_AMO_BASE, _cswap, __VA_ARGS__)
#define shmem_fetch(...) SHMEMDEV_BY_FIRST(SHMEMDEV_EXTENDED_AMO_BASE, _fetch, __VA_ARGS__)
#define shmem_set(...) SHMEMDEV_BY_FIRST(SHMEMDEV_EXTENDED_AMO_BASE, _set, __VA_ARGS__)
#define shmem_swap(...) SHMEMDEV_BY_FIRST(SHMEMDEV_EXTENDED_AMO_BASE, _swap, __VA_ARGS__)
#define shmem_wait(...) SHMEMDEV_BY_FIRST(SHMEMDEV_OLD_INTEGER_TYPES, _wait, __VA_ARGS__)

#endif
#endif
