/* SPDX-License-Identifier: MIT */
/*
 * OpenSHMEM 1.6 for C and C++. The comments that open with two stars, here and in the headers below,
 * are the source of the manual pages.
 *
 *   shmemdev/defs.h      types and constants
 *   shmemdev/tables.h    the type tables, and the signature of each typed routine
 *   shmemdev/routines.h  every prototype
 *   shmemdev/identity.h  shmem_my_pe and shmem_n_pes as inline code
 *   shmemdev/inline.h    with -DSHMEMX_INLINE, the small operations as inline code
 *   shmemdev/generics.h  the C11 generics, and the same names as C++ overloads
 */
#ifndef SHMEM_H
#define SHMEM_H

/**
 * DOC: shmemdev(7) - OpenSHMEM 1.6 for Linux
 *
 * A job is several copies of a program, called PEs. Each can read, write and update the symmetric
 * memory of the others without their help. Symmetric memory is what shmem_malloc() returns, and the
 * globals and statics of the executable. A PE names such an object on another PE by its own address
 * of it, and that PE's number.
 *
 *   oshcc -O2 ring.c -o ring
 *   oshrun -n 4 ./ring
 *
 * oshcc(1) builds a program, and oshrun(1) starts it. Neither needs root or the kernel module.
 * docs/guide.md goes from a first program to a tuned one. The names that start with shmem_ are the
 * standard's, and are in <shmem.h>. Those that start with shmemx_ are extensions, and are in
 * <shmemx.h>. The experimental CUDA and NVSHMEM headers start at shmemx_cuda_register(3) and
 * nvshmem(3).
 */

/**
 * DOC: Reading the pages
 *
 * A page describes a family of routines, and man finds it under the name of any of them. In a name,
 * TYPE stands for a type such as long, SIZE for the bits in an element, and OP for an operation
 * such as sum. So shmem_TYPE_put stands for shmem_long_put, among others. In C11 and C++, a generic
 * name such as shmem_put picks the type from its arguments. Deprecated generic names are in C11
 * only.
 *
 * A type's name is its name in C, but for these:
 *
 *   schar, uchar          signed char, unsigned char
 *   ushort, uint, ulong   unsigned short, int and long
 *   longlong, ulonglong   long long, unsigned long long
 *   longdouble            long double
 *   int8 ... uint64       int8_t ... uint64_t
 *   size, ptrdiff         size_t, ptrdiff_t
 *   complexf, complexd    float _Complex, double _Complex
 *   half, bfloat16        shmemx_half_t, shmemx_bfloat16_t
 *
 * If another OpenSHMEM's pages are installed too, ask for these by their section, as in "man
 * 3shmemdev shmem_put".
 */

/**
 * DOC: When a call goes wrong
 *
 * A mistake, such as a PE number that is out of range, ends the whole job with status 1 and one
 * line that names the PE, the call and the value:
 *
 *   shmemdev: PE 1: shmem_long_p: PE 2 is out of range (the job has 2 PEs)
 *
 * Most routines also fail in that way before shmem_init() and after the last shmem_finalize(). A
 * forked child is not a PE: such a call ends the child, and the job goes on.
 *
 * The job's first wait of more than a minute is reported, with who waits for whom.
 * SHMEMDEV_REPORT_AFTER changes that time, and SHMEMDEV_TIMEOUT turns a long wait into an error.
 * docs/troubleshooting.md explains each message, and docs/variables.md each variable.
 *
 * In a communicator, which shmemx_comm_create() makes, a mistake fails that communicator and not
 * the process. Errors from which a program can recover are returned, by the routines that have a
 * result:
 *
 *   -1                    the team is SHMEM_TEAM_INVALID
 *   SHMEMX_ERR_TIMEOUT    the deadline has passed
 *   SHMEMX_ERR_PE_FAILED  a PE has died, in a job that survives
 *   SHMEMX_ERR_COMM       the team's communicator has failed
 *   SHMEMX_ERR_OVERFLOW   an alltoallv sent a member more than its buffer holds
 */

/**
 * DOC: Files
 *
 * The documents that the pages cite, such as docs/guide.md, are in share/doc/shmemdev under the
 * prefix of the installation. With the Debian packages that is /usr/share/doc/shmemdev, from
 * shmemdev-doc.
 *
 * See: shmemperf(1), shmemtool(8)
 */

/**
 * DOC: Common arguments
 *
 * @ctx: The context. PE numbers count in its team, and the call is ordered and completed by
 *       shmem_ctx_fence() and shmem_ctx_quiet() on it. A routine without @ctx uses
 *       SHMEM_CTX_DEFAULT, which is the context of shmem_fence(), shmem_quiet() and the barriers.
 * @team: The team, all of whose members call.
 * @PE_start, @logPE_stride, @PE_size: An active set: @PE_size PEs from number @PE_start on, at
 *             steps of 2 to the power @logPE_stride. All of them call, and no other PE does.
 * @pSync: A symmetric array of SHMEM_SYNC_SIZE longs, set to SHMEM_SYNC_VALUE on all members before
 *         its first use. Successive barriers on one active set can use the same array. For other
 *         successive collectives, use two arrays in turn.
 * @request: Receives the name of the operation, for shmemx_request_wait().
 * @stream: The stream on which the operation is queued. It runs after the stream's earlier work.
 * @group, @rank: A thread group, all of whose threads call, and the caller's rank in it.
 */

#include "shmemdev/defs.h"
#include "shmemdev/tables.h"

#define SHMEMDEV_NAME(name) name
#include "shmemdev/routines.h"
#undef SHMEMDEV_NAME

#include "shmemdev/identity.h"

#ifdef SHMEMX_INLINE
#include "shmemdev/inline.h"
#endif

#ifndef SHMEMDEV_NO_GENERICS
#include "shmemdev/generics.h"
#endif

#endif
