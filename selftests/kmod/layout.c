// SPDX-License-Identifier: MIT
/* The ABI's layout. Only compiled, for 32 and for 64 bits, by build_test.sh. */
#include <stddef.h>

#include <shmemdev.h>

#define AT(type, member, offset) _Static_assert(offsetof(struct type, member) == (offset), #member)
#define SHAPE(type, size, align) \
	_Static_assert(sizeof(struct type) == (size) && _Alignof(struct type) == (align), #type)

SHAPE(shmemdev_info, 40, 8);
AT(shmemdev_info, abi_version, 8);
AT(shmemdev_info, max_pes, 12);
AT(shmemdev_info, features, 16);
AT(shmemdev_info, max_window_size, 24);
AT(shmemdev_info, max_user_jobs, 32);
AT(shmemdev_info, max_user_pes, 36);

SHAPE(shmemdev_job_create, 48, 8);
AT(shmemdev_job_create, nr_pes, 8);
AT(shmemdev_job_create, rank, 12);
AT(shmemdev_job_create, heap_stride, 16);
AT(shmemdev_job_create, job_id, 24);
AT(shmemdev_job_create, token, 32);

SHAPE(shmemdev_job_join, 48, 8);
AT(shmemdev_job_join, nr_pes, 8);
AT(shmemdev_job_join, rank, 12);
AT(shmemdev_job_join, heap_stride, 16);
AT(shmemdev_job_join, job_id, 24);
AT(shmemdev_job_join, token, 32);

SHAPE(shmemdev_job_leave, 8, 4);

SHAPE(shmemdev_heap_range, 24, 8);
AT(shmemdev_heap_range, addr, 8);
AT(shmemdev_heap_range, length, 16);

_Static_assert(SHMEMDEV_GET_INFO == 0xbd00 && SHMEMDEV_JOB_CREATE == 0xbd01, "numbers");
_Static_assert(SHMEMDEV_JOB_JOIN == 0xbd02 && SHMEMDEV_JOB_LEAVE == 0xbd03, "numbers");
_Static_assert(SHMEMDEV_HEAP_PIN == 0xbd04 && SHMEMDEV_HEAP_UNPIN == 0xbd05, "numbers");
