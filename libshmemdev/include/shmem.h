/* SPDX-License-Identifier: MIT */
/*
 * OpenSHMEM 1.6 for C and C++. The specification documents each routine.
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
