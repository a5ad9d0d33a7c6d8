// SPDX-License-Identifier: MIT
/* The table of all collectives that move data. */
#include "collective.h"

#define ENDS(T) (T *)c->dest, (const T *)c->source
#define ON_TEAM(CALL, f, T) (c->result = CALL(f, c->team, ENDS(T), c->n))
#define ROOTED(CALL, f, T) (c->result = CALL(f, c->team, ENDS(T), c->n, c->root))
#define STRIDED(CALL, f, T) (c->result = CALL(f, c->team, ENDS(T), c->dst, c->sst, c->n))

RMA_TYPES(TYPED_AND_GENERIC, broadcast, ROOTED, BROADCAST)
RMA_TYPES(TYPED_AND_GENERIC, collect, ON_TEAM, COLLECT)
RMA_TYPES(TYPED_AND_GENERIC, fcollect, ON_TEAM, FCOLLECT)
RMA_TYPES(TYPED_AND_GENERIC, alltoall, ON_TEAM, ALLTOALL)
RMA_TYPES(TYPED_AND_GENERIC, alltoalls, STRIDED, ALLTOALLS)
NAMED(broadcastmem, char, ROOTED, BROADCAST)
NAMED(collectmem, char, ON_TEAM, COLLECT)
NAMED(fcollectmem, char, ON_TEAM, FCOLLECT)
NAMED(alltoallmem, char, ON_TEAM, ALLTOALL)
NAMED(alltoallsmem, char, STRIDED, ALLTOALLS)

BITWISE_REDUCE_TYPES(TYPED_AND_GENERIC, and_reduce, ON_TEAM, AND)
BITWISE_REDUCE_TYPES(TYPED_AND_GENERIC, or_reduce, ON_TEAM, OR)
BITWISE_REDUCE_TYPES(TYPED_AND_GENERIC, xor_reduce, ON_TEAM, XOR)
RMA_TYPES(TYPED_AND_GENERIC, max_reduce, ON_TEAM, MAX)
RMA_TYPES(TYPED_AND_GENERIC, min_reduce, ON_TEAM, MIN)
SUM_TYPES(TYPED_AND_GENERIC, sum_reduce, ON_TEAM, SUM)
SUM_TYPES(TYPED_AND_GENERIC, prod_reduce, ON_TEAM, PROD)
SUM_TYPES(TYPED_AND_GENERIC, sum_inscan, ON_TEAM, INSCAN)
SUM_TYPES(TYPED_AND_GENERIC, sum_exscan, ON_TEAM, EXSCAN)

#define SET c->start, c->log_stride, c->size
#define ON_SET(CALL, f, T) CALL(f, ENDS(T), c->n, SET, c->psync)
#define ROOTED_ON_SET(CALL, f, T) CALL(f, ENDS(T), c->n, c->root, SET, c->psync)
#define STRIDED_ON_SET(CALL, f, T) CALL(f, ENDS(T), c->dst, c->sst, c->n, SET, c->psync)
#define TO_ALL(CALL, f, T) CALL(f, ENDS(T), (int)c->n, SET, (T *)c->work, c->psync)

#define SIZED_FAMILY(bits, T)                                            \
	NAMED(broadcast##bits, T, ROOTED_ON_SET, ACTIVE_SET | BROADCAST) \
	NAMED(collect##bits, T, ON_SET, ACTIVE_SET | COLLECT)            \
	NAMED(fcollect##bits, T, ON_SET, ACTIVE_SET | FCOLLECT)          \
	NAMED(alltoall##bits, T, ON_SET, ACTIVE_SET | ALLTOALL)          \
	NAMED(alltoalls##bits, T, STRIDED_ON_SET, ACTIVE_SET | ALLTOALLS)

SIZED_FAMILY(32, uint32_t)
SIZED_FAMILY(64, uint64_t)
OLD_INTEGER_TYPES(TYPED, and_to_all, TO_ALL, ACTIVE_SET | AND)
OLD_INTEGER_TYPES(TYPED, or_to_all, TO_ALL, ACTIVE_SET | OR)
OLD_INTEGER_TYPES(TYPED, xor_to_all, TO_ALL, ACTIVE_SET | XOR)
OLD_MAX_TYPES(TYPED, max_to_all, TO_ALL, ACTIVE_SET | MAX)
OLD_MAX_TYPES(TYPED, min_to_all, TO_ALL, ACTIVE_SET | MIN)
OLD_SUM_TYPES(TYPED, sum_to_all, TO_ALL, ACTIVE_SET | SUM)
OLD_SUM_TYPES(TYPED, prod_to_all, TO_ALL, ACTIVE_SET | PROD)
