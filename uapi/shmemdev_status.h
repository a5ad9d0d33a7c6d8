/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
#ifndef _UAPI_SHMEMDEV_STATUS_H
#define _UAPI_SHMEMDEV_STATUS_H

#include <linux/types.h>

/**
 * DOC: Status layout
 *
 * Each job keeps, in shared memory, one &struct shmemdev_status and one &struct shmemdev_status_pe
 * for each PE. Launchers and tools read them to say what the job is doing. The PEs write them, so
 * a reader must bound every index and string itself.
 *
 * Members are only ever added, in reserved space or at the end. A reader finds the PE records
 * through @pe_offset and @pe_size; @version changes only if that is not enough.
 *
 * Version 1 has a record for every PE of the job, in the order of their numbers. A job that spans
 * hosts uses version 2, in which a host has records only for its own PEs. A &struct
 * shmemdev_status_ranks follows the last, and says whose they are. All else is alike.
 *
 * Times are nanoseconds of CLOCK_MONOTONIC. A "life word" is a robust futex: it holds its owner's
 * thread id, and the kernel sets FUTEX_OWNER_DIED in it when that thread is gone.
 */

#define SHMEMDEV_STATUS_MAGIC 0x7665646d656d6873ULL /* "shmemdev" */
#define SHMEMDEV_STATUS_VERSION 1
#define SHMEMDEV_STATUS_VERSION_RANKS 2
#define SHMEMDEV_STATUS_MAX_PES 4096 /* records */
#define SHMEMDEV_STATUS_MAX_JOB_PES 262144
#define SHMEMDEV_STATUS_RUN_BITS 20
#define SHMEMDEV_STATUS_WAITS 4
#define SHMEMDEV_STATUS_LOCKS 16
#define SHMEMDEV_STATUS_MORE_WAITS 4096
#define SHMEMDEV_STATUS_MORE_SHIFT 21

/**
 * enum shmemdev_end_kind - why a PE ended the whole job
 * @SHMEMDEV_END_NONE: none has.
 * @SHMEMDEV_END_EXIT: it called shmem_global_exit().
 * @SHMEMDEV_END_ERROR: the library found an error, and the PE has printed it.
 */
enum shmemdev_end_kind {
	SHMEMDEV_END_NONE,
	SHMEMDEV_END_EXIT,
	SHMEMDEV_END_ERROR,
};

/**
 * enum shmemdev_job_flag - bits of &shmemdev_status.flags, which the launcher sets
 * @SHMEMDEV_JOB_SURVIVES: a PE's death does not end the job.
 */
enum shmemdev_job_flag {
	SHMEMDEV_JOB_SURVIVES = 1 << 0,
};

/**
 * struct shmemdev_status - the job as a whole
 * @magic: SHMEMDEV_STATUS_MAGIC
 * @version: SHMEMDEV_STATUS_VERSION or SHMEMDEV_STATUS_VERSION_RANKS
 * @nr_pes: the number of PE records
 * @pe_offset: bytes from this structure to the first record
 * @pe_size: bytes from one record to the next
 * @id: random; tells one job from another
 * @life: the launcher's life word. Once it names no thread, the PEs exit.
 * @end_claim: 1 + the rank of the first PE to end the job, or 0
 * @end_kind: &enum shmemdev_end_kind, written after @end_status
 * @end_status: the exit status that this PE gave the job
 * @reported: not 0 once a PE has reported a long wait
 * @flags: bits of &enum shmemdev_job_flag
 * @holds: while this is not 0, a debugger has the job and time limits are suspended
 * @deaths: how many PEs the launcher has declared dead, with the job going on
 * @recovered: how many of those the program has dealt with
 * @device: 1 + the N of the /dev/shmemN that holds the heaps, or 0
 * @device_job: the job's id there
 * @offload_bytes: on PE 0, non-blocking transfers of this size and up take the ring
 * @reach: payloads go directly to: 0, the PE itself; 1, its cache; 2, its NUMA node; 3, any PE
 * @reserved: 0
 */
struct shmemdev_status {
	__aligned_u64 magic;
	__u32 version;
	__u32 nr_pes;
	__u32 pe_offset;
	__u32 pe_size;
	__aligned_u64 id;
	__u32 life;
	__u32 end_claim;
	__u32 end_kind;
	__s32 end_status;
	__u32 reported;
	__u32 flags;
	__u32 holds;
	__u32 deaths;
	__u32 recovered;
	__u32 device;
	__aligned_u64 device_job;
	__aligned_u64 offload_bytes;
	__u32 reach;
	__u32 reserved;
};

/**
 * struct shmemdev_status_ranks - in version 2, the PEs that have records
 * @nr_job_pes: the number of PEs on all hosts; SHMEMDEV_STATUS_MAX_JOB_PES at most
 * @reserved: 0
 * @ranks: the number of each record's PE, in rising order
 */
struct shmemdev_status_ranks {
	__u32 nr_job_pes;
	__u32 reserved;
	__u32 ranks[];
};

/**
 * enum shmemdev_pe_state - where a PE is in its life
 * @SHMEMDEV_PE_ABSENT: it has not called shmem_init().
 * @SHMEMDEV_PE_STARTING: it is in shmem_init().
 * @SHMEMDEV_PE_RUNNING: it is past shmem_init(), and not past shmem_finalize().
 * @SHMEMDEV_PE_FINALIZED: it has left in good order, and may start again.
 * @SHMEMDEV_PE_ELSEWHERE: it is on another host, where its real record is.
 */
enum shmemdev_pe_state {
	SHMEMDEV_PE_ABSENT,
	SHMEMDEV_PE_STARTING,
	SHMEMDEV_PE_RUNNING,
	SHMEMDEV_PE_FINALIZED,
	SHMEMDEV_PE_ELSEWHERE,
};

/**
 * enum shmemdev_wait_kind - what a thread waits for
 * @SHMEMDEV_WAIT_NONE: the record is free.
 * @SHMEMDEV_WAIT_START: the other PEs, to start or to leave.
 * @SHMEMDEV_WAIT_COLLECTIVE: the other members of a team or an active set.
 * @SHMEMDEV_WAIT_MEMORY: a change of its own memory.
 * @SHMEMDEV_WAIT_LOCK: a lock.
 * @SHMEMDEV_WAIT_ENGINE: its own transfers on the descriptor engine.
 * @SHMEMDEV_WAIT_STREAM: one of its own streams.
 * @SHMEMDEV_WAIT_THREAD: the other threads of a thread group.
 * @SHMEMDEV_WAIT_NETWORK: an answer from the PE that is its object, on another host.
 */
enum shmemdev_wait_kind {
	SHMEMDEV_WAIT_NONE,
	SHMEMDEV_WAIT_START,
	SHMEMDEV_WAIT_COLLECTIVE,
	SHMEMDEV_WAIT_MEMORY,
	SHMEMDEV_WAIT_LOCK,
	SHMEMDEV_WAIT_ENGINE,
	SHMEMDEV_WAIT_STREAM,
	SHMEMDEV_WAIT_THREAD,
	SHMEMDEV_WAIT_NETWORK,
};

/**
 * struct shmemdev_status_wait - one thread's wait, published when it first sleeps
 * @since: when the wait began. Written last; the other members mean nothing while it is 0.
 * @kind: &enum shmemdev_wait_kind
 * @caller: in checked mode, the call's offset in the executable, or 0
 * @object: names the team, active set or lock; equal on all PEs that wait on it
 * @turn: which synchronisation of that team, or which ticket of that lock
 * @tag: a hash of the call's arguments; equal on PEs whose calls match
 * @call: the routine's name
 * @detail: its arguments, in words that can follow the name
 * @members: for a collective, a bit for each PE that takes part. In a job of more than
 *           SHMEMDEV_STATUS_MAX_PES, each word is instead a run of such PEs, or 0: from its lowest
 *           bit on, their count, the first and the stride, in SHMEMDEV_STATUS_RUN_BITS each.
 *           Members that no run has room for are left out.
 */
struct shmemdev_status_wait {
	__aligned_u64 since;
	__u32 kind;
	__u32 caller;
	__aligned_u64 object;
	__aligned_u64 turn;
	__aligned_u64 tag;
	char call[56];
	char detail[128];
	__aligned_u64 members[SHMEMDEV_STATUS_MAX_PES / 64];
};

/**
 * struct shmemdev_status_pe - one PE
 * @state: &enum shmemdev_pe_state
 * @pid: its process id, in its own namespace
 * @life: its life word, while it is starting or running under a launcher
 * @pin_errno: why its heap is not pinned, or 0
 * @polls: counts its tests that came out false, so that a PE that polls is seen to wait
 * @heap_size: the most that its heap can hold
 * @heap_used: bytes allocated
 * @heap_committed: bytes that have memory behind them
 * @heap_huge: how many of those are in huge pages
 * @heap_pinned: how many of those are pinned
 * @waits: its sleeping threads; further ones are in @more_waits
 * @engine_bytes: bytes that the descriptor engine has copied for it
 * @pid_namespace: the inode number of the namespace in which @pid counts
 * @locks: 1 + the object of each lock that it holds, or 0. Of many locks, some may be missing.
 * @heap_span: bytes from the heap's start to the end of its last allocation
 * @heap_local: how many of the committed bytes are on the node that it ran on when it took them
 * @death: 0, or its place, from 1, among &shmemdev_status.deaths
 * @more_waits: 0, or the offset in this file of its &struct shmemdev_status_more_waits, shifted
 *              right by SHMEMDEV_STATUS_MORE_SHIFT
 */
struct shmemdev_status_pe {
	__u32 state;
	__u32 pid;
	__u32 life;
	__u32 pin_errno;
	__aligned_u64 polls;
	__aligned_u64 heap_size;
	__aligned_u64 heap_used;
	__aligned_u64 heap_committed;
	__aligned_u64 heap_huge;
	__aligned_u64 heap_pinned;
	struct shmemdev_status_wait waits[SHMEMDEV_STATUS_WAITS];
	__aligned_u64 engine_bytes;
	__aligned_u64 pid_namespace;
	__aligned_u64 locks[SHMEMDEV_STATUS_LOCKS];
	__aligned_u64 heap_span;
	__aligned_u64 heap_local;
	__u32 death;
	__u32 more_waits;
};

/**
 * struct shmemdev_status_more_waits - the waits of a PE for which its record has no room
 * @count: no record from this one on is in use; SHMEMDEV_STATUS_MORE_WAITS at most
 * @reserved: 0
 * @waits: as &shmemdev_status_pe.waits
 */
struct shmemdev_status_more_waits {
	__u32 count;
	__u32 reserved;
	struct shmemdev_status_wait waits[];
};

#endif /* _UAPI_SHMEMDEV_STATUS_H */
