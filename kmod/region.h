/* SPDX-License-Identifier: GPL-2.0 */
/* Regions, as the engine and netlink see them. */
#ifndef SHMEMDEV_REGION_H
#define SHMEMDEV_REGION_H

#include <linux/completion.h>
#include <linux/refcount.h>

#include "private.h"

/**
 * struct shmemdev_region - a range of a member's address space that its job may copy from or to
 * @ref: one until it has ended, and one for each move or transfer that names it
 * @owner: valid while it is in &shmemdev_job.regions
 * @node: in &shmemdev_pe.regions
 * @key: its index in the job's array, below 32 random bits
 * @rights: bits of &enum shmemdev_region_flag
 * @process: the owner's
 * @mm: the owner's; only the structure is held
 * @addr: the first byte
 * @length: in bytes
 * @notifier: on the range, until the region ends
 * @unmapped: the range no longer is what the owner exposed
 * @ended: it is out of the job's array
 * @copiers: one until it has ended, and one for each step that may touch its pages
 * @idle: completed when @copiers falls to 0
 * @nr_hung: DMA transfers in quarantine. They are not among @copiers.
 * @copied: bytes, in both directions
 */
struct shmemdev_region {
	struct kref ref;
	struct shmemdev_pe *owner;
	struct list_head node;
	u64 key;
	u32 rights;
	struct pid *process;
	struct mm_struct *mm;
	unsigned long addr;
	unsigned long length;
	struct mmu_interval_notifier notifier;
	bool unmapped;
	bool ended;
	refcount_t copiers;
	struct completion idle;
	atomic_t nr_hung;
	atomic64_t copied;
};

static inline u32 shmemdev_region_id(const struct shmemdev_region *region)
{
	return lower_32_bits(region->key);
}

struct shmemdev_region *shmemdev_region_find(struct shmemdev_job *job, u64 key);
void shmemdev_region_put(struct shmemdev_region *region);
int shmemdev_region_pin(struct shmemdev_region *region, unsigned long addr, unsigned int nr_pages,
			unsigned int gup_flags, struct page **pages);
int shmemdev_region_begin_copy(struct shmemdev_region *region);
void shmemdev_region_end_copy(struct shmemdev_region *region);

#endif /* SHMEMDEV_REGION_H */
