// SPDX-License-Identifier: MIT
/* Atomic addition on the floating types. */
#include "core/accumulate.h"
#include "api/api.h"

/* clang-format off */
#define TO(N, T) \
	(&(struct accumulator){ CALL, ctx_live(CALL, ctx), pe, sizeof(T), \
				&combiners[ELEMENT##N][COMBINE_sum_of_two] })
#define ACCUMULATE(unused, N, T) \
	X_ON_CTX(void, N, _atomic_add, (T *dest, T value, int pe), \
		 api_result(accumulate_one(TO(N, T), dest, &value))) \
	X_ON_CTX(T, N, _atomic_fetch_add, (T *dest, T value, int pe), \
		 api_result(accumulate_one(TO(N, T), dest, &value)); return value) \
	X_ON_CTX(void, N, _accumulate_rows, \
		 (T *table, size_t table_rows, const T *rows, const size_t *indices, size_t nrows, \
		  size_t width, int pe), \
		 api_result(accumulate_rows(TO(N, T), table, table_rows, rows, indices, nrows, width)))

SHMEMDEV_FLOATS(ACCUMULATE, )
/* clang-format on */
