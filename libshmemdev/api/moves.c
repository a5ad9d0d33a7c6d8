// SPDX-License-Identifier: MIT
/* The collectives that move data, on teams, in all their forms. */
#include "api/forms.h"

/* clang-format off */
#define ALL_FORMS(...) BLOCKING_FORM(__VA_ARGS__) LATER_FORMS(__VA_ARGS__)

#define EXTRA_MOVES(N, T, S, size) \
	ALL_FORMS(form_blocking, shmemx##N##_gather##S, ROOTED(COLL_GATHER, size), \
		  BUFFERS(T), size_t nelems, int PE_root) \
	ALL_FORMS(form_blocking, shmemx##N##_scatter##S, ROOTED(COLL_SCATTER, size), \
		  BUFFERS(T), size_t nelems, int PE_root) \
	ALL_FORMS(form_blocking, shmemx##N##_allgatherv##S, \
		  DESCRIBE(COLL_ALLGATHERV, size); \
		  (coll.varying = (struct varying){ .offsets = offsets, .counts = counts }), \
		  BUFFERS(T), const size_t *offsets, const size_t *counts) \
	ALL_FORMS(form_blocking, shmemx##N##_alltoallv##S, \
		  DESCRIBE(COLL_ALLTOALLV, size); \
		  (coll.varying = (struct varying){ capacity, received, offsets, counts }), \
		  T *dest, size_t capacity, size_t *received, const T *source, \
		  const size_t *offsets, const size_t *counts)
#define OF_STANDARD(N, T, S, size) \
	STANDARD_MOVES(STANDARD_FORM, form_blocking, shmem##N, T, S, size, true) \
	STANDARD_MOVES(LATER_FORMS, form_blocking, shmemx##N, T, S, size, true) \
	EXTRA_MOVES(N, T, S, size)
#define OF_STANDARD_TYPE(unused, N, T) OF_STANDARD(N, T, , sizeof(T))
#define OF_HALF(unused, N, T) \
	STANDARD_MOVES(ALL_FORMS, form_blocking, shmemx##N, T, , sizeof(T), true) \
	EXTRA_MOVES(N, T, , sizeof(T))

SHMEMDEV_RMA_TYPES(OF_STANDARD_TYPE, )
OF_STANDARD(, void, mem, 1)
SHMEMDEV_HALVES(OF_HALF, )
/* clang-format on */
