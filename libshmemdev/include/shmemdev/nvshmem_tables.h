/* SPDX-License-Identifier: MIT */
/*
 * The types and signatures of NVSHMEM's routines. Include <nvshmem.h>, not this file.
 *
 * A form F is one way to call: F(R, name, params, verb, arguments...) defines the routine @name in that
 * way, as a call of that form's function for @verb. Each argument after the verb is an expression.
 */
#ifndef SHMEMDEV_NVSHMEM_TABLES_H
#define SHMEMDEV_NVSHMEM_TABLES_H

/* clang-format off */
#define SHMEMDEV_NV_BITWISE_AMO_TYPES(X, A) \
	X(A, uint_, unsigned int) X(A, ulong_, unsigned long) X(A, ulonglong_, unsigned long long) \
	X(A, int32_, int32_t) X(A, int64_, int64_t) X(A, uint32_, uint32_t) X(A, uint64_, uint64_t)
#define SHMEMDEV_NV_AMO_TYPES(X, A) \
	SHMEMDEV_NV_BITWISE_AMO_TYPES(X, A) X(A, int_, int) X(A, long_, long) \
	X(A, longlong_, long long) X(A, size_, size_t) X(A, ptrdiff_, ptrdiff_t)
#define SHMEMDEV_NV_SWAP_TYPES(X, A) \
	SHMEMDEV_NV_AMO_TYPES(X, A) X(A, float_, float) X(A, double_, double)
#define SHMEMDEV_NV_WAIT_TYPES(X, A) \
	SHMEMDEV_NV_AMO_TYPES(X, A) X(A, short_, short) X(A, ushort_, unsigned short)
#define SHMEMDEV_NV_BITWISE_TYPES(X, A) \
	SHMEMDEV_NV_BITWISE_AMO_TYPES(X, A) X(A, size_, size_t) X(A, uchar_, unsigned char) \
	X(A, ushort_, unsigned short) X(A, int8_, int8_t) X(A, int16_, int16_t) \
	X(A, uint8_, uint8_t) X(A, uint16_, uint16_t)
#define SHMEMDEV_NV_TYPES(X, A) \
	SHMEMDEV_NV_BITWISE_TYPES(X, A) X(A, char_, char) X(A, schar_, signed char) \
	X(A, short_, short) X(A, int_, int) X(A, long_, long) X(A, longlong_, long long) \
	X(A, ptrdiff_, ptrdiff_t) X(A, float_, float) X(A, double_, double) X(A, half_, __half) \
	X(A, bfloat16_, __nv_bfloat16)

#define SHMEMDEV_NV_TRANSFER(size, dst, sst, is_get) \
	shmemdev::gpu::transfer{ dest, source, nelems, size, dst, sst, pe, is_get }
#define SHMEMDEV_NV_SIGNAL shmemdev::gpu::signal_update{ sig_addr, signal, sig_op }

#define SHMEMDEV_NV_MOVES(F, N, T, S, size, nbi) \
	F(void, N##put##S##nbi, (T *dest, const T *source, size_t nelems, int pe), \
	  move, SHMEMDEV_NV_TRANSFER(size, 1, 1, false)) \
	F(void, N##get##S##nbi, (T *dest, const T *source, size_t nelems, int pe), \
	  move, SHMEMDEV_NV_TRANSFER(size, 1, 1, true)) \
	F(void, N##put##S##_signal##nbi, (T *dest, const T *source, size_t nelems, \
	  uint64_t *sig_addr, uint64_t signal, int sig_op, int pe), \
	  move_and_signal, SHMEMDEV_NV_TRANSFER(size, 1, 1, false), SHMEMDEV_NV_SIGNAL)
#define SHMEMDEV_NV_CONTIGUOUS(F, N, T, S, size) \
	SHMEMDEV_NV_MOVES(F, N, T, S, size, ) SHMEMDEV_NV_MOVES(F, N, T, S, size, _nbi)
#define SHMEMDEV_NV_RMA(F, N, T, S, size) \
	SHMEMDEV_NV_CONTIGUOUS(F, N, T, S, size) \
	F(void, N##iput##S, (T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, \
	  size_t nelems, int pe), move, SHMEMDEV_NV_TRANSFER(size, dst, sst, false)) \
	F(void, N##iget##S, (T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, \
	  size_t nelems, int pe), move, SHMEMDEV_NV_TRANSFER(size, dst, sst, true))

#define SHMEMDEV_NV_COLLECTIVE(what, size, root, op, kind) \
	shmemdev::gpu::collective{ shmemdev::gpu::what, team, dest, source, nelems, size, root, \
				   shmemdev::gpu::op, kind }
#define SHMEMDEV_NV_COPYING(what, size, root) \
	SHMEMDEV_NV_COLLECTIVE(what, size, root, FOLD_NONE, shmemdev::gpu::UNSIGNED_INTEGER)
#define SHMEMDEV_NV_EXCHANGES(F, N, T, S, size) \
	F(int, N##broadcast##S, (nvshmem_team_t team, T *dest, const T *source, size_t nelems, \
	  int root), run_collective, SHMEMDEV_NV_COPYING(COLL_BROADCAST, size, root)) \
	F(int, N##fcollect##S, (nvshmem_team_t team, T *dest, const T *source, size_t nelems), \
	  run_collective, SHMEMDEV_NV_COPYING(COLL_FCOLLECT, size, 0)) \
	F(int, N##alltoall##S, (nvshmem_team_t team, T *dest, const T *source, size_t nelems), \
	  run_collective, SHMEMDEV_NV_COPYING(COLL_ALLTOALL, size, 0))
#define SHMEMDEV_NV_FOLD(F, name, T, what, op) \
	F(int, name, (nvshmem_team_t team, T *dest, const T *source, size_t nelems), run_collective, \
	  SHMEMDEV_NV_COLLECTIVE(what, sizeof(T), 0, op, shmemdev::gpu::number_of(dest)))
#define SHMEMDEV_NV_FOLDS(F, name, T, op) \
	SHMEMDEV_NV_FOLD(F, name##reduce, T, COLL_REDUCE, op) \
	SHMEMDEV_NV_FOLD(F, name##reducescatter, T, COLL_REDUCESCATTER, op)

#define SHMEMDEV_NV_TYPED(F, N, T) \
	SHMEMDEV_NV_RMA(F, N, T, , sizeof(T)) SHMEMDEV_NV_EXCHANGES(F, N, T, , sizeof(T)) \
	SHMEMDEV_NV_FOLDS(F, N##sum_, T, FOLD_SUM) SHMEMDEV_NV_FOLDS(F, N##prod_, T, FOLD_PROD) \
	SHMEMDEV_NV_FOLDS(F, N##max_, T, FOLD_MAX) SHMEMDEV_NV_FOLDS(F, N##min_, T, FOLD_MIN)
#define SHMEMDEV_NV_BITWISE(F, N, T) \
	SHMEMDEV_NV_FOLDS(F, N##and_, T, FOLD_AND) SHMEMDEV_NV_FOLDS(F, N##or_, T, FOLD_OR) \
	SHMEMDEV_NV_FOLDS(F, N##xor_, T, FOLD_XOR)

/* The routines that every form has */
#define SHMEMDEV_NV_FORM(F) \
	SHMEMDEV_NV_TYPES(SHMEMDEV_NV_TYPED, F) SHMEMDEV_NV_BITWISE_TYPES(SHMEMDEV_NV_BITWISE, F) \
	SHMEMDEV_NV_RMA(F, , void, 8, 1) SHMEMDEV_NV_RMA(F, , void, 16, 2) \
	SHMEMDEV_NV_RMA(F, , void, 32, 4) SHMEMDEV_NV_RMA(F, , void, 64, 8) \
	SHMEMDEV_NV_RMA(F, , void, 128, 16) SHMEMDEV_NV_CONTIGUOUS(F, , void, mem, 1) \
	SHMEMDEV_NV_EXCHANGES(F, , void, mem, 1) \
	F(int, barrier, (nvshmem_team_t team), run_collective, shmemdev::gpu::sync_of(team)) \
	F(int, team_sync, (nvshmem_team_t team), run_collective, shmemdev::gpu::sync_of(team)) \
	F(int, sync, (nvshmem_team_t team), run_collective, shmemdev::gpu::sync_of(team))

#define SHMEMDEV_NV_UNTIL(T, count, status, value, values) \
	shmemdev::gpu::condition{ ivars, count, sizeof(T), shmemdev::gpu::number_of(ivars), status, \
				  cmp, shmemdev::gpu::bits_of<T>(value), values }
/* clang-format on */

#endif
