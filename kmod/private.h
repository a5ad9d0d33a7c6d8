/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The module's objects.
 *
 * Lifetimes: an open file owns one PE. A PE that has joined holds its job, its user and (by the
 * notifier) its mm_struct until the file is released, so none of those pointers changes under a
 * caller. A job holds its window; so does each mapping, which refers to nothing in this module.
 *
 * Devices and their channels last as long as the module. An engine's file holds its PE's file, and
 * a mapping of the rings holds the engine's. A DMA transfer belongs to its channel and can outlive
 * all of these: it holds the module until it is released, and the engine's slots until it reports.
 *
 * A dma-buf holds its pages, the module, and the user and mm_struct that are charged. It refers to
 * no PE, job or window, so it outlives them; the window's end only takes its pages out of the file.
 *
 * A region is in its job's array until it is revoked or its PE goes. A move or a transfer can hold
 * it for longer, so it holds its owner's mm_struct, and then refers to no PE or job.
 *
 * An open file that joins no job can own an inbox instead, which holds the memfds sent to it.
 *
 * Lock order:
 *
 *	shmemdev_pe.lock
 *		mmap_lock
 *		shmemdev_jobs_lock
 *			shmemdev_job.regions (its xa_lock)
 *			shmemdev_job.lock
 *				shmemdev_pe.engines (its xa_lock)
 *		history_lock (netlink_event.c)
 *		inboxes_lock (inbox.c)
 *
 *	SHMEMDEV_ENGINE_RUNNING (only ever tried)
 *		mmap_lock, also of a region's owner
 *		shmemdev_channel.lock
 *
 *	shmemdev_settings_lock
 *		shmemdev_channel.lock
 *
 *	dma_buf.resv (an importer may hold it)
 *		shmemdev_dmabuf.lock
 *
 * ->mmap() is entered with mmap_lock held and therefore takes no lock of ours. Nor does a DMA
 * callback. The watchdog's work items are cancelled under shmemdev_pe.lock, and so never take it.
 */
#ifndef SHMEMDEV_PRIVATE_H
#define SHMEMDEV_PRIVATE_H

#include <linux/kref.h>
#include <linux/miscdevice.h>
#include <linux/mmu_notifier.h>
#include <linux/mutex.h>
#include <linux/percpu.h>
#include <linux/uidgid.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include <shmemdev.h>
#include <shmemdev_netlink.h>

#include "compat.h"

#define SHMEMDEV_CHUNK_PAGES ((unsigned long)SHMEMDEV_CHUNK_SIZE >> PAGE_SHIFT)
#define SHMEMDEV_MAX_PES 4096
#define SHMEMDEV_MAX_WINDOW_SIZE BIT_ULL(47)
#define SHMEMDEV_MAX_CHANNELS 16
#define SHMEMDEV_MAX_ENGINES 64
#define SHMEMDEV_MAX_RING_ENTRIES 16384
#define SHMEMDEV_MIN_DEFAULT_ENTRIES 256
#define SHMEMDEV_NR_STATS (SHMEMDEV_STAT_REGION_BYTES + 1)
#define SHMEMDEV_NR_SETTINGS (SHMEMDEV_SETTING_WAIT_TIMEOUT + 1)

struct shmemdev_stats {
	s64 values[SHMEMDEV_NR_STATS];
};

struct shmemdev_channel;
struct shmemdev_inbox;

/**
 * struct shmemdev_device - one /dev/shmemN. Settings change, and channels are added, under
 *                          shmemdev_settings_lock.
 * @misc: its node
 * @id: N
 * @name: "shmemN"
 * @ready: it may be opened
 * @stats: its counters
 * @settings: read with shmemdev_setting()
 * @dma_align: what suits all of @channels, for addresses and lengths
 * @nr_channels: how many it has
 * @channels: its DMA channels
 */
struct shmemdev_device {
	struct miscdevice misc;
	unsigned int id;
	char name[16];
	bool ready;
	struct shmemdev_stats __percpu *stats;
	u32 settings[SHMEMDEV_NR_SETTINGS];
	size_t dma_align;
	unsigned int nr_channels;
	struct shmemdev_channel *channels[SHMEMDEV_MAX_CHANNELS];
};

static inline struct shmemdev_device *shmemdev_device_of(struct miscdevice *misc)
{
	return container_of(misc, struct shmemdev_device, misc);
}

static inline u32 shmemdev_setting(const struct shmemdev_device *device,
				   enum shmemdev_setting setting)
{
	return READ_ONCE(device->settings[setting]);
}

/* How many of the channels get new work */
static inline unsigned int shmemdev_active_channels(const struct shmemdev_device *device)
{
	if (!shmemdev_setting(device, SHMEMDEV_SETTING_DMA))
		return 0;
	/* Pairs with shmemdev_change_setting(), so that those channels and dma_align are seen. */
	return smp_load_acquire(&device->settings[SHMEMDEV_SETTING_DMA_CHANNELS]);
}

static inline void shmemdev_change_setting(struct shmemdev_device *device,
					   enum shmemdev_setting setting, u32 value)
{
	/* Pairs with smp_load_acquire() in shmemdev_active_channels(). */
	smp_store_release(&device->settings[setting], value);
}

static inline void shmemdev_count(struct shmemdev_device *device, enum shmemdev_stat stat, s64 n)
{
	this_cpu_add(device->stats->values[stat], n);
}

/**
 * struct shmemdev_rank - a place in a job
 * @taken: a PE has it, has had it, or is about to
 * @state: what to report
 * @pe: while @state is SHMEMDEV_RANK_MEMBER
 */
struct shmemdev_rank {
	bool taken;
	enum shmemdev_rank_state state;
	struct shmemdev_pe *pe;
};

/* What is limited for all the jobs of a user together */
enum shmemdev_quota {
	SHMEMDEV_QUOTA_JOBS,
	SHMEMDEV_QUOTA_PES,
	SHMEMDEV_QUOTA_RING_BYTES,
	SHMEMDEV_QUOTA_REGIONS,
	SHMEMDEV_NR_QUOTAS,
};

/**
 * struct shmemdev_job - PEs that share a window
 * @ref: one per PE that has joined
 * @node: in the table of jobs, under shmemdev_jobs_lock
 * @device: the one through which it can be joined
 * @owner: the effective user of the creator
 * @id: the public name
 * @token: the secret name
 * @nr_pes: the number of ranks
 * @heap_stride: bytes of @window per rank
 * @window: the tmpfs file that holds every heap
 * @charged: its part of each quota; rises only under shmemdev_jobs_lock
 * @regions: those of its members, by id. Its lock also protects &shmemdev_pe.regions.
 * @next_region: where the search for a free id begins
 * @join_timer: looks for missing ranks
 * @lock: protects @ranks, the events, and each member's wait and place in the events
 * @readers: woken by an event, and when a PE leaves
 * @events: a ring of the newest
 * @max_events: its length, a power of two
 * @nr_events: how many there have been
 * @ranks: one for each of @nr_pes
 */
struct shmemdev_job {
	struct kref ref;
	struct hlist_node node;
	struct shmemdev_device *device;
	kuid_t owner;
	u64 id;
	u8 token[SHMEMDEV_TOKEN_SIZE];
	u32 nr_pes;
	u64 heap_stride;
	struct file *window;
	atomic_long_t charged[SHMEMDEV_NR_QUOTAS];
	struct xarray regions;
	u32 next_region;
	struct delayed_work join_timer;
	spinlock_t lock; /* see above */
	wait_queue_head_t readers;
	struct shmemdev_event *events;
	u32 max_events;
	u64 nr_events;
	struct shmemdev_rank ranks[];
};

/**
 * struct shmemdev_watch - a PE's timed wait. It is written only while @timer is idle.
 * @timer: runs when the limit passes
 * @thread: that waits, or NULL
 * @began: when, as far as it counts
 * @limit: how long it may last, in nanoseconds
 * @reported: it has given its event; the timer sets this
 * @call: printable
 */
struct shmemdev_watch {
	struct delayed_work timer;
	struct pid *thread;
	u64 began;
	u64 limit;
	bool reported;
	char call[SHMEMDEV_CALL_SIZE];
};

/* A PE only moves down this list. */
enum shmemdev_pe_state {
	SHMEMDEV_PE_NEW,
	SHMEMDEV_PE_MEMBER,
	SHMEMDEV_PE_GONE,
};

/**
 * struct shmemdev_pe - an open file. Joining sets the members from @job to @notifier, for good.
 * @lock: serialises ioctls with each other and with the end of the address space
 * @device: the one opened
 * @state: written under @lock
 * @job: the job joined
 * @rank: the place in @job
 * @cred: whose user is charged for pins
 * @pid: the process that joined
 * @notifier: registered on the address space to which the file is bound
 * @pins: the pinned chunks, under @lock; see pin.c
 * @nr_pins: how many there are; written under @lock
 * @engines: those whose files are open
 * @regions: those that it owns
 * @leaving: its end will be no death; under @lock
 * @next_event: the first that it has not read
 * @watch: its wait
 * @inbox: set under @lock, for good; @state then stays SHMEMDEV_PE_NEW
 */
struct shmemdev_pe {
	struct mutex lock; /* see above */
	struct shmemdev_device *device;
	enum shmemdev_pe_state state;
	struct shmemdev_job *job;
	u32 rank;
	const struct cred *cred;
	struct pid *pid;
	struct mmu_notifier notifier;
	struct xarray pins;
	unsigned long nr_pins;
	struct xarray engines;
	struct list_head regions;
	bool leaving;
	u64 next_event;
	struct shmemdev_watch watch;
	struct shmemdev_inbox *inbox;
};

/**
 * struct shmemdev_ucmd - one ioctl in progress. Most run with &shmemdev_pe.lock held.
 * @file: on which it was called: a PE's or an engine's
 * @pe: that PE, or the engine's
 * @cmd: the kernel's copy of the argument, zero-extended
 * @ubuf: the caller's argument
 * @size: the bytes that @cmd and @ubuf have in common
 */
struct shmemdev_ucmd {
	struct file *file;
	struct shmemdev_pe *pe;
	void *cmd;
	void __user *ubuf;
	size_t size;
};

/* channel.c */
int shmemdev_channel_init(void);
void shmemdev_channel_exit(void);
void shmemdev_channel_release(struct shmemdev_channel *channel);

/* claim.c */
int shmemdev_claim_channels(struct shmemdev_device *device, unsigned int count);

/* dmabuf.c */
#ifdef CONFIG_DMA_SHARED_BUFFER
int shmemdev_ioctl_heap_export(struct shmemdev_ucmd *ucmd);
#else
static inline int shmemdev_ioctl_heap_export(struct shmemdev_ucmd *ucmd)
{
	return -EOPNOTSUPP;
}
#endif

/* engine.c */
int shmemdev_ioctl_engine_create(struct shmemdev_ucmd *ucmd);
void shmemdev_wake_engines(struct shmemdev_pe *pe);

/* event.c */
void shmemdev_event_report(struct shmemdev_job *job, enum shmemdev_event_type type, u32 rank,
			   u64 value, const char *call);
ssize_t shmemdev_event_read(struct file *file, char __user *buf, size_t count, loff_t *pos);
__poll_t shmemdev_event_poll(struct file *file, struct poll_table_struct *wait);

/* heap.c */
int shmemdev_heap_init(void);
void shmemdev_heap_exit(void);
bool shmemdev_heap_can_be_huge(void);
struct file *shmemdev_heap_create_window(u64 job_id, u64 size, bool huge);
int shmemdev_heap_mmap(struct file *file, struct vm_area_struct *vma);
unsigned long shmemdev_heap_get_unmapped_area(struct file *file, unsigned long addr,
					      unsigned long len, unsigned long pgoff,
					      unsigned long flags);
int shmemdev_heap_resolve(struct shmemdev_pe *pe, unsigned long addr, unsigned long length,
			  pgoff_t *pgoff);

/* inbox.c */
int shmemdev_ioctl_inbox_create(struct shmemdev_ucmd *ucmd);
int shmemdev_ioctl_inbox_send(struct shmemdev_ucmd *ucmd);
int shmemdev_ioctl_inbox_receive(struct shmemdev_ucmd *ucmd);
__poll_t shmemdev_inbox_poll(struct shmemdev_inbox *inbox, struct file *file,
			     struct poll_table_struct *wait);
int shmemdev_inbox_leave(struct shmemdev_pe *pe);
void shmemdev_inbox_destroy(struct shmemdev_inbox *inbox);

/* ioctl.c */
long shmemdev_ioctl(struct file *file, unsigned int cmd, unsigned long arg);
long shmemdev_ioctl_on_engine(struct file *file, struct shmemdev_pe *pe, unsigned int cmd,
			      unsigned long arg);
int shmemdev_ucmd_respond(struct shmemdev_ucmd *ucmd);

/* job.c */
extern unsigned int shmemdev_max_user_jobs;
extern unsigned int shmemdev_max_user_pes;
extern unsigned int shmemdev_max_user_regions;
extern struct mutex shmemdev_jobs_lock;
extern struct xarray shmemdev_jobs;
struct shmemdev_job *shmemdev_job_create(struct shmemdev_device *device,
					 const struct shmemdev_job_create *cmd);
struct shmemdev_job *shmemdev_job_find(struct shmemdev_device *device, const u8 *token);
void shmemdev_job_put(struct shmemdev_job *job);
int shmemdev_job_charge(struct shmemdev_job *job, enum shmemdev_quota quota, size_t amount);
void shmemdev_job_uncharge(struct shmemdev_job *job, enum shmemdev_quota quota, size_t amount);
int shmemdev_job_take_rank(struct shmemdev_job *job, u32 rank);
void shmemdev_job_set_rank(struct shmemdev_job *job, u32 rank, enum shmemdev_rank_state state,
			   struct shmemdev_pe *pe);

/* main.c */
extern struct mutex shmemdev_settings_lock;
struct shmemdev_device *shmemdev_device_find(unsigned long id);

/* netlink.c */
int shmemdev_netlink_init(void);
void shmemdev_netlink_exit(void);

/* netlink_event.c */
void shmemdev_netlink_event(const struct shmemdev_job *job, const struct shmemdev_event *event,
			    const char *call);

/* pe.c */
int shmemdev_pe_open(struct inode *inode, struct file *file);
int shmemdev_pe_release(struct inode *inode, struct file *file);
__poll_t shmemdev_pe_poll(struct file *file, struct poll_table_struct *wait);
int shmemdev_pe_check_new(struct shmemdev_pe *pe);
int shmemdev_pe_check_member(struct shmemdev_pe *pe);
int shmemdev_ioctl_job_create(struct shmemdev_ucmd *ucmd);
int shmemdev_ioctl_job_join(struct shmemdev_ucmd *ucmd);
int shmemdev_ioctl_job_leave(struct shmemdev_ucmd *ucmd);

/* pin.c */
long shmemdev_charge(struct user_struct *user, unsigned long nr_chunks);
void shmemdev_uncharge(struct user_struct *user, unsigned long nr_chunks);
int shmemdev_pin_pages(struct file *window, pgoff_t pgoff, unsigned long addr,
		       unsigned long nr_pages, struct page **pages);
int shmemdev_ioctl_heap_pin(struct shmemdev_ucmd *ucmd);
int shmemdev_ioctl_heap_unpin(struct shmemdev_ucmd *ucmd);
void shmemdev_unpin_all(struct shmemdev_pe *pe);

/* region.c */
int shmemdev_ioctl_region_create(struct shmemdev_ucmd *ucmd);
int shmemdev_ioctl_region_revoke(struct shmemdev_ucmd *ucmd);
void shmemdev_region_end_all(struct shmemdev_pe *pe);

/* stats.c */
extern const struct attribute_group *shmemdev_stat_groups[];
u64 shmemdev_stat_read(const struct shmemdev_device *device, enum shmemdev_stat stat);

/* watchdog.c */
void shmemdev_watch_init_job(struct shmemdev_job *job);
void shmemdev_watch_join(struct shmemdev_job *job, u64 timeout_ns);
void shmemdev_watch_init(struct shmemdev_pe *pe);
void shmemdev_watch_end(struct shmemdev_pe *pe);
int shmemdev_ioctl_wait(struct shmemdev_ucmd *ucmd);

/* worker.c */
int shmemdev_ioctl_engine_run(struct shmemdev_ucmd *ucmd);
int shmemdev_ioctl_engine_kick(struct shmemdev_ucmd *ucmd);

#endif /* SHMEMDEV_PRIVATE_H */
