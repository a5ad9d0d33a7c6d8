/* SPDX-License-Identifier: MIT */
/*
 * Every prototype of OpenSHMEM. Include <shmem.h>, not this file: it is read once for the plain
 * names and once for the profiling names, which SHMEMDEV_NAME() spells.
 */

#define SHMEMDEV_PLAIN(R, N, op, params, args) R SHMEMDEV_NAME(shmem##N##op) params;
#define SHMEMDEV_BOTH(R, N, op, params, args) \
	R SHMEMDEV_NAME(shmem##N##op) params; \
	R SHMEMDEV_NAME(shmem_ctx##N##op)(shmem_ctx_t ctx, SHMEMDEV_LIST params);

SHMEMDEV_BEGIN_DECLS

/* clang-format off */
/* Setup, exit and queries */
void SHMEMDEV_NAME(shmem_init)(void);
int SHMEMDEV_NAME(shmem_init_thread)(int requested, int *provided);
void SHMEMDEV_NAME(shmem_finalize)(void);
void SHMEMDEV_NAME(shmem_global_exit)(int status) __attribute__((__noreturn__));
void SHMEMDEV_NAME(shmem_query_initialized)(int *initialized);
void SHMEMDEV_NAME(shmem_query_thread)(int *provided);
int SHMEMDEV_NAME(shmem_my_pe)(void);
int SHMEMDEV_NAME(shmem_n_pes)(void);
int SHMEMDEV_NAME(shmem_pe_accessible)(int pe);
int SHMEMDEV_NAME(shmem_addr_accessible)(const void *addr, int pe);
void *SHMEMDEV_NAME(shmem_ptr)(const void *dest, int pe);
void SHMEMDEV_NAME(shmem_info_get_version)(int *major, int *minor);
void SHMEMDEV_NAME(shmem_info_get_name)(char *name);
void SHMEMDEV_NAME(shmem_pcontrol)(int level, ...);

/* The symmetric heap */
void *SHMEMDEV_NAME(shmem_malloc)(size_t size);
void *SHMEMDEV_NAME(shmem_malloc_with_hints)(size_t size, long hints);
void *SHMEMDEV_NAME(shmem_calloc)(size_t count, size_t size);
void *SHMEMDEV_NAME(shmem_align)(size_t alignment, size_t size);
void *SHMEMDEV_NAME(shmem_realloc)(void *ptr, size_t size);
void SHMEMDEV_NAME(shmem_free)(void *ptr);

/* Teams */
int SHMEMDEV_NAME(shmem_team_my_pe)(shmem_team_t team);
int SHMEMDEV_NAME(shmem_team_n_pes)(shmem_team_t team);
int SHMEMDEV_NAME(shmem_team_get_config)(shmem_team_t team, long config_mask,
					 shmem_team_config_t *config);
int SHMEMDEV_NAME(shmem_team_translate_pe)(shmem_team_t src_team, int src_pe,
					   shmem_team_t dest_team);
int SHMEMDEV_NAME(shmem_team_split_strided)(shmem_team_t parent_team, int start, int stride,
					    int size, const shmem_team_config_t *config,
					    long config_mask, shmem_team_t *new_team);
int SHMEMDEV_NAME(shmem_team_split_2d)(shmem_team_t parent_team, int xrange,
				       const shmem_team_config_t *xaxis_config, long xaxis_mask,
				       shmem_team_t *xaxis_team,
				       const shmem_team_config_t *yaxis_config, long yaxis_mask,
				       shmem_team_t *yaxis_team);
void SHMEMDEV_NAME(shmem_team_destroy)(shmem_team_t team);
void *SHMEMDEV_NAME(shmem_team_ptr)(shmem_team_t team, const void *dest, int pe);

/* Contexts and sessions */
int SHMEMDEV_NAME(shmem_ctx_create)(long options, shmem_ctx_t *ctx);
int SHMEMDEV_NAME(shmem_team_create_ctx)(shmem_team_t team, long options, shmem_ctx_t *ctx);
void SHMEMDEV_NAME(shmem_ctx_destroy)(shmem_ctx_t ctx);
int SHMEMDEV_NAME(shmem_ctx_get_team)(shmem_ctx_t ctx, shmem_team_t *team);
void SHMEMDEV_NAME(shmem_ctx_session_start)(shmem_ctx_t ctx, long options,
					    const shmem_ctx_session_config_t *config,
					    long config_mask);
void SHMEMDEV_NAME(shmem_ctx_session_stop)(shmem_ctx_t ctx);

/* Puts, gets and atomics, each with and without a context */
SHMEMDEV_RMA_TYPES(SHMEMDEV_RMA, SHMEMDEV_BOTH)
SHMEMDEV_RMA_SIZES(SHMEMDEV_SIZED_RMA, SHMEMDEV_BOTH)
SHMEMDEV_CONTIGUOUS(SHMEMDEV_BOTH, , void, mem)
SHMEMDEV_AMO_TYPES(SHMEMDEV_AMO, SHMEMDEV_BOTH)
SHMEMDEV_EXTENDED_AMO_TYPES(SHMEMDEV_EXTENDED_AMO, SHMEMDEV_BOTH)
SHMEMDEV_BITWISE_AMO_TYPES(SHMEMDEV_BITWISE_AMO, SHMEMDEV_BOTH)

/* Signals */
SHMEMDEV_BOTH(void, , _signal_add, (uint64_t *sig_addr, uint64_t sig_value, int pe), ())
SHMEMDEV_BOTH(void, , _signal_set, (uint64_t *sig_addr, uint64_t sig_value, int pe), ())
uint64_t SHMEMDEV_NAME(shmem_signal_fetch)(const uint64_t *sig_addr);
uint64_t SHMEMDEV_NAME(shmem_signal_wait_until)(uint64_t *sig_addr, int cmp, uint64_t cmp_value);

/* Waits and tests */
SHMEMDEV_WAIT_TYPES(SHMEMDEV_WAIT, SHMEMDEV_PLAIN)
SHMEMDEV_WAIT_TYPES(SHMEMDEV_WAIT_SET, SHMEMDEV_PLAIN)

/* Ordering and locks */
void SHMEMDEV_NAME(shmem_fence)(void);
void SHMEMDEV_NAME(shmem_ctx_fence)(shmem_ctx_t ctx);
void SHMEMDEV_NAME(shmem_quiet)(void);
void SHMEMDEV_NAME(shmem_ctx_quiet)(shmem_ctx_t ctx);
SHMEMDEV_BOTH(void, , _pe_quiet, (const int *target_pes, size_t npes), ())
void SHMEMDEV_NAME(shmem_set_lock)(long *lock);
int SHMEMDEV_NAME(shmem_test_lock)(long *lock);
void SHMEMDEV_NAME(shmem_clear_lock)(long *lock);

/* Collectives */
void SHMEMDEV_NAME(shmem_barrier_all)(void);
void SHMEMDEV_NAME(shmem_sync_all)(void);
int SHMEMDEV_NAME(shmem_team_sync)(shmem_team_t team);
SHMEMDEV_RMA_TYPES(SHMEMDEV_MOVES, SHMEMDEV_PLAIN)
SHMEMDEV_TEAM_MOVES(SHMEMDEV_PLAIN, , void, mem)
SHMEMDEV_BITWISE_REDUCE_TYPES(SHMEMDEV_BITWISE_REDUCE, SHMEMDEV_PLAIN)
SHMEMDEV_RMA_TYPES(SHMEMDEV_ORDERED_REDUCE, SHMEMDEV_PLAIN)
SHMEMDEV_ARITHMETIC_TYPES(SHMEMDEV_ARITHMETIC_REDUCE, SHMEMDEV_PLAIN)

/* Deprecated. The parentheses keep the C11 generics of the same names away. */
void SHMEMDEV_NAME(start_pes)(int npes);
int SHMEMDEV_NAME(_my_pe)(void);
int SHMEMDEV_NAME(_num_pes)(void);
void *SHMEMDEV_NAME(shmalloc)(size_t size);
void *SHMEMDEV_NAME(shmemalign)(size_t alignment, size_t size);
void *SHMEMDEV_NAME(shrealloc)(void *ptr, size_t size);
void SHMEMDEV_NAME(shfree)(void *ptr);
long (SHMEMDEV_NAME(shmem_swap))(long *dest, long value, int pe);
void (SHMEMDEV_NAME(shmem_wait))(long *ivar, long cmp_value);
void (SHMEMDEV_NAME(shmem_wait_until))(long *ivar, int cmp, long cmp_value);
void SHMEMDEV_NAME(shmem_barrier)(SHMEMDEV_ACTIVE_SET, long *pSync);
void (SHMEMDEV_NAME(shmem_sync))(SHMEMDEV_ACTIVE_SET, long *pSync);
SHMEMDEV_AMO_TYPES(SHMEMDEV_OLD_AMO, SHMEMDEV_PLAIN)
SHMEMDEV_EXTENDED_AMO_TYPES(SHMEMDEV_OLD_EXTENDED_AMO, SHMEMDEV_PLAIN)
SHMEMDEV_OLD_INTEGER_TYPES(SHMEMDEV_OLD_WAIT, SHMEMDEV_PLAIN)
SHMEMDEV_ACTIVE_SET_SIZES(SHMEMDEV_SET_MOVES, SHMEMDEV_PLAIN)
SHMEMDEV_OLD_INTEGER_TYPES(SHMEMDEV_BITWISE_TO_ALL, SHMEMDEV_PLAIN)
SHMEMDEV_OLD_ORDERED_TYPES(SHMEMDEV_ORDERED_TO_ALL, SHMEMDEV_PLAIN)
SHMEMDEV_OLD_ARITHMETIC_TYPES(SHMEMDEV_ARITHMETIC_TO_ALL, SHMEMDEV_PLAIN)

/* Removed from the standard. Memory is coherent, so there is nothing for them to do. */
void SHMEMDEV_NAME(shmem_clear_cache_inv)(void);
void SHMEMDEV_NAME(shmem_set_cache_inv)(void);
void SHMEMDEV_NAME(shmem_clear_cache_line_inv)(void *dest);
void SHMEMDEV_NAME(shmem_set_cache_line_inv)(void *dest);
void SHMEMDEV_NAME(shmem_udcflush)(void);
void SHMEMDEV_NAME(shmem_udcflush_line)(void *dest);
/* clang-format on */

SHMEMDEV_END_DECLS

#undef SHMEMDEV_PLAIN
#undef SHMEMDEV_BOTH
