// SPDX-License-Identifier: MIT
/* The ABI's layout. Only compiled, for 32 and for 64 bits, by build_test.sh. */
#include <stddef.h>

#include <shmemdev.h>

#define AT(type, member, offset) _Static_assert(offsetof(struct type, member) == (offset), #member)
#define SHAPE(type, size, align) \
	_Static_assert(sizeof(struct type) == (size) && _Alignof(struct type) == (align), #type)

SHAPE(shmemdev_info, 56, 8);
AT(shmemdev_info, abi_version, 8);
AT(shmemdev_info, max_pes, 12);
AT(shmemdev_info, features, 16);
AT(shmemdev_info, max_window_size, 24);
AT(shmemdev_info, max_user_jobs, 32);
AT(shmemdev_info, max_user_pes, 36);
AT(shmemdev_info, nr_dma_channels, 40);
AT(shmemdev_info, max_ring_entries, 44);
AT(shmemdev_info, max_user_regions, 48);

SHAPE(shmemdev_job_create, 56, 8);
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
SHAPE(shmemdev_event, 32, 8);
SHAPE(shmemdev_wait, 80, 8);

SHAPE(shmemdev_heap_range, 24, 8);
AT(shmemdev_heap_range, addr, 8);
AT(shmemdev_heap_range, length, 16);

SHAPE(shmemdev_heap_export, 32, 8);
AT(shmemdev_heap_export, fd, 24);

SHAPE(shmemdev_region_create, 32, 8);
AT(shmemdev_region_create, key, 24);
SHAPE(shmemdev_region_revoke, 16, 8);

SHAPE(shmemdev_inbox_create, 32, 8);
AT(shmemdev_inbox_create, token, 16);
SHAPE(shmemdev_inbox_send, 32, 4);
AT(shmemdev_inbox_send, token, 16);
SHAPE(shmemdev_inbox_receive, 8, 4);

SHAPE(shmemdev_engine_create, 80, 8);
AT(shmemdev_engine_create, entries, 8);
AT(shmemdev_engine_create, fd, 12);
AT(shmemdev_engine_create, nr_dma_channels, 16);
AT(shmemdev_engine_create, max_engines, 20);
AT(shmemdev_engine_create, mmap_size, 24);
AT(shmemdev_engine_create, offsets, 32);

SHAPE(shmemdev_engine_run, 16, 8);
SHAPE(shmemdev_engine_kick, 8, 4);
SHAPE(shmemdev_ring_offsets, 24, 8);
SHAPE(shmemdev_desc, 64, 8);
AT(shmemdev_desc, region, 48);
AT(shmemdev_desc, reserved, 48);
SHAPE(shmemdev_completion, 16, 8);
SHAPE(shmemdev_ring, 256, 4);
AT(shmemdev_ring, cq_tail, 128);

_Static_assert(SHMEMDEV_GET_INFO == 0xbd00 && SHMEMDEV_JOB_CREATE == 0xbd01, "numbers");
_Static_assert(SHMEMDEV_JOB_JOIN == 0xbd02 && SHMEMDEV_JOB_LEAVE == 0xbd03, "numbers");
_Static_assert(SHMEMDEV_HEAP_PIN == 0xbd04 && SHMEMDEV_HEAP_UNPIN == 0xbd05, "numbers");
_Static_assert(SHMEMDEV_ENGINE_CREATE == 0xbd06 && SHMEMDEV_ENGINE_RUN == 0xbd07, "numbers");
_Static_assert(SHMEMDEV_ENGINE_KICK == 0xbd08, "numbers");
