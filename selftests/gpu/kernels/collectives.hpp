/* SPDX-License-Identifier: MIT */
/* The table of collectives, which several files fill so that they compile side by side. */
#ifndef SELFTESTS_COLLECTIVES_HPP
#define SELFTESTS_COLLECTIVES_HPP

#include <type_traits>

#include "tests.hpp"

enum collective {
	BROADCAST,
	FCOLLECT,
	ALLTOALL,
	/* From here on they have both a reduce and a reducescatter. */
	SUM,
	PROD,
	MAX,
	MIN,
	AND,
	OR,
	XOR,
};

enum number {
	UNSIGNED,
	SIGNED,
	REAL,
	HALF,
	BFLOAT16,
};

struct operation {
	int collective;
	bool scatters;
	nvshmem_team_t team;
	void *dest, *source;
	size_t count;
	int root;
	int *result; /* in GPU memory */
};

struct collective_row {
	const char *name;
	size_t size;
	number kind;
	int last;
	void (*forms[FORMS])(operation);
};

extern const std::vector<collective_row> bitwise_rows, other_rows;

template <typename T> constexpr number kind_of()
{
	return std::is_same<T, __half>::value	     ? HALF :
	       std::is_same<T, __nv_bfloat16>::value ? BFLOAT16 :
	       std::is_floating_point<T>::value	     ? REAL :
	       std::is_signed<T>::value		     ? SIGNED :
						       UNSIGNED;
}

/* clang-format off */
#define OPERANDS(T) o.team, static_cast<T *>(o.dest), static_cast<T *>(o.source), o.count
#define MOVES(pre, S, post, T, ...) \
	case BROADCAST: err = pre##broadcast##S##post(OPERANDS(T), o.root, ##__VA_ARGS__); break; \
	case FCOLLECT: err = pre##fcollect##S##post(OPERANDS(T), ##__VA_ARGS__); break; \
	case ALLTOALL: err = pre##alltoall##S##post(OPERANDS(T), ##__VA_ARGS__); break;
#define FOLD(name, pre, post, T, ...) \
	case name: \
		err = o.scatters ? pre##_reducescatter##post(OPERANDS(T), ##__VA_ARGS__) : \
				   pre##_reduce##post(OPERANDS(T), ##__VA_ARGS__); \
		break;
#define ARITHMETIC(pre, S, post, ...) \
	MOVES(pre, S, post, __VA_ARGS__) \
	FOLD(SUM, pre##sum, post, __VA_ARGS__) FOLD(PROD, pre##prod, post, __VA_ARGS__) \
	FOLD(MAX, pre##max, post, __VA_ARGS__) FOLD(MIN, pre##min, post, __VA_ARGS__)
#define BITWISE(pre, S, post, ...) \
	ARITHMETIC(pre, S, post, __VA_ARGS__) FOLD(AND, pre##and, post, __VA_ARGS__) \
	FOLD(OR, pre##or, post, __VA_ARGS__) FOLD(XOR, pre##xor, post, __VA_ARGS__)

#define SWITCH(...) int err = -1; switch (o.collective) { __VA_ARGS__ }
#define FUNCTIONS(name, N, S, T, CASES) \
	static __global__ void name##_thread(operation o) \
	{ SWITCH(CASES(nvshmem_##N, S, , T)) *o.result = err; } \
	static __global__ void name##_warp(operation o) \
	{ if (takes_part(WARP)) { SWITCH(CASES(nvshmemx_##N, S, _warp, T)) if (err) *o.result = err; } } \
	static __global__ void name##_block(operation o) \
	{ SWITCH(CASES(nvshmemx_##N, S, _block, T)) if (err) *o.result = err; } \
	static void name##_stream(operation o) \
	{ SWITCH(CASES(nvshmemx_##N, S, _on_stream, T, stream)) CHECK(!err); } \
	static void name##_host(operation o) { SWITCH(CASES(nvshmem_##N, S, , T)) CHECK(!err); }
#define ROW(N, T, last) \
	{ #N, sizeof(T), kind_of<T>(), last, \
	  { of_##N##_thread, of_##N##_warp, of_##N##_block, of_##N##_stream, of_##N##_host } },
/* clang-format on */

#endif
