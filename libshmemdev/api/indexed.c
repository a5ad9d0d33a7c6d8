// SPDX-License-Identifier: MIT
/* Indexed puts, gets and additions. */
#include "route/indexed.h"
#include "api/api.h"

/* clang-format off */
#define RUN(kind, table, local, size, pes, one_pe) \
	api_result(indexed_do(ctx_live(CALL, ctx), \
			      &(struct indexed){ kind, CALL, (char *)(table), (char *)(local), \
						 indices, nelems, size, pes, one_pe }))
#define FORMS(N, T, op, kind, table, local, size) \
	X_ON_CTX(void, N, op, (SHMEMDEV_INDEXED_PARAMS(T), int pe), \
		 RUN(kind, table, local, size, &pe, true)) \
	X_ON_CTX(void, N, op##_pes, (SHMEMDEV_INDEXED_PARAMS(T), const int *pes), \
		 RUN(kind, table, local, size, pes, false))
#define MOVES(N, T, S, size) \
	FORMS(N, T, _ixput##S, OP_PUT, dest, source, size) \
	FORMS(N, T, _ixget##S, OP_GET, source, dest, size)
#define TYPED(unused, N, T) MOVES(N, T, , sizeof(T))
#define SIZED(unused, S) MOVES(, void, S, (S) / 8)
#define ADDS(unused, N, T) FORMS(N, T, _ixadd, OP_ADD, dest, source, sizeof(T))

SHMEMDEV_RMA_TYPES(TYPED, )
SHMEMDEV_RMA_SIZES(SIZED, )
SHMEMDEV_AMO_TYPES(ADDS, )
/* clang-format on */
