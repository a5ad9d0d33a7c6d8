/* SPDX-License-Identifier: MIT */
/*
 * How a public routine is defined. The files of this folder only adapt signatures: the logic is
 * in the layers below, in ordinary functions.
 */
#ifndef SHMEMDEV_API_H
#define SHMEMDEV_API_H

#define SHMEMDEV_NO_GENERICS
#include "pshmem.h"
#include "shmemx.h"

#include "route/ctx.h"

/* Starts the definition of the profiling name, and makes the plain name a weak alias of it. */
#define API(R, name, params)                                                     \
	extern __typeof__(p##name) name __attribute__((weak, alias("p" #name))); \
	R p##name params

/* The plain name of the routine being defined, for messages. It is a constant. */
#define CALL (&__func__[__func__[0] == 'p'])

/* clang-format off */
#define ROUTINE(R, name, params, ...) API(R, name, params) { __VA_ARGS__; }

/* A routine on the default context. Its body sees it as @ctx. */
#define ON_DEFAULT(R, name, params, ...) \
	ROUTINE(R, name, params, struct ctx *ctx = ctx_of(SHMEM_CTX_DEFAULT); __VA_ARGS__)

/* The same, and its twin that takes a context. */
#define ON_CTX(R, N, op, params, ...) \
	ON_DEFAULT(R, shmem##N##op, params, __VA_ARGS__) \
	ROUTINE(R, shmem_ctx##N##op, (shmem_ctx_t handle, SHMEMDEV_LIST params), \
		struct ctx *ctx = ctx_of(handle); __VA_ARGS__)

/* An extension has no profiling name. */
#define X_ON_CTX(R, N, op, params, ...) \
	R shmemx##N##op params { struct ctx *ctx = ctx_of(SHMEM_CTX_DEFAULT); __VA_ARGS__; } \
	R shmemx_ctx##N##op(shmem_ctx_t handle, SHMEMDEV_LIST params) \
	{ struct ctx *ctx = ctx_of(handle); __VA_ARGS__; }
/* clang-format on */

#endif
