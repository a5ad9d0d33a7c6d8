/* SPDX-License-Identifier: MIT */
/* Types and constants of OpenSHMEM. Their values are ABI. Include <shmem.h>, not this file. */
#ifndef SHMEMDEV_DEFS_H
#define SHMEMDEV_DEFS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define SHMEMDEV_BEGIN_DECLS                               \
	_Pragma("GCC visibility push(default)") extern "C" \
	{
#define SHMEMDEV_END_DECLS \
	}                  \
	_Pragma("GCC visibility pop")
#define SHMEMDEV_HANDLE(type, number) (reinterpret_cast<type>(number))
#else
#define SHMEMDEV_BEGIN_DECLS _Pragma("GCC visibility push(default)")
#define SHMEMDEV_END_DECLS _Pragma("GCC visibility pop")
#define SHMEMDEV_HANDLE(type, number) ((type)(number))
#endif

/* Defined by this implementation alone, for programs that adapt to their library. */
#define SHMEMDEV 1

#define SHMEM_MAJOR_VERSION 1
#define SHMEM_MINOR_VERSION 6
#define SHMEM_MAX_NAME_LEN 256
#define SHMEM_VENDOR_STRING "shmemdev"

#define SHMEM_THREAD_SINGLE 0
#define SHMEM_THREAD_FUNNELED 1
#define SHMEM_THREAD_SERIALIZED 2
#define SHMEM_THREAD_MULTIPLE 3

/* One bit for each outcome that satisfies the comparison: less, equal, greater. */
#define SHMEM_CMP_LT 1
#define SHMEM_CMP_EQ 2
#define SHMEM_CMP_LE 3
#define SHMEM_CMP_GT 4
#define SHMEM_CMP_NE 5
#define SHMEM_CMP_GE 6

#define SHMEM_SIGNAL_SET 0
#define SHMEM_SIGNAL_ADD 1

#define SHMEM_MALLOC_ATOMICS_REMOTE 1L
#define SHMEM_MALLOC_SIGNAL_REMOTE 2L

#define SHMEM_CTX_SERIALIZED 1L
#define SHMEM_CTX_PRIVATE 2L
#define SHMEM_CTX_NOSTORE 4L

#define SHMEM_CTX_SESSION_BATCH 1L
#define SHMEM_CTX_SESSION_TOTAL_OPS 1L

#define SHMEM_TEAM_NUM_CONTEXTS 1L

/* Handles are small numbers in a pointer's clothes: constant, and cheap to validate. */
typedef struct shmemdev_ctx_handle *shmem_ctx_t;
typedef struct shmemdev_team_handle *shmem_team_t;

#define SHMEM_CTX_INVALID SHMEMDEV_HANDLE(shmem_ctx_t, 0)
#define SHMEM_CTX_DEFAULT SHMEMDEV_HANDLE(shmem_ctx_t, 1)
#define SHMEM_TEAM_INVALID SHMEMDEV_HANDLE(shmem_team_t, 0)
#define SHMEM_TEAM_WORLD SHMEMDEV_HANDLE(shmem_team_t, 1)
#define SHMEM_TEAM_SHARED SHMEMDEV_HANDLE(shmem_team_t, 2)

/**
 * typedef shmem_team_config_t - What a new team is asked to provide.
 * @num_contexts: Contexts to be created from it. Any team can have them, whatever this says.
 */
typedef struct {
	int num_contexts;
} shmem_team_config_t;

/**
 * typedef shmem_ctx_session_config_t - Hints for a session.
 * @total_ops: The most operations expected in it.
 */
typedef struct {
	size_t total_ops;
} shmem_ctx_session_config_t;

__extension__ typedef float _Complex shmemdev_complexf_t;
__extension__ typedef double _Complex shmemdev_complexd_t;

/* Deprecated. The sizes are equal, so that a pSync sized for one collective serves any. */
#define SHMEM_SYNC_VALUE 0L
#define SHMEM_SYNC_SIZE 128
#define SHMEM_ALLTOALL_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_ALLTOALLS_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_BARRIER_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_BCAST_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_COLLECT_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_REDUCE_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_REDUCE_MIN_WRKDATA_SIZE 16

#define _SHMEM_MAJOR_VERSION SHMEM_MAJOR_VERSION
#define _SHMEM_MINOR_VERSION SHMEM_MINOR_VERSION
#define _SHMEM_MAX_NAME_LEN SHMEM_MAX_NAME_LEN
#define _SHMEM_VENDOR_STRING SHMEM_VENDOR_STRING
#define _SHMEM_CMP_EQ SHMEM_CMP_EQ
#define _SHMEM_CMP_NE SHMEM_CMP_NE
#define _SHMEM_CMP_LT SHMEM_CMP_LT
#define _SHMEM_CMP_LE SHMEM_CMP_LE
#define _SHMEM_CMP_GT SHMEM_CMP_GT
#define _SHMEM_CMP_GE SHMEM_CMP_GE
#define _SHMEM_SYNC_VALUE SHMEM_SYNC_VALUE
#define _SHMEM_ALLTOALL_SYNC_SIZE SHMEM_ALLTOALL_SYNC_SIZE
#define _SHMEM_ALLTOALLS_SYNC_SIZE SHMEM_ALLTOALLS_SYNC_SIZE
#define _SHMEM_BARRIER_SYNC_SIZE SHMEM_BARRIER_SYNC_SIZE
#define _SHMEM_BCAST_SYNC_SIZE SHMEM_BCAST_SYNC_SIZE
#define _SHMEM_COLLECT_SYNC_SIZE SHMEM_COLLECT_SYNC_SIZE
#define _SHMEM_REDUCE_SYNC_SIZE SHMEM_REDUCE_SYNC_SIZE
#define _SHMEM_REDUCE_MIN_WRKDATA_SIZE SHMEM_REDUCE_MIN_WRKDATA_SIZE

#endif
