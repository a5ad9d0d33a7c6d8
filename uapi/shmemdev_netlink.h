/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
#ifndef _UAPI_SHMEMDEV_NETLINK_H
#define _UAPI_SHMEMDEV_NETLINK_H

/**
 * DOC: Generic netlink
 *
 * The family answers in every network namespace, and multicasts in the initial one. "Privilege" is
 * CAP_NET_ADMIN in the initial user namespace. Without it, a reader sees the devices, and only the
 * jobs and events of its effective user. No message holds a token, a key or an address.
 *
 * A reply has the command of its request. A dump is in the order of the ids, and lists exactly once
 * whatever lasts from its start to its end. Errors come with an extended ack. Skip unknown
 * attributes.
 */

#define SHMEMDEV_GENL_NAME "shmemdev"
#define SHMEMDEV_GENL_VERSION 1

/* SHMEMDEV_MSG_DEVICE_NTF, for anyone */
#define SHMEMDEV_GENL_GROUP_CONFIG "config"
/* SHMEMDEV_MSG_EVENT_NTF, of all users. Joining needs privilege. */
#define SHMEMDEV_GENL_GROUP_EVENTS "events"

/**
 * enum shmemdev_msg - the commands, each with the SHMEMDEV_A_ attributes of its messages
 * @SHMEMDEV_MSG_DEVICE_GET: do (with DEVICE) or dump. DEVICE, VERSION, MAX_RING_ENTRIES, SETTINGS,
 *                           STATS, and a CHANNEL for each that the device holds.
 * @SHMEMDEV_MSG_DEVICE_SET: do, with DEVICE and SETTINGS; needs privilege. It changes all the
 *                           settings given, or none.
 * @SHMEMDEV_MSG_DEVICE_NTF: follows a change, with the attributes of SHMEMDEV_MSG_DEVICE_GET.
 * @SHMEMDEV_MSG_JOB_GET: dump. DEVICE, JOB, UID, NR_PES, HEAP_STRIDE.
 * @SHMEMDEV_MSG_PE_GET: dump, one message for each rank. DEVICE, JOB, RANK, STATE. For a member
 *                       also PINNED, PID, and during a watched wait CALL and WAITED.
 * @SHMEMDEV_MSG_ENGINE_GET: dump. DEVICE, JOB, RANK, ENGINE, and a RING for each priority.
 * @SHMEMDEV_MSG_EVENT_GET: dump of 1,024 recent events, whose jobs may be gone. DEVICE,
 *                          JOB, UID, RANK, SEQUENCE, TIME, EVENT, VALUE, and for a wait CALL.
 * @SHMEMDEV_MSG_EVENT_NTF: one of those as it happens.
 * @SHMEMDEV_MSG_REGION_GET: dump. DEVICE, JOB, RANK, REGION, LENGTH, RIGHTS, UNMAPPED, COPIED.
 */
enum shmemdev_msg {
	SHMEMDEV_MSG_DEVICE_GET = 1,
	SHMEMDEV_MSG_DEVICE_SET = 2,
	SHMEMDEV_MSG_DEVICE_NTF = 3,
	SHMEMDEV_MSG_JOB_GET = 4,
	SHMEMDEV_MSG_PE_GET = 5,
	SHMEMDEV_MSG_ENGINE_GET = 6,
	SHMEMDEV_MSG_EVENT_GET = 7,
	SHMEMDEV_MSG_EVENT_NTF = 8,
	SHMEMDEV_MSG_REGION_GET = 9,
};

/**
 * enum shmemdev_attr - the attributes of messages, channels and rings
 * @SHMEMDEV_A_PAD: aligns 64-bit values
 * @SHMEMDEV_A_DEVICE: u32, the N of /dev/shmemN
 * @SHMEMDEV_A_VERSION: string, of the module
 * @SHMEMDEV_A_MAX_RING_ENTRIES: u32
 * @SHMEMDEV_A_SETTINGS: a nest of u32, whose types are &enum shmemdev_setting
 * @SHMEMDEV_A_STATS: a nest of u64, whose types are &enum shmemdev_stat
 * @SHMEMDEV_A_CHANNEL: a nest of NAME, NODE, MAX_SEGMENT, IN_FLIGHT, QUARANTINED and RETIRED
 * @SHMEMDEV_A_NAME: string, as in /sys/class/dma
 * @SHMEMDEV_A_NODE: u32, a NUMA node; absent if there is none
 * @SHMEMDEV_A_IN_FLIGHT: u32, DMA transfers under way
 * @SHMEMDEV_A_QUARANTINED: u32, those of them that hang and cannot be aborted
 * @SHMEMDEV_A_JOB: u64, &shmemdev_job_create.job_id
 * @SHMEMDEV_A_UID: u32, the job's owner, in the reader's user namespace
 * @SHMEMDEV_A_NR_PES: u32
 * @SHMEMDEV_A_HEAP_STRIDE: u64, bytes
 * @SHMEMDEV_A_RANK: u32
 * @SHMEMDEV_A_STATE: u32, &enum shmemdev_rank_state
 * @SHMEMDEV_A_PID: u32, in the reader's PID namespace; absent if the process is outside it
 * @SHMEMDEV_A_PINNED: u64, bytes of heap
 * @SHMEMDEV_A_CALL: string of printable ASCII, from &shmemdev_wait.call
 * @SHMEMDEV_A_WAITED: u64, nanoseconds
 * @SHMEMDEV_A_ENGINE: u32, numbers the engines of one PE
 * @SHMEMDEV_A_RING: a nest of PRIORITY, ENTRIES, SUBMITTED, TAKEN, COMPLETED and IN_FLIGHT
 * @SHMEMDEV_A_PRIORITY: u32, &enum shmemdev_priority
 * @SHMEMDEV_A_ENTRIES: u32
 * @SHMEMDEV_A_SUBMITTED: u32, &shmemdev_ring.sq_tail
 * @SHMEMDEV_A_TAKEN: u32, how far the engine has read
 * @SHMEMDEV_A_COMPLETED: u32, &shmemdev_ring.cq_tail
 * @SHMEMDEV_A_SEQUENCE: u64, counts the host's events from 0
 * @SHMEMDEV_A_TIME: u64, nanoseconds of CLOCK_REALTIME
 * @SHMEMDEV_A_EVENT: u32, &enum shmemdev_event_type
 * @SHMEMDEV_A_VALUE: u64, &shmemdev_event.value; absent for a cookie, which may be an address
 * @SHMEMDEV_A_RETIRED: u32, 1 if the channel gets no more work, as it hung or failed its trials
 * @SHMEMDEV_A_MAX_SEGMENT: u32, the most bytes that the channel is given in one descriptor
 * @SHMEMDEV_A_REGION: u32, numbers the regions of one job; the lower half of the key
 * @SHMEMDEV_A_LENGTH: u64, bytes
 * @SHMEMDEV_A_RIGHTS: u32, bits of &enum shmemdev_region_flag
 * @SHMEMDEV_A_UNMAPPED: u32, 1 if the owner has unmapped some of the region
 * @SHMEMDEV_A_COPIED: u64, bytes read from and written to it
 */
enum shmemdev_attr {
	SHMEMDEV_A_PAD = 1,
	SHMEMDEV_A_DEVICE = 2,
	SHMEMDEV_A_VERSION = 3,
	SHMEMDEV_A_MAX_RING_ENTRIES = 4,
	SHMEMDEV_A_SETTINGS = 5,
	SHMEMDEV_A_STATS = 6,
	SHMEMDEV_A_CHANNEL = 7,
	SHMEMDEV_A_NAME = 8,
	SHMEMDEV_A_NODE = 9,
	SHMEMDEV_A_IN_FLIGHT = 10,
	SHMEMDEV_A_QUARANTINED = 11,
	SHMEMDEV_A_JOB = 12,
	SHMEMDEV_A_UID = 13,
	SHMEMDEV_A_NR_PES = 14,
	SHMEMDEV_A_HEAP_STRIDE = 15,
	SHMEMDEV_A_RANK = 16,
	SHMEMDEV_A_STATE = 17,
	SHMEMDEV_A_PID = 18,
	SHMEMDEV_A_PINNED = 19,
	SHMEMDEV_A_CALL = 20,
	SHMEMDEV_A_WAITED = 21,
	SHMEMDEV_A_ENGINE = 22,
	SHMEMDEV_A_RING = 23,
	SHMEMDEV_A_PRIORITY = 24,
	SHMEMDEV_A_ENTRIES = 25,
	SHMEMDEV_A_SUBMITTED = 26,
	SHMEMDEV_A_TAKEN = 27,
	SHMEMDEV_A_COMPLETED = 28,
	SHMEMDEV_A_SEQUENCE = 29,
	SHMEMDEV_A_TIME = 30,
	SHMEMDEV_A_EVENT = 31,
	SHMEMDEV_A_VALUE = 32,
	SHMEMDEV_A_RETIRED = 33,
	SHMEMDEV_A_MAX_SEGMENT = 34,
	SHMEMDEV_A_REGION = 35,
	SHMEMDEV_A_LENGTH = 36,
	SHMEMDEV_A_RIGHTS = 37,
	SHMEMDEV_A_UNMAPPED = 38,
	SHMEMDEV_A_COPIED = 39,
};

/**
 * enum shmemdev_setting - what can be changed on a device. Switches are 0 or 1.
 * @SHMEMDEV_SETTING_RING_ENTRIES: of new engines that ask for no length: a power of two from 256
 * @SHMEMDEV_SETTING_DMA_CHANNELS: how many of the device's channels get new work. If it holds
 *                                 fewer, it takes free ones, up to 16 in all, and keeps them.
 * @SHMEMDEV_SETTING_DMA: a switch; when off, the CPU makes every copy
 * @SHMEMDEV_SETTING_HUGE_PAGES: a switch, for new jobs
 * @SHMEMDEV_SETTING_PINNING: a switch, for new pins
 * @SHMEMDEV_SETTING_DMA_TIMEOUT: milliseconds after which a DMA transfer is hung; 0: never
 * @SHMEMDEV_SETTING_JOIN_TIMEOUT: milliseconds, for new jobs that set none; 0: never
 * @SHMEMDEV_SETTING_WAIT_TIMEOUT: milliseconds after which a new wait is an event; 0: as it asks
 */
enum shmemdev_setting {
	SHMEMDEV_SETTING_RING_ENTRIES = 1,
	SHMEMDEV_SETTING_DMA_CHANNELS = 2,
	SHMEMDEV_SETTING_DMA = 3,
	SHMEMDEV_SETTING_HUGE_PAGES = 4,
	SHMEMDEV_SETTING_PINNING = 5,
	SHMEMDEV_SETTING_DMA_TIMEOUT = 6,
	SHMEMDEV_SETTING_JOIN_TIMEOUT = 7,
	SHMEMDEV_SETTING_WAIT_TIMEOUT = 8,
};

/**
 * enum shmemdev_stat - a device's counters, since the module was loaded
 * @SHMEMDEV_STAT_PAD: aligns the values
 * @SHMEMDEV_STAT_CPU_BYTES: copied by CPU; signals are not counted
 * @SHMEMDEV_STAT_DMA_BYTES: copied by DMA
 * @SHMEMDEV_STAT_DESCRIPTORS: completed
 * @SHMEMDEV_STAT_ERRORS: those that failed
 * @SHMEMDEV_STAT_TIMEOUTS: those that failed with ETIMEDOUT
 * @SHMEMDEV_STAT_KICKS: calls of SHMEMDEV_ENGINE_KICK
 * @SHMEMDEV_STAT_RUNS: calls of SHMEMDEV_ENGINE_RUN
 * @SHMEMDEV_STAT_QUARANTINED: DMA transfers that are in quarantine now
 * @SHMEMDEV_STAT_JOBS: created
 * @SHMEMDEV_STAT_DEATHS: events of SHMEMDEV_EVENT_PE_DIED
 * @SHMEMDEV_STAT_JOIN_TIMEOUTS: events of SHMEMDEV_EVENT_JOIN_TIMEOUT
 * @SHMEMDEV_STAT_WAIT_TIMEOUTS: events of SHMEMDEV_EVENT_WAIT_TIMEOUT
 * @SHMEMDEV_STAT_REGIONS: created
 * @SHMEMDEV_STAT_REGION_BYTES: those of CPU_BYTES and DMA_BYTES that came from or went to a region
 */
enum shmemdev_stat {
	SHMEMDEV_STAT_PAD = 1,
	SHMEMDEV_STAT_CPU_BYTES = 2,
	SHMEMDEV_STAT_DMA_BYTES = 3,
	SHMEMDEV_STAT_DESCRIPTORS = 4,
	SHMEMDEV_STAT_ERRORS = 5,
	SHMEMDEV_STAT_TIMEOUTS = 6,
	SHMEMDEV_STAT_KICKS = 7,
	SHMEMDEV_STAT_RUNS = 8,
	SHMEMDEV_STAT_QUARANTINED = 9,
	SHMEMDEV_STAT_JOBS = 10,
	SHMEMDEV_STAT_DEATHS = 11,
	SHMEMDEV_STAT_JOIN_TIMEOUTS = 12,
	SHMEMDEV_STAT_WAIT_TIMEOUTS = 13,
	SHMEMDEV_STAT_REGIONS = 14,
	SHMEMDEV_STAT_REGION_BYTES = 15,
};

/**
 * enum shmemdev_rank_state - what the module knows of a rank
 * @SHMEMDEV_RANK_FREE: nobody has joined as it.
 * @SHMEMDEV_RANK_MEMBER: its PE is in the job.
 * @SHMEMDEV_RANK_LEFT: its PE has left.
 * @SHMEMDEV_RANK_DEAD: its PE has died.
 */
enum shmemdev_rank_state {
	SHMEMDEV_RANK_FREE = 0,
	SHMEMDEV_RANK_MEMBER = 1,
	SHMEMDEV_RANK_LEFT = 2,
	SHMEMDEV_RANK_DEAD = 3,
};

#endif /* _UAPI_SHMEMDEV_NETLINK_H */
