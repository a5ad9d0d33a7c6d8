/* SPDX-License-Identifier: MIT */
/*
 * The type tables and the signatures from which all typed routines are stamped. Include
 * <shmem.h>, not this file.
 *
 * A type table calls X(A, _name, type) for each row and hands A through. Names start with an
 * underscore so that a program's macros, or C++'s "and", cannot replace them. A _BASE table has
 * no two compatible types, as _Generic and overloading need; its _TYPES table adds the typedefs.
 */
#ifndef SHMEMDEV_TABLES_H
#define SHMEMDEV_TABLES_H

/* clang-format off */
#define SHMEMDEV_SIGNED_WIDE(X, A) \
	X(A, _int, int) X(A, _long, long) X(A, _longlong, long long)
#define SHMEMDEV_UNSIGNED_WIDE(X, A) \
	X(A, _uint, unsigned int) X(A, _ulong, unsigned long) X(A, _ulonglong, unsigned long long)
#define SHMEMDEV_UNSIGNED_NARROW(X, A) X(A, _uchar, unsigned char) X(A, _ushort, unsigned short)
#define SHMEMDEV_INTN_WIDE(X, A) X(A, _int32, int32_t) X(A, _int64, int64_t)
#define SHMEMDEV_INTN_NARROW(X, A) X(A, _int8, int8_t) X(A, _int16, int16_t)
#define SHMEMDEV_UINTN_WIDE(X, A) X(A, _uint32, uint32_t) X(A, _uint64, uint64_t)
#define SHMEMDEV_UINTN_NARROW(X, A) X(A, _uint8, uint8_t) X(A, _uint16, uint16_t)
#define SHMEMDEV_REALS(X, A) X(A, _float, float) X(A, _double, double)
#define SHMEMDEV_COMPLEXES(X, A) \
	X(A, _complexf, shmemdev_complexf_t) X(A, _complexd, shmemdev_complexd_t)
#define SHMEMDEV_SHORTS(X, A) X(A, _short, short) X(A, _ushort, unsigned short)

#define SHMEMDEV_AMO_BASE(X, A) SHMEMDEV_SIGNED_WIDE(X, A) SHMEMDEV_UNSIGNED_WIDE(X, A)
#define SHMEMDEV_AMO_TYPEDEFS(X, A) \
	SHMEMDEV_INTN_WIDE(X, A) SHMEMDEV_UINTN_WIDE(X, A) \
	X(A, _size, size_t) X(A, _ptrdiff, ptrdiff_t)
#define SHMEMDEV_AMO_TYPES(X, A) SHMEMDEV_AMO_BASE(X, A) SHMEMDEV_AMO_TYPEDEFS(X, A)

#define SHMEMDEV_EXTENDED_AMO_BASE(X, A) SHMEMDEV_AMO_BASE(X, A) SHMEMDEV_REALS(X, A)
#define SHMEMDEV_EXTENDED_AMO_TYPES(X, A) SHMEMDEV_AMO_TYPES(X, A) SHMEMDEV_REALS(X, A)

/* The standard lacks int, long and long long here. Open MPI has them. */
#define SHMEMDEV_BITWISE_AMO_BASE(X, A) SHMEMDEV_AMO_BASE(X, A)
#define SHMEMDEV_BITWISE_AMO_TYPES(X, A) \
	SHMEMDEV_BITWISE_AMO_BASE(X, A) SHMEMDEV_INTN_WIDE(X, A) SHMEMDEV_UINTN_WIDE(X, A)

#define SHMEMDEV_RMA_BASE(X, A) \
	SHMEMDEV_EXTENDED_AMO_BASE(X, A) SHMEMDEV_UNSIGNED_NARROW(X, A) X(A, _char, char) \
	X(A, _schar, signed char) X(A, _short, short) X(A, _longdouble, long double)
#define SHMEMDEV_RMA_TYPES(X, A) \
	SHMEMDEV_RMA_BASE(X, A) SHMEMDEV_AMO_TYPEDEFS(X, A) \
	SHMEMDEV_INTN_NARROW(X, A) SHMEMDEV_UINTN_NARROW(X, A)

#define SHMEMDEV_WAIT_BASE(X, A) SHMEMDEV_AMO_BASE(X, A) SHMEMDEV_SHORTS(X, A)
#define SHMEMDEV_WAIT_TYPES(X, A) SHMEMDEV_AMO_TYPES(X, A) SHMEMDEV_SHORTS(X, A)

#define SHMEMDEV_BITWISE_REDUCE_BASE(X, A) \
	SHMEMDEV_UNSIGNED_WIDE(X, A) SHMEMDEV_INTN_WIDE(X, A) \
	SHMEMDEV_UNSIGNED_NARROW(X, A) SHMEMDEV_INTN_NARROW(X, A)
#define SHMEMDEV_BITWISE_REDUCE_TYPES(X, A) \
	SHMEMDEV_BITWISE_REDUCE_BASE(X, A) SHMEMDEV_UINTN_WIDE(X, A) SHMEMDEV_UINTN_NARROW(X, A) \
	X(A, _size, size_t)
#define SHMEMDEV_ARITHMETIC_BASE(X, A) SHMEMDEV_RMA_BASE(X, A) SHMEMDEV_COMPLEXES(X, A)
#define SHMEMDEV_ARITHMETIC_TYPES(X, A) SHMEMDEV_RMA_TYPES(X, A) SHMEMDEV_COMPLEXES(X, A)

/* Every reduction, as X(_operation, _name, type) */
#define SHMEMDEV_REDUCTIONS(X) \
	SHMEMDEV_BITWISE_REDUCE_TYPES(X, _and) SHMEMDEV_BITWISE_REDUCE_TYPES(X, _or) \
	SHMEMDEV_BITWISE_REDUCE_TYPES(X, _xor) SHMEMDEV_RMA_TYPES(X, _max) \
	SHMEMDEV_RMA_TYPES(X, _min) SHMEMDEV_ARITHMETIC_TYPES(X, _sum) \
	SHMEMDEV_ARITHMETIC_TYPES(X, _prod)

/* Types of the deprecated routines. The old atomic names take every AMO type, as in Sandia's. */
#define SHMEMDEV_OLD_INTEGER_TYPES(X, A) SHMEMDEV_SIGNED_WIDE(X, A) X(A, _short, short)
#define SHMEMDEV_OLD_ORDERED_TYPES(X, A) \
	SHMEMDEV_OLD_INTEGER_TYPES(X, A) SHMEMDEV_REALS(X, A) X(A, _longdouble, long double)
#define SHMEMDEV_OLD_ARITHMETIC_TYPES(X, A) \
	SHMEMDEV_OLD_ORDERED_TYPES(X, A) SHMEMDEV_COMPLEXES(X, A)

/* Element sizes, in bits, of the untyped routines. */
#define SHMEMDEV_RMA_SIZES(X, A) X(A, 8) X(A, 16) X(A, 32) X(A, 64) X(A, 128)
#define SHMEMDEV_ACTIVE_SET_SIZES(X, A) X(A, 32) X(A, 64)

/*
 * A signature table calls D(result, _name, _operation, (parameters), (arguments)) for each
 * routine. S is what an untyped routine has after its operation: a size in bits, or "mem".
 */
#define SHMEMDEV_CONTIGUOUS(D, N, T, S) \
	D(void, N, _put##S, (T *dest, const T *source, size_t nelems, int pe), \
	  (dest, source, nelems, pe)) \
	D(void, N, _get##S, (T *dest, const T *source, size_t nelems, int pe), \
	  (dest, source, nelems, pe)) \
	D(void, N, _put##S##_nbi, (T *dest, const T *source, size_t nelems, int pe), \
	  (dest, source, nelems, pe)) \
	D(void, N, _get##S##_nbi, (T *dest, const T *source, size_t nelems, int pe), \
	  (dest, source, nelems, pe)) \
	SHMEMDEV_WITH_SIGNAL(D, N, T, _put##S##_signal) \
	SHMEMDEV_WITH_SIGNAL(D, N, T, _put##S##_signal_nbi)
#define SHMEMDEV_WITH_SIGNAL(D, N, T, op) \
	D(void, N, op, (T *dest, const T *source, size_t nelems, uint64_t *sig_addr, \
			uint64_t sig_value, int sig_op, int pe), \
	  (dest, source, nelems, sig_addr, sig_value, sig_op, pe))
#define SHMEMDEV_STRIDED(D, N, T, S) \
	SHMEMDEV_STRIDED_PAIR(D, N, T, _iput##S, _ibput##S) \
	SHMEMDEV_STRIDED_PAIR(D, N, T, _iget##S, _ibget##S)
#define SHMEMDEV_STRIDED_PAIR(D, N, T, elements, blocks) \
	D(void, N, elements, (T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, \
			      size_t nelems, int pe), (dest, source, dst, sst, nelems, pe)) \
	SHMEMDEV_IN_BLOCKS(D, N, T, blocks)
#define SHMEMDEV_IN_BLOCKS(D, N, T, op) \
	D(void, N, op, (T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t bsize, \
			size_t nblocks, int pe), (dest, source, dst, sst, bsize, nblocks, pe))
#define SHMEMDEV_ELEMENT(D, N, T) \
	D(void, N, _p, (T *dest, T value, int pe), (dest, value, pe)) \
	D(T, N, _g, (const T *source, int pe), (source, pe))
#define SHMEMDEV_RMA(D, N, T) \
	SHMEMDEV_ELEMENT(D, N, T) SHMEMDEV_CONTIGUOUS(D, N, T, ) SHMEMDEV_STRIDED(D, N, T, )
#define SHMEMDEV_SIZED_RMA(D, S) SHMEMDEV_CONTIGUOUS(D, , void, S) SHMEMDEV_STRIDED(D, , void, S)

#define SHMEMDEV_UPDATE(D, N, T, op) \
	D(void, N, _atomic##op, (T *dest, T value, int pe), (dest, value, pe)) \
	SHMEMDEV_FETCHING(D, N, T, _atomic_fetch##op)
#define SHMEMDEV_FETCHING(D, N, T, op) \
	D(T, N, op, (T *dest, T value, int pe), (dest, value, pe)) \
	D(void, N, op##_nbi, (T *fetch, T *dest, T value, int pe), (fetch, dest, value, pe))
#define SHMEMDEV_AMO(D, N, T) \
	SHMEMDEV_UPDATE(D, N, T, _add) \
	D(void, N, _atomic_inc, (T *dest, int pe), (dest, pe)) \
	D(T, N, _atomic_fetch_inc, (T *dest, int pe), (dest, pe)) \
	D(void, N, _atomic_fetch_inc_nbi, (T *fetch, T *dest, int pe), (fetch, dest, pe)) \
	D(T, N, _atomic_compare_swap, (T *dest, T cond, T value, int pe), (dest, cond, value, pe)) \
	D(void, N, _atomic_compare_swap_nbi, (T *fetch, T *dest, T cond, T value, int pe), \
	  (fetch, dest, cond, value, pe))
#define SHMEMDEV_EXTENDED_AMO(D, N, T) \
	D(T, N, _atomic_fetch, (const T *source, int pe), (source, pe)) \
	D(void, N, _atomic_fetch_nbi, (T *fetch, const T *source, int pe), (fetch, source, pe)) \
	D(void, N, _atomic_set, (T *dest, T value, int pe), (dest, value, pe)) \
	SHMEMDEV_FETCHING(D, N, T, _atomic_swap)
#define SHMEMDEV_BITWISE_AMO(D, N, T) \
	SHMEMDEV_UPDATE(D, N, T, _and) SHMEMDEV_UPDATE(D, N, T, _or) SHMEMDEV_UPDATE(D, N, T, _xor)
#define SHMEMDEV_OLD_AMO(D, N, T) \
	D(void, N, _add, (T *dest, T value, int pe), (dest, value, pe)) \
	D(T, N, _fadd, (T *dest, T value, int pe), (dest, value, pe)) \
	D(void, N, _inc, (T *dest, int pe), (dest, pe)) \
	D(T, N, _finc, (T *dest, int pe), (dest, pe)) \
	D(T, N, _cswap, (T *dest, T cond, T value, int pe), (dest, cond, value, pe))
#define SHMEMDEV_OLD_EXTENDED_AMO(D, N, T) \
	D(T, N, _fetch, (const T *source, int pe), (source, pe)) \
	D(void, N, _set, (T *dest, T value, int pe), (dest, value, pe)) \
	D(T, N, _swap, (T *dest, T value, int pe), (dest, value, pe))

#define SHMEMDEV_WAIT_UNTIL(D, N, T) \
	D(void, N, _wait_until, (T *ivar, int cmp, T cmp_value), (ivar, cmp, cmp_value))
#define SHMEMDEV_WAIT(D, N, T) \
	SHMEMDEV_WAIT_UNTIL(D, N, T) \
	D(int, N, _test, (T *ivar, int cmp, T cmp_value), (ivar, cmp, cmp_value))
#define SHMEMDEV_OLD_WAIT(D, N, T) D(void, N, _wait, (T *ivar, T cmp_value), (ivar, cmp_value))
#define SHMEMDEV_WAIT_SET(D, N, T) \
	SHMEMDEV_WAIT_FORMS(D, N, T, void, _wait_until, , T) \
	SHMEMDEV_WAIT_FORMS(D, N, T, void, _wait_until, _vector, const T *) \
	SHMEMDEV_WAIT_FORMS(D, N, T, int, _test, , T) \
	SHMEMDEV_WAIT_FORMS(D, N, T, int, _test, _vector, const T *)
#define SHMEMDEV_WAIT_FORMS(D, N, T, R, op, form, V) \
	D(R, N, op##_all##form, (T *ivars, size_t nelems, const int *status, int cmp, V value), \
	  (ivars, nelems, status, cmp, value)) \
	D(size_t, N, op##_any##form, \
	  (T *ivars, size_t nelems, const int *status, int cmp, V value), \
	  (ivars, nelems, status, cmp, value)) \
	D(size_t, N, op##_some##form, \
	  (T *ivars, size_t nelems, size_t *indices, const int *status, int cmp, V value), \
	  (ivars, nelems, indices, status, cmp, value))

#define SHMEMDEV_ON_TEAM(D, N, T, op) \
	D(int, N, op, (shmem_team_t team, T *dest, const T *source, size_t nelems), \
	  (team, dest, source, nelems))
#define SHMEMDEV_TEAM_MOVES(D, N, T, S) \
	SHMEMDEV_ON_TEAM(D, N, T, _collect##S) SHMEMDEV_ON_TEAM(D, N, T, _fcollect##S) \
	SHMEMDEV_ON_TEAM(D, N, T, _alltoall##S) \
	D(int, N, _alltoalls##S, (shmem_team_t team, T *dest, const T *source, ptrdiff_t dst, \
				  ptrdiff_t sst, size_t nelems), \
	  (team, dest, source, dst, sst, nelems)) \
	D(int, N, _broadcast##S, \
	  (shmem_team_t team, T *dest, const T *source, size_t nelems, int PE_root), \
	  (team, dest, source, nelems, PE_root))
#define SHMEMDEV_MOVES(D, N, T) SHMEMDEV_TEAM_MOVES(D, N, T, )
#define SHMEMDEV_BITWISE_REDUCE(D, N, T) \
	SHMEMDEV_ON_TEAM(D, N, T, _and_reduce) SHMEMDEV_ON_TEAM(D, N, T, _or_reduce) \
	SHMEMDEV_ON_TEAM(D, N, T, _xor_reduce)
#define SHMEMDEV_ORDERED_REDUCE(D, N, T) \
	SHMEMDEV_ON_TEAM(D, N, T, _max_reduce) SHMEMDEV_ON_TEAM(D, N, T, _min_reduce)
#define SHMEMDEV_ARITHMETIC_REDUCE(D, N, T) \
	SHMEMDEV_ON_TEAM(D, N, T, _sum_reduce) SHMEMDEV_ON_TEAM(D, N, T, _prod_reduce) \
	SHMEMDEV_SCANS(D, N, T)
#define SHMEMDEV_SCANS(D, N, T) \
	SHMEMDEV_ON_TEAM(D, N, T, _sum_inscan) SHMEMDEV_ON_TEAM(D, N, T, _sum_exscan)

/* Active-set routines have no generic form, so these rows carry no arguments. */
#define SHMEMDEV_ACTIVE_SET int PE_start, int logPE_stride, int PE_size
#define SHMEMDEV_ON_SET(D, op) \
	D(void, , op, (void *dest, const void *source, size_t nelems, SHMEMDEV_ACTIVE_SET, \
		       long *pSync), ())
#define SHMEMDEV_SET_MOVES(D, S) \
	SHMEMDEV_ON_SET(D, _collect##S) SHMEMDEV_ON_SET(D, _fcollect##S) \
	SHMEMDEV_ON_SET(D, _alltoall##S) \
	D(void, , _alltoalls##S, (void *dest, const void *source, ptrdiff_t dst, ptrdiff_t sst, \
				  size_t nelems, SHMEMDEV_ACTIVE_SET, long *pSync), ()) \
	D(void, , _broadcast##S, (void *dest, const void *source, size_t nelems, int PE_root, \
				  SHMEMDEV_ACTIVE_SET, long *pSync), ())
#define SHMEMDEV_TO_ALL(D, N, T, op) \
	D(void, N, op##_to_all, (T *dest, const T *source, int nreduce, SHMEMDEV_ACTIVE_SET, \
				 T *pWrk, long *pSync), ())
#define SHMEMDEV_BITWISE_TO_ALL(D, N, T) \
	SHMEMDEV_TO_ALL(D, N, T, _and) SHMEMDEV_TO_ALL(D, N, T, _or) SHMEMDEV_TO_ALL(D, N, T, _xor)
#define SHMEMDEV_ORDERED_TO_ALL(D, N, T) \
	SHMEMDEV_TO_ALL(D, N, T, _max) SHMEMDEV_TO_ALL(D, N, T, _min)
#define SHMEMDEV_ARITHMETIC_TO_ALL(D, N, T) \
	SHMEMDEV_TO_ALL(D, N, T, _sum) SHMEMDEV_TO_ALL(D, N, T, _prod)
/* clang-format on */

#define SHMEMDEV_LIST(...) __VA_ARGS__

#endif
