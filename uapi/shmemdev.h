/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
#ifndef _UAPI_SHMEMDEV_H
#define _UAPI_SHMEMDEV_H

#include <linux/ioctl.h>
#include <linux/types.h>

#include "shmemdev_ring.h"

/**
 * DOC: Jobs
 *
 * A job is a set of processes (PEs) of one user that share one sparse window of memory. The heap
 * of rank R is the part of the window that starts at R * heap_stride.
 *
 * Each PE opens /dev/shmemN itself, with O_RDWR (otherwise: EACCES). One creates the job and hands
 * the token to the others, who join with it. Either call binds the descriptor, for the rest of its
 * life, to one rank and to the caller's address space: threads may share it, a forked child may
 * only close it.
 *
 * A job can be joined while any descriptor bound to it is open. The window lasts until the last
 * such descriptor and the last mapping are gone, so a PE's heap outlives the PE.
 */

/**
 * DOC: General ioctl format
 *
 * Every ioctl takes a structure whose first member is its size. Structures grow at the end, and
 * zero in a new member asks for the old behaviour. The kernel accepts a longer structure than it
 * knows if the excess is zero, and writes back no more than it was given. Output members are
 * ignored on input. The layout is the same for 32-bit and 64-bit processes.
 *
 * A call that fails changes nothing, unless its error says so. These errors have one meaning for
 * every ioctl:
 *
 * - ENOTTY: the ioctl is unknown.
 * - E2BIG: the structure has a non-zero byte past those the kernel knows, or is larger than a page.
 * - EOPNOTSUPP: a flag is unknown.
 * - EINVAL: the structure is too short, or a value is out of range or misaligned.
 * - EFAULT: the structure cannot be read or written.
 * - ENOMEM: out of memory.
 * - EISCONN: the call binds the descriptor, which has been bound before.
 * - ENOTCONN: the call needs a member of a job; the descriptor has not joined one, or its PE has
 *   left or died.
 * - EPERM: the descriptor is a member, but of another address space.
 */

/**
 * DOC: mmap
 *
 * A member maps any part of the window, as often as it likes; the file offset is the offset in
 * the window. When mmap() picks a chunk's address, it aligns it for pins. The result is an
 * ordinary shared tmpfs mapping, zero until written: futexes, mbind(), madvise() and
 * get_user_pages() work on it, and it stays valid after close() and after the module is unloaded.
 *
 * Errors, besides ENOTCONN and EPERM:
 *
 * - EINVAL: the mapping is not MAP_SHARED.
 * - ENXIO: the range does not lie within the window.
 */

#define SHMEMDEV_ABI_VERSION 1

/* The unit of heap strides and of pinning */
#define SHMEMDEV_CHUNK_SHIFT 21
#define SHMEMDEV_CHUNK_SIZE (1ULL << SHMEMDEV_CHUNK_SHIFT)

#define SHMEMDEV_TOKEN_SIZE 16

#define SHMEMDEV_IOCTL_TYPE 0xBD

enum {
	SHMEMDEV_CMD_GET_INFO = 0,
	SHMEMDEV_CMD_JOB_CREATE = 1,
	SHMEMDEV_CMD_JOB_JOIN = 2,
	SHMEMDEV_CMD_JOB_LEAVE = 3,
	SHMEMDEV_CMD_HEAP_PIN = 4,
	SHMEMDEV_CMD_HEAP_UNPIN = 5,
	SHMEMDEV_CMD_ENGINE_CREATE = 6,
	SHMEMDEV_CMD_ENGINE_RUN = 7,
	SHMEMDEV_CMD_ENGINE_KICK = 8,
	SHMEMDEV_CMD_WATCH_WAIT = 9,
	SHMEMDEV_CMD_HEAP_EXPORT = 10,
	SHMEMDEV_CMD_REGION_CREATE = 11,
	SHMEMDEV_CMD_REGION_REVOKE = 12,
	SHMEMDEV_CMD_INBOX_CREATE = 13,
	SHMEMDEV_CMD_INBOX_SEND = 14,
	SHMEMDEV_CMD_INBOX_RECEIVE = 15,
};

/**
 * enum shmemdev_feature - bits of &shmemdev_info.features
 * @SHMEMDEV_FEATURE_HUGE_PAGES: the windows of new jobs ask for huge pages, which may be refused.
 * @SHMEMDEV_FEATURE_PIN: SHMEMDEV_HEAP_PIN is allowed.
 * @SHMEMDEV_FEATURE_ENGINE: SHMEMDEV_ENGINE_CREATE is available.
 * @SHMEMDEV_FEATURE_WATCHDOG: events and SHMEMDEV_WATCH_WAIT are available.
 * @SHMEMDEV_FEATURE_DMABUF: SHMEMDEV_HEAP_EXPORT is allowed.
 * @SHMEMDEV_FEATURE_REGIONS: regions and their opcodes are available.
 * @SHMEMDEV_FEATURE_INBOXES: inboxes are available.
 */
enum shmemdev_feature {
	SHMEMDEV_FEATURE_HUGE_PAGES = 1 << 0,
	SHMEMDEV_FEATURE_PIN = 1 << 1,
	SHMEMDEV_FEATURE_ENGINE = 1 << 2,
	SHMEMDEV_FEATURE_WATCHDOG = 1 << 3,
	SHMEMDEV_FEATURE_DMABUF = 1 << 4,
	SHMEMDEV_FEATURE_REGIONS = 1 << 5,
	SHMEMDEV_FEATURE_INBOXES = 1 << 6,
};

/**
 * struct shmemdev_info - ioctl(SHMEMDEV_GET_INFO)
 * @size: sizeof(struct shmemdev_info)
 * @flags: must be 0
 * @abi_version: output, SHMEMDEV_ABI_VERSION. Additions set a feature bit and leave it alone.
 * @max_pes: output, the most PEs in one job
 * @features: output, bits of &enum shmemdev_feature
 * @max_window_size: output, the largest nr_pes * heap_stride
 * @max_user_jobs: output, the most jobs that one user can have at a time
 * @max_user_pes: output, the largest sum of nr_pes over those jobs
 * @nr_dma_channels: output, the DMA channels of this device. With none, engines copy by CPU.
 * @max_ring_entries: output, the largest &shmemdev_engine_create.entries
 * @max_user_regions: output, the most regions in all the jobs of one user
 * @reserved: output, 0
 *
 * Works on any descriptor of the device.
 */
struct shmemdev_info {
	__u32 size;
	__u32 flags;
	__u32 abi_version;
	__u32 max_pes;
	__aligned_u64 features;
	__aligned_u64 max_window_size;
	__u32 max_user_jobs;
	__u32 max_user_pes;
	__u32 nr_dma_channels;
	__u32 max_ring_entries;
	__u32 max_user_regions;
	__u32 reserved;
};

#define SHMEMDEV_GET_INFO _IO(SHMEMDEV_IOCTL_TYPE, SHMEMDEV_CMD_GET_INFO)

/**
 * struct shmemdev_job_create - ioctl(SHMEMDEV_JOB_CREATE)
 * @size: sizeof(struct shmemdev_job_create)
 * @flags: must be 0
 * @nr_pes: the number of PEs, from 1 to &shmemdev_info.max_pes
 * @rank: the caller's own rank, below @nr_pes
 * @heap_stride: bytes of window per PE, a non-zero multiple of SHMEMDEV_CHUNK_SIZE
 * @job_id: output, names the job in reports. Not secret, not zero, and not reused while the
 *          module stays loaded.
 * @token: output, the random secret with which the other PEs join
 * @join_timeout_ns: a rank still missing after this long is an event. 0: the device's setting.
 *
 * Creates a job owned by the caller's effective user, and joins it as @rank. The window takes no
 * memory until it is touched, and RLIMIT_FSIZE does not apply to it.
 *
 * - EDQUOT: the user would exceed &shmemdev_info.max_user_jobs or &shmemdev_info.max_user_pes.
 * - ENFILE: the system has no file left for the window.
 */
struct shmemdev_job_create {
	__u32 size;
	__u32 flags;
	__u32 nr_pes;
	__u32 rank;
	__aligned_u64 heap_stride;
	__aligned_u64 job_id;
	__u8 token[SHMEMDEV_TOKEN_SIZE];
	__aligned_u64 join_timeout_ns;
};

#define SHMEMDEV_JOB_CREATE _IO(SHMEMDEV_IOCTL_TYPE, SHMEMDEV_CMD_JOB_CREATE)

/**
 * struct shmemdev_job_join - ioctl(SHMEMDEV_JOB_JOIN)
 * @size: sizeof(struct shmemdev_job_join)
 * @flags: must be 0
 * @nr_pes: output, as given at creation
 * @rank: the caller's rank, below the job's number of PEs
 * @heap_stride: output, as given at creation
 * @job_id: output, as returned at creation
 * @token: from &shmemdev_job_create.token
 *
 * - ENOENT: the caller's effective user has no job with this token on this device. Another user's
 *   job gives the same answer, also to root.
 * - EBUSY: the rank has been joined before. It stays taken after its PE leaves or dies.
 */
struct shmemdev_job_join {
	__u32 size;
	__u32 flags;
	__u32 nr_pes;
	__u32 rank;
	__aligned_u64 heap_stride;
	__aligned_u64 job_id;
	__u8 token[SHMEMDEV_TOKEN_SIZE];
};

#define SHMEMDEV_JOB_JOIN _IO(SHMEMDEV_IOCTL_TYPE, SHMEMDEV_CMD_JOB_JOIN)

/**
 * enum shmemdev_leave_flag - bits of &shmemdev_job_leave.flags
 * @SHMEMDEV_LEAVE_AT_EXIT: stay a member for now; only say that the coming end is no death.
 */
enum shmemdev_leave_flag {
	SHMEMDEV_LEAVE_AT_EXIT = 1 << 0,
};

/**
 * struct shmemdev_job_leave - ioctl(SHMEMDEV_JOB_LEAVE)
 * @size: sizeof(struct shmemdev_job_leave)
 * @flags: bits of &enum shmemdev_leave_flag
 *
 * Ends the caller's membership and drops its pins. Existing mappings stay valid. Closing the
 * descriptor does the same, and so does the end of the address space (exit, exec or a fatal
 * signal), even while another process holds the descriptor. Without this call, those are deaths.
 *
 * On an inbox, with no flags, it closes the inbox for all copies of the descriptor, as shutdown()
 * does a socket. The files in it are dropped, senders get ENOENT, and poll() gives EPOLLHUP. With a
 * flag, or a second time, it fails there with ENOTCONN and changes nothing.
 */
struct shmemdev_job_leave {
	__u32 size;
	__u32 flags;
};

#define SHMEMDEV_JOB_LEAVE _IO(SHMEMDEV_IOCTL_TYPE, SHMEMDEV_CMD_JOB_LEAVE)

/**
 * struct shmemdev_heap_range - ioctl(SHMEMDEV_HEAP_PIN), ioctl(SHMEMDEV_HEAP_UNPIN)
 * @size: sizeof(struct shmemdev_heap_range)
 * @flags: must be 0
 * @addr: where the caller has mapped the range. Both it and the window offset that it maps are
 *        multiples of SHMEMDEV_CHUNK_SIZE.
 * @length: a non-zero multiple of SHMEMDEV_CHUNK_SIZE
 *
 * SHMEMDEV_HEAP_PIN populates a range of the caller's own heap and keeps its pages from being
 * migrated or swapped; SHMEMDEV_HEAP_UNPIN undoes that. A chunk is pinned or not, whichever
 * mapping names it: pins do not nest, and both calls skip chunks that are already as asked. Only
 * a fatal signal interrupts them. A pin that fails may leave pages populated, but none pinned.
 *
 * Pins are charged to the real user that joined, in the count that io_uring uses too, and held to
 * the caller's RLIMIT_MEMLOCK. A caller with CAP_IPC_LOCK is not charged.
 *
 * Unpin before MADV_REMOVE: otherwise the old pages stay pinned and charged, and the chunk counts
 * as pinned though its new pages are not.
 *
 * - EFAULT: the range is not a mapping of consecutive chunks of the caller's own heap, or (to
 *   pin) is not writable.
 * - EOPNOTSUPP: the administrator has turned pinning off, or a page is larger than a chunk.
 * - EDQUOT: the new pins would exceed RLIMIT_MEMLOCK. Nothing has been populated.
 */
struct shmemdev_heap_range {
	__u32 size;
	__u32 flags;
	__aligned_u64 addr;
	__aligned_u64 length;
};

#define SHMEMDEV_HEAP_PIN _IO(SHMEMDEV_IOCTL_TYPE, SHMEMDEV_CMD_HEAP_PIN)
#define SHMEMDEV_HEAP_UNPIN _IO(SHMEMDEV_IOCTL_TYPE, SHMEMDEV_CMD_HEAP_UNPIN)

/**
 * struct shmemdev_heap_export - ioctl(SHMEMDEV_HEAP_EXPORT)
 * @size: sizeof(struct shmemdev_heap_export)
 * @flags: must be 0
 * @addr: where the caller has mapped the range, a multiple of the page size
 * @length: a non-zero multiple of the page size
 * @fd: output, the dma-buf: readable, writable and close-on-exec
 * @reserved: must be 0
 *
 * Populates a range of the caller's own heap, and hands its pages out as a dma-buf. Drivers can
 * attach to that and map it. Whoever has the descriptor can mmap() it, with MAP_SHARED (otherwise:
 * EINVAL), and bracket accesses with DMA_BUF_IOCTL_SYNC. Only a fatal signal interrupts the call.
 *
 * The dma-buf has pins of its own, which last until its last descriptor, mapping and importer are
 * gone, whatever becomes of the PE and the job. The module cannot be unloaded until then.
 * MADV_REMOVE of whole chunks parts the heap from the dma-buf, which keeps the old pages.
 *
 * Each dma-buf is charged as SHMEMDEV_HEAP_PIN is, and on top of it, for every chunk that the range
 * touches. A user can thus have at most RLIMIT_MEMLOCK / SHMEMDEV_CHUNK_SIZE of them.
 *
 * - EFAULT: the range is not a writable mapping of consecutive pages of the caller's own heap.
 * - EOPNOTSUPP: the administrator has turned pinning off, a page is larger than a chunk, or the
 *   kernel has no dma-buf support.
 * - EDQUOT: the charge would exceed RLIMIT_MEMLOCK. Nothing has been populated.
 * - EMFILE, ENFILE: no file descriptor is free.
 */
struct shmemdev_heap_export {
	__u32 size;
	__u32 flags;
	__aligned_u64 addr;
	__aligned_u64 length;
	__s32 fd;
	__u32 reserved;
};

#define SHMEMDEV_HEAP_EXPORT _IO(SHMEMDEV_IOCTL_TYPE, SHMEMDEV_CMD_HEAP_EXPORT)

/**
 * DOC: Regions
 *
 * A region is a range of a member's address space that it exposes to its job. Any member that has
 * the key copies from or to it with SHMEMDEV_OP_REGION_READ and SHMEMDEV_OP_REGION_WRITE, in one
 * copy, while the owner does nothing. That needs no right to trace the owner, and no namespace in
 * common. Pages are faulted in and pinned only for one step of a copy, and nothing is charged to
 * RLIMIT_MEMLOCK.
 *
 * Once the owner unmaps, moves or maps over any part of the range, the whole region gives EFAULT
 * until it is revoked. A forked child's copy of the range is no part of it. A PE's regions end when
 * it leaves or dies, before its death is reported; steps that are under way then may still finish.
 */

/**
 * enum shmemdev_region_flag - bits of &shmemdev_region_create.flags: the job's rights
 * @SHMEMDEV_REGION_READ: SHMEMDEV_OP_REGION_READ is allowed.
 * @SHMEMDEV_REGION_WRITE: SHMEMDEV_OP_REGION_WRITE is allowed.
 */
enum shmemdev_region_flag {
	SHMEMDEV_REGION_READ = 1 << 0,
	SHMEMDEV_REGION_WRITE = 1 << 1,
};

/**
 * struct shmemdev_region_create - ioctl(SHMEMDEV_REGION_CREATE)
 * @size: sizeof(struct shmemdev_region_create)
 * @flags: at least one bit of &enum shmemdev_region_flag
 * @addr: the first byte, with any alignment
 * @length: in bytes, not 0
 * @key: output, for &shmemdev_desc.region. It is not 0, and has 32 random bits.
 *
 * Regions may overlap. The call touches no page.
 *
 * - EFAULT: the range is not all mapped with those rights, or has a device's memory in it.
 * - EDQUOT: the job's owner has &shmemdev_info.max_user_regions already.
 */
struct shmemdev_region_create {
	__u32 size;
	__u32 flags;
	__aligned_u64 addr;
	__aligned_u64 length;
	__aligned_u64 key;
};

#define SHMEMDEV_REGION_CREATE _IO(SHMEMDEV_IOCTL_TYPE, SHMEMDEV_CMD_REGION_CREATE)

/**
 * struct shmemdev_region_revoke - ioctl(SHMEMDEV_REGION_REVOKE)
 * @size: sizeof(struct shmemdev_region_revoke)
 * @flags: must be 0
 * @key: from &shmemdev_region_create.key
 *
 * Ends a region of the caller's, and waits for the steps that are copying. When it returns 0, no
 * copy reads or writes the range any more. Only a fatal signal interrupts it.
 *
 * - ENOKEY: this PE has no such region.
 * - ETIMEDOUT: the region has ended, but a hung DMA transfer may yet read or write the pages. Unmap
 *   the range rather than use it again.
 */
struct shmemdev_region_revoke {
	__u32 size;
	__u32 flags;
	__aligned_u64 key;
};

#define SHMEMDEV_REGION_REVOKE _IO(SHMEMDEV_IOCTL_TYPE, SHMEMDEV_CMD_REGION_REVOKE)

/**
 * DOC: Inboxes
 *
 * An inbox lets the processes of one user pass memfds to each other, as SCM_RIGHTS does, when they
 * have no socket in common: each may be in a container that has only the device. It belongs to no
 * job, so it serves before there is one. poll() on it gives EPOLLIN while it holds a file.
 *
 * The inboxes of one user and the files in them count together against the module's max_user_files.
 */

/**
 * struct shmemdev_inbox_create - ioctl(SHMEMDEV_INBOX_CREATE)
 * @size: sizeof(struct shmemdev_inbox_create)
 * @flags: must be 0
 * @realm: output, not 0 and not secret. It is the same for all inboxes of one user on one device
 *         while the module stays loaded, and random otherwise. So it tells the creators of two
 *         inboxes, in any namespaces and on any machines, whether they can send to each other.
 * @token: output, the random secret with which others send to it
 *
 * Binds the descriptor, for the rest of its life, to a new inbox of the caller's effective user.
 * The inbox and the files still in it go when the last copy of the descriptor is closed, or at a
 * SHMEMDEV_JOB_LEAVE on any copy.
 *
 * - EDQUOT: the user would exceed max_user_files.
 */
struct shmemdev_inbox_create {
	__u32 size;
	__u32 flags;
	__aligned_u64 realm;
	__u8 token[SHMEMDEV_TOKEN_SIZE];
};

#define SHMEMDEV_INBOX_CREATE _IO(SHMEMDEV_IOCTL_TYPE, SHMEMDEV_CMD_INBOX_CREATE)

/**
 * enum shmemdev_send_flag - bits of &shmemdev_inbox_send.flags
 * @SHMEMDEV_SEND_PROBE: send nothing, and ignore the file; only tell whether the inbox exists.
 */
enum shmemdev_send_flag {
	SHMEMDEV_SEND_PROBE = 1 << 0,
};

/**
 * struct shmemdev_inbox_send - ioctl(SHMEMDEV_INBOX_SEND)
 * @size: sizeof(struct shmemdev_inbox_send)
 * @flags: bits of &enum shmemdev_send_flag
 * @fd: from memfd_create(), without MFD_HUGETLB
 * @reserved: must be 0
 * @token: from &shmemdev_inbox_create.token
 *
 * Leaves the open file in an inbox, where it outlasts the sender. Works on any descriptor of the
 * device, and does not wait for the receiver.
 *
 * - EBADF: @fd is not open.
 * - EINVAL: @fd is another kind of file.
 * - ENOENT: the caller's effective user has no inbox with this token on this device. Another
 *   user's inbox gives the same answer, also to root.
 * - EDQUOT: the user would exceed max_user_files.
 */
struct shmemdev_inbox_send {
	__u32 size;
	__u32 flags;
	__s32 fd;
	__u32 reserved;
	__u8 token[SHMEMDEV_TOKEN_SIZE];
};

#define SHMEMDEV_INBOX_SEND _IO(SHMEMDEV_IOCTL_TYPE, SHMEMDEV_CMD_INBOX_SEND)

/**
 * struct shmemdev_inbox_receive - ioctl(SHMEMDEV_INBOX_RECEIVE)
 * @size: sizeof(struct shmemdev_inbox_receive)
 * @flags: must be 0
 *
 * Takes the oldest file out of the inbox. The ioctl returns its new descriptor, which is
 * close-on-exec. It does not wait for a sender.
 *
 * - ENOTCONN: the descriptor is no inbox, or SHMEMDEV_JOB_LEAVE has closed it.
 * - EAGAIN: the inbox is empty.
 * - EMFILE: no file descriptor is free.
 * - EACCES: a security module refuses the file.
 */
struct shmemdev_inbox_receive {
	__u32 size;
	__u32 flags;
};

#define SHMEMDEV_INBOX_RECEIVE _IO(SHMEMDEV_IOCTL_TYPE, SHMEMDEV_CMD_INBOX_RECEIVE)

/**
 * DOC: Events
 *
 * The watchdog reports to every member of a job. poll() on the device's descriptor gives EPOLLIN
 * while an event is unread, and read() returns whole &struct shmemdev_event, oldest first. It
 * blocks unless O_NONBLOCK is set. A PE that joins late also reads the earlier events.
 *
 * A job keeps at least its last nr_pes + 64 events; a gap in their numbers shows what a slow reader
 * has lost. The watchdog only reports: it ends no process.
 *
 * read() fails with ENOTCONN and EPERM as the ioctls do, and with EINVAL if no event fits the
 * buffer. poll() gives EPOLLERR unless the descriptor is a member or an inbox: add it to an epoll
 * set after joining. A time limit of more than a week never passes.
 */

/**
 * enum shmemdev_event_type - what has happened
 * @SHMEMDEV_EVENT_PE_DIED: the PE's address space or descriptor went without SHMEMDEV_JOB_LEAVE.
 * @SHMEMDEV_EVENT_JOIN_TIMEOUT: the rank is the lowest that is missing; the value is how many are.
 * @SHMEMDEV_EVENT_DESC_TIMEOUT: a descriptor failed with ETIMEDOUT; the value is its cookie.
 * @SHMEMDEV_EVENT_WAIT_TIMEOUT: a wait passed its limit; the value is its length in nanoseconds.
 */
enum shmemdev_event_type {
	SHMEMDEV_EVENT_PE_DIED = 1,
	SHMEMDEV_EVENT_JOIN_TIMEOUT = 2,
	SHMEMDEV_EVENT_DESC_TIMEOUT = 3,
	SHMEMDEV_EVENT_WAIT_TIMEOUT = 4,
};

/**
 * struct shmemdev_event - what read() returns
 * @sequence: counts the job's events from 0
 * @time: nanoseconds of CLOCK_MONOTONIC, in the initial time namespace
 * @type: &enum shmemdev_event_type. Skip unknown ones.
 * @rank: the PE that it is about
 * @value: depends on @type
 */
struct shmemdev_event {
	__aligned_u64 sequence;
	__aligned_u64 time;
	__u32 type;
	__u32 rank;
	__aligned_u64 value;
};

/**
 * enum shmemdev_wait_flag - bits of &shmemdev_wait.flags
 * @SHMEMDEV_WAIT_OVER: the PE waits no longer. The other members are ignored.
 */
enum shmemdev_wait_flag {
	SHMEMDEV_WAIT_OVER = 1 << 0,
};

#define SHMEMDEV_CALL_SIZE 56

/**
 * struct shmemdev_wait - ioctl(SHMEMDEV_WATCH_WAIT)
 * @size: sizeof(struct shmemdev_wait)
 * @flags: bits of &enum shmemdev_wait_flag
 * @waited_ns: how long the calling thread has waited so far
 * @limit_ns: how long it may wait in all, or 0. The device's limit applies if it is shorter.
 * @call: what it waits in, for reports. It need not be terminated.
 *
 * Has the watchdog time a wait; it is meant for those that have already gone on for a while. A PE
 * has one such wait, which further calls update, and which gives at most one event until it is over.
 *
 * A limit that passes while the thread is stopped, traced or frozen gives none. Call again after
 * resuming, with the time that should count.
 */
struct shmemdev_wait {
	__u32 size;
	__u32 flags;
	__aligned_u64 waited_ns;
	__aligned_u64 limit_ns;
	char call[SHMEMDEV_CALL_SIZE];
};

#define SHMEMDEV_WATCH_WAIT _IO(SHMEMDEV_IOCTL_TYPE, SHMEMDEV_CMD_WATCH_WAIT)

/**
 * DOC: Engines
 *
 * An engine executes the descriptors in one ring of each priority (see shmemdev_ring.h). It has a
 * file descriptor of its own, bound to the address space of the PE that made it, which takes:
 *
 * - mmap(), with MAP_SHARED and offset 0 (otherwise: EINVAL) and no more than
 *   &shmemdev_engine_create.mmap_size bytes (ENXIO). A forked child does not inherit the mapping.
 * - poll(): EPOLLIN while either ring has an unread completion.
 * - SHMEMDEV_ENGINE_RUN and SHMEMDEV_ENGINE_KICK.
 *
 * The engine works only while a thread is in SHMEMDEV_ENGINE_RUN. It holds the device's descriptor
 * open until it is closed and unmapped itself; its unfinished descriptors are then abandoned.
 */

/**
 * struct shmemdev_ring_offsets - where the parts of one ring lie in an engine's mapping
 * @ring: of its &struct shmemdev_ring
 * @descs: of its array of &struct shmemdev_desc
 * @completions: of its array of &struct shmemdev_completion
 */
struct shmemdev_ring_offsets {
	__aligned_u64 ring;
	__aligned_u64 descs;
	__aligned_u64 completions;
};

/**
 * struct shmemdev_engine_create - ioctl(SHMEMDEV_ENGINE_CREATE)
 * @size: sizeof(struct shmemdev_engine_create)
 * @flags: must be 0
 * @entries: the length of each ring: a power of two, at most &shmemdev_info.max_ring_entries.
 *           0 is replaced with the device's setting, which is at least 256.
 * @fd: output, the engine's file descriptor, close-on-exec
 * @nr_dma_channels: output, as in &struct shmemdev_info
 * @max_engines: output, the most engines that one PE can have at a time
 * @mmap_size: output, the bytes to map from @fd
 * @offsets: output, indexed by &enum shmemdev_priority
 *
 * Makes an engine for a member. All indices start at 0.
 *
 * - EDQUOT: the PE has @max_engines already, or the engines of all the jobs of its job's owner
 *   would exceed the module's max_user_ring_mib.
 * - EMFILE, ENFILE: no file descriptor is free.
 */
struct shmemdev_engine_create {
	__u32 size;
	__u32 flags;
	__u32 entries;
	__s32 fd;
	__u32 nr_dma_channels;
	__u32 max_engines;
	__aligned_u64 mmap_size;
	struct shmemdev_ring_offsets offsets[SHMEMDEV_PRIORITIES];
};

#define SHMEMDEV_ENGINE_CREATE _IO(SHMEMDEV_IOCTL_TYPE, SHMEMDEV_CMD_ENGINE_CREATE)

/**
 * struct shmemdev_engine_run - ioctl(SHMEMDEV_ENGINE_RUN), on an engine's descriptor
 * @size: sizeof(struct shmemdev_engine_run)
 * @flags: must be 0
 * @spin_ns: how long to poll for work before setting SHMEMDEV_RING_NEED_KICK and sleeping
 *
 * Lends the calling thread to the engine. Returns 0, with the completion published:
 *
 * - after a descriptor with SHMEMDEV_DESC_RETURN, or one that failed;
 * - after any completion in a ring whose &shmemdev_ring.sleepers is not 0;
 * - after a kick with SHMEMDEV_KICK_RETURN.
 *
 * One return may stand for several of these. Call again to go on: nothing is lost by returning,
 * with or without an error. A signal that stops or traces the thread, and freezing, go unnoticed.
 *
 * - EINTR: a signal's handler ran, and was not installed with SA_RESTART.
 * - EBUSY: another thread is in this call.
 * - ENOTCONN: also if the PE leaves during the call.
 */
struct shmemdev_engine_run {
	__u32 size;
	__u32 flags;
	__aligned_u64 spin_ns;
};

#define SHMEMDEV_ENGINE_RUN _IO(SHMEMDEV_IOCTL_TYPE, SHMEMDEV_CMD_ENGINE_RUN)

/**
 * enum shmemdev_kick_flag - bits of &shmemdev_engine_kick.flags
 * @SHMEMDEV_KICK_RETURN: SHMEMDEV_ENGINE_RUN returns: the call in progress, or else the next.
 */
enum shmemdev_kick_flag {
	SHMEMDEV_KICK_RETURN = 1 << 0,
};

/**
 * struct shmemdev_engine_kick - ioctl(SHMEMDEV_ENGINE_KICK), on an engine's descriptor
 * @size: sizeof(struct shmemdev_engine_kick)
 * @flags: bits of &enum shmemdev_kick_flag
 *
 * Makes a sleeping engine look at its rings. Never blocks.
 */
struct shmemdev_engine_kick {
	__u32 size;
	__u32 flags;
};

#define SHMEMDEV_ENGINE_KICK _IO(SHMEMDEV_IOCTL_TYPE, SHMEMDEV_CMD_ENGINE_KICK)

#endif /* _UAPI_SHMEMDEV_H */
