/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
#ifndef _UAPI_SHMEMDEV_RING_H
#define _UAPI_SHMEMDEV_RING_H

#include <linux/types.h>

/**
 * DOC: Rings
 *
 * An engine has one ring for each priority. A ring is a &struct shmemdev_ring, an array of
 * descriptors and an array of completions, both of the same power-of-two length. Indices run free
 * and wrap at 2^32; index i names entry i % length.
 *
 * Every descriptor gets one completion, and completions come in the order of their descriptors:
 * descriptor i is done when @cq_tail has passed i. The engine takes a descriptor only while its
 * completion has a free slot, and reads it once.
 *
 * Each side publishes its indices with a store-release, and reads the other's with a load-acquire.
 * After publishing @sq_tail, or @cq_head of a full ring, the submitter issues a full barrier and
 * reads @engine_flags: if SHMEMDEV_RING_NEED_KICK is set, it calls SHMEMDEV_ENGINE_KICK. The
 * engine sets that flag, issues a full barrier and looks at the rings again before it sleeps.
 *
 * Copies may run at the same time and in any order, unless a fence lies between them. Nothing
 * orders one ring against the other.
 *
 * A request is a descriptor without SHMEMDEV_DESC_LINK, together with the linked ones before it.
 * Once a descriptor has failed, those of its request that have not begun complete with ECANCELED.
 *
 * Other results:
 *
 * - EOPNOTSUPP: the opcode or a flag is unknown.
 * - EINVAL: another member is wrong, or the two sides of a copy overlap.
 * - EFAULT: an address cannot be read or written, or the region's owner has unmapped some of it.
 * - ENOKEY: the job has no such region. The key is wrong or another job's, or the region has been
 *   revoked, or its owner has left or died.
 * - EACCES: the region does not give that right.
 * - ENXIO: the range does not lie within the region.
 * - ENOMEM: a page could not be faulted in.
 * - ETIMEDOUT: the deadline passed, or a DMA transfer hung. One that could not be aborted may yet
 *   write to the destination.
 * - EIO: a DMA transfer failed, or was aborted along with one that hung.
 * - ERANGE: an index has jumped. If @cq_head went back or passed @cq_tail, the descriptors taken
 *   meanwhile fail. If @sq_tail is more than the ring's length ahead of the next descriptor, that
 *   one fails unread, with cookie 0, and the ring stops until @sq_tail changes.
 */

enum shmemdev_priority {
	SHMEMDEV_PRIORITY_NORMAL,
	SHMEMDEV_PRIORITY_HIGH,
	SHMEMDEV_PRIORITIES,
};

/* The engine looks at both rings again after at most this many bytes of a copy. */
#define SHMEMDEV_ENGINE_CHUNK (256U << 10)
/* While both rings have work, the normal one gets one byte in this many. */
#define SHMEMDEV_NORMAL_SHARE 8

/**
 * enum shmemdev_opcode - what a descriptor does
 * @SHMEMDEV_OP_COPY: copies @length bytes from @source to @dest, which must not overlap. An
 *                    aligned copy of 1, 2, 4 or 8 bytes is one store.
 * @SHMEMDEV_OP_SIGNAL_SET: once all earlier descriptors of the ring are done, stores @source, a
 *                          value, in the aligned word of @length (4 or 8) bytes at @dest. It is
 *                          atomic against the CPUs' own atomics.
 * @SHMEMDEV_OP_SIGNAL_ADD: the same, but adds.
 * @SHMEMDEV_OP_FENCE: no later descriptor of the ring begins until all earlier ones are done.
 *                     @dest, @source and @length are 0.
 * @SHMEMDEV_OP_REGION_READ: copies @length bytes from offset @source of @region to @dest. If the
 *                           two sides share memory, the bytes that arrive are undefined.
 * @SHMEMDEV_OP_REGION_WRITE: the same, from @source to offset @dest of @region.
 *
 * Zero is no opcode, so that an entry that was never written fails.
 */
enum shmemdev_opcode {
	SHMEMDEV_OP_COPY = 1,
	SHMEMDEV_OP_SIGNAL_SET = 2,
	SHMEMDEV_OP_SIGNAL_ADD = 3,
	SHMEMDEV_OP_FENCE = 4,
	SHMEMDEV_OP_REGION_READ = 5,
	SHMEMDEV_OP_REGION_WRITE = 6,
};

/**
 * enum shmemdev_desc_flag - bits of &shmemdev_desc.flags
 * @SHMEMDEV_DESC_LINK: the next descriptor belongs to the same request.
 * @SHMEMDEV_DESC_RETURN: SHMEMDEV_ENGINE_RUN returns once this descriptor has completed, so that
 *                        its caller can wake whoever sleeps on a futex for it.
 */
enum shmemdev_desc_flag {
	SHMEMDEV_DESC_LINK = 1 << 0,
	SHMEMDEV_DESC_RETURN = 1 << 1,
};

/**
 * struct shmemdev_desc - one descriptor
 * @opcode: &enum shmemdev_opcode
 * @flags: bits of &enum shmemdev_desc_flag
 * @dest: an address in the submitter's address space, or an offset in @region
 * @source: another, or a signal's value
 * @length: in bytes
 * @deadline: in nanoseconds of the submitter's CLOCK_MONOTONIC, or 0 for none. A descriptor that is
 *            found unfinished after it completes with ETIMEDOUT.
 * @cookie: comes back in the completion
 * @region: a &shmemdev_region_create.key, for the opcodes that name it
 * @reserved: must be 0, except for @region
 */
struct shmemdev_desc {
	__u32 opcode;
	__u32 flags;
	__aligned_u64 dest;
	__aligned_u64 source;
	__aligned_u64 length;
	__aligned_u64 deadline;
	__aligned_u64 cookie;
	union {
		__aligned_u64 reserved[2];
		__aligned_u64 region;
	};
};

/**
 * struct shmemdev_completion - the outcome of one descriptor
 * @cookie: the descriptor's
 * @result: 0, or a negative errno. A copy that failed may have been done in part.
 * @flags: 0
 */
struct shmemdev_completion {
	__aligned_u64 cookie;
	__s32 result;
	__u32 flags;
};

/* In &shmemdev_ring.engine_flags: the engine sleeps, or is about to. */
#define SHMEMDEV_RING_NEED_KICK (1U << 0)

/**
 * struct shmemdev_ring - the indices of one ring, each writer's on cache lines of their own
 * @sq_tail: by the submitter: the next descriptor that it will write
 * @cq_head: by the submitter: the next completion that it will read
 * @sleepers: by the submitter: while this is not 0, SHMEMDEV_ENGINE_RUN returns after any
 *            completion. Raise it, issue a full barrier, and read @cq_tail again before sleeping.
 * @submitter_reserved: 0
 * @cq_tail: by the engine: the next completion that it will write
 * @engine_flags: by the engine: SHMEMDEV_RING_NEED_KICK
 * @engine_reserved: 0
 */
struct shmemdev_ring {
	__u32 sq_tail;
	__u32 cq_head;
	__u32 sleepers;
	__u32 submitter_reserved[29];
	__u32 cq_tail;
	__u32 engine_flags;
	__u32 engine_reserved[30];
};

#endif /* _UAPI_SHMEMDEV_RING_H */
