// SPDX-License-Identifier: MIT
/* Starting, ending, queries and ordering. */
#include <string.h>

#include "fortran/fortran.h"

/* A Fortran string has no terminator, and is padded with blanks. */
static void give_name(char *name, size_t length)
{
	memset(name, ' ', length);
	memcpy(name, SHMEM_VENDOR_STRING, min_u64(length, sizeof(SHMEM_VENDOR_STRING) - 1));
}

/* clang-format off */
FORTRAN(void, shmem_init, (void), pshmem_init())
FORTRAN(void, start_pes, (const fint *npes), pstart_pes(*npes))
FORTRAN(void, shmem_finalize, (void), pshmem_finalize())
FORTRAN(void, shmem_global_exit, (const fint *status), pshmem_global_exit(*status))

FORTRAN(fint, shmem_my_pe, (void), return pshmem_my_pe())
FORTRAN(fint, shmem_n_pes, (void), return pshmem_n_pes())
FORTRAN(fint, my_pe, (void), return pshmem_my_pe())
FORTRAN(fint, num_pes, (void), return pshmem_n_pes())
FORTRAN(fint, shmem_pe_accessible, (const fint *pe), return pshmem_pe_accessible(*pe))
FORTRAN(fint, shmem_addr_accessible, (const void *addr, const fint *pe),
	return pshmem_addr_accessible(addr, *pe))
FORTRAN(void *, shmem_ptr, (const void *dest, const fint *pe), return pshmem_ptr(dest, *pe))
FORTRAN(void, shmem_info_get_version, (fint *major, fint *minor),
	pshmem_info_get_version(major, minor))
/* Some compilers pass the length in 32 bits and others in 64, so only the low half is read. */
FORTRAN(void, shmem_info_get_name, (char *name, uint32_t length), give_name(name, length))

FORTRAN(void, shmem_fence, (void), pshmem_fence())
FORTRAN(void, shmem_quiet, (void), pshmem_quiet())

FORTRAN(void, shmem_clear_cache_inv, (void), pshmem_clear_cache_inv())
FORTRAN(void, shmem_set_cache_inv, (void), pshmem_set_cache_inv())
FORTRAN(void, shmem_udcflush, (void), pshmem_udcflush())
FORTRAN(void, shmem_clear_cache_line_inv, (void *dest), pshmem_clear_cache_line_inv(dest))
FORTRAN(void, shmem_set_cache_line_inv, (void *dest), pshmem_set_cache_line_inv(dest))
FORTRAN(void, shmem_udcflush_line, (void *dest), pshmem_udcflush_line(dest))
/* clang-format on */
