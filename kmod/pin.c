// SPDX-License-Identifier: GPL-2.0
/*
 * Long-term pins on a PE's own heap.
 *
 * pe->pins maps the number of a chunk in the window to the array of its pages. The pages are
 * only held, never written, so they are released clean.
 */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/user.h>
#include <linux/slab.h>

#include "private.h"

/* The chunk counts against RLIMIT_MEMLOCK. */
#define CHUNK_CHARGED XA_MARK_0
/* The chunk was pinned by the call in progress, and goes again if that fails. */
#define CHUNK_TENTATIVE XA_MARK_1

struct shmemdev_chunk_range {
	unsigned long addr;
	unsigned long first;
	unsigned long last;
};

/* Returns how many chunks it has charged, which is none to a privileged caller, or -EDQUOT. */
long shmemdev_charge(struct user_struct *user, unsigned long nr_chunks)
{
	unsigned long limit = rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT;
	long old = atomic_long_read(&user->locked_vm);
	unsigned long total;

	if (ns_capable_noaudit(&init_user_ns, CAP_IPC_LOCK))
		return 0;

	do {
		total = old + nr_chunks * SHMEMDEV_CHUNK_PAGES;
		if (total > limit)
			return -EDQUOT;
	} while (!atomic_long_try_cmpxchg(&user->locked_vm, &old, total));
	return nr_chunks;
}

void shmemdev_uncharge(struct user_struct *user, unsigned long nr_chunks)
{
	atomic_long_sub(nr_chunks * SHMEMDEV_CHUNK_PAGES, &user->locked_vm);
}

/* A pinned folio cannot be split, so its size and index hold still; truncation may clear mapping. */
static int shmemdev_check_pages(struct page **pages, int nr_pages, struct file *window,
				pgoff_t pgoff)
{
	int i;

	for (i = 0; i < nr_pages; i++) {
		struct folio *folio = page_folio(pages[i]);

		if (READ_ONCE(folio->mapping) != window->f_mapping ||
		    folio->index + folio_page_idx(folio, pages[i]) != pgoff + i)
			return -EFAULT;
		/* The pin would hold all of it, which is more than is charged. */
		if (folio_size(folio) > SHMEMDEV_CHUNK_SIZE)
			return -EOPNOTSUPP;
	}
	return 0;
}

/* Pins all or none of the pages of @window from @pgoff on, which the caller has mapped at @addr. */
int shmemdev_pin_pages(struct file *window, pgoff_t pgoff, unsigned long addr,
		       unsigned long nr_pages, struct page **pages)
{
	unsigned long pinned = 0;
	int ret;

	/* A short count hides its reason, which asking for the rest brings out. */
	while (pinned < nr_pages) {
		struct page **batch = pages + pinned;
		pgoff_t here = pgoff + pinned;

		ret = pin_user_pages_fast(addr + pinned * PAGE_SIZE,
					  min(nr_pages - pinned, SHMEMDEV_CHUNK_PAGES),
					  FOLL_WRITE | FOLL_LONGTERM, batch);
		if (ret <= 0)
			goto err_unpin;
		pinned += ret;

		/* Another thread may have mapped something else since the range was resolved. */
		ret = shmemdev_check_pages(batch, ret, window, here);
		if (ret)
			goto err_unpin;
		cond_resched();
	}
	return 0;

err_unpin:
	unpin_user_pages(pages, pinned);
	return ret < 0 ? ret : -EFAULT;
}

static int shmemdev_chunk_pin(struct shmemdev_pe *pe, unsigned long chunk, unsigned long addr)
{
	struct page **pages;
	int ret;

	pages = kmalloc_array(SHMEMDEV_CHUNK_PAGES, sizeof(*pages), GFP_KERNEL_ACCOUNT);
	if (!pages)
		return -ENOMEM;

	ret = shmemdev_pin_pages(pe->job->window, chunk * SHMEMDEV_CHUNK_PAGES, addr,
				 SHMEMDEV_CHUNK_PAGES, pages);
	if (ret)
		goto err_free;
	ret = xa_insert(&pe->pins, chunk, pages, GFP_KERNEL_ACCOUNT);
	if (ret)
		goto err_unpin;
	WRITE_ONCE(pe->nr_pins, pe->nr_pins + 1);
	atomic64_add(SHMEMDEV_CHUNK_PAGES, &pe->notifier.mm->pinned_vm);
	return 0;

err_unpin:
	unpin_user_pages(pages, SHMEMDEV_CHUNK_PAGES);
err_free:
	kfree(pages);
	return ret;
}

static void shmemdev_chunk_unpin(struct shmemdev_pe *pe, unsigned long chunk)
{
	bool charged = xa_get_mark(&pe->pins, chunk, CHUNK_CHARGED);
	struct page **pages = xa_erase(&pe->pins, chunk);

	unpin_user_pages(pages, SHMEMDEV_CHUNK_PAGES);
	kfree(pages);
	WRITE_ONCE(pe->nr_pins, pe->nr_pins - 1);
	atomic64_sub(SHMEMDEV_CHUNK_PAGES, &pe->notifier.mm->pinned_vm);
	if (charged)
		shmemdev_uncharge(pe->cred->user, 1);
}

static void shmemdev_unpin_range(struct shmemdev_pe *pe, unsigned long first, unsigned long last)
{
	struct page **pages;
	unsigned long chunk;

	lockdep_assert_held(&pe->lock);

	xa_for_each_range(&pe->pins, chunk, pages, first, last) {
		shmemdev_chunk_unpin(pe, chunk);
		cond_resched();
	}
}

void shmemdev_unpin_all(struct shmemdev_pe *pe)
{
	shmemdev_unpin_range(pe, 0, ULONG_MAX);
}

static unsigned long shmemdev_count_unpinned(struct shmemdev_pe *pe,
					     const struct shmemdev_chunk_range *range)
{
	unsigned long chunk, count = range->last - range->first + 1;
	struct page **pages;

	xa_for_each_range(&pe->pins, chunk, pages, range->first, range->last) {
		count--;
		cond_resched();
	}
	return count;
}

static int shmemdev_pin_tentatively(struct shmemdev_pe *pe,
				    const struct shmemdev_chunk_range *range)
{
	unsigned long chunk, addr = range->addr;
	int ret;

	for (chunk = range->first; chunk <= range->last; chunk++, addr += SHMEMDEV_CHUNK_SIZE) {
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
		if (xa_load(&pe->pins, chunk))
			continue;

		ret = shmemdev_chunk_pin(pe, chunk, addr);
		if (ret)
			return ret;
		xa_set_mark(&pe->pins, chunk, CHUNK_TENTATIVE);
	}
	return 0;
}

static void shmemdev_pin_commit(struct shmemdev_pe *pe, bool charged)
{
	struct page **pages;
	unsigned long chunk;

	xa_for_each_marked(&pe->pins, chunk, pages, CHUNK_TENTATIVE) {
		xa_clear_mark(&pe->pins, chunk, CHUNK_TENTATIVE);
		if (charged)
			xa_set_mark(&pe->pins, chunk, CHUNK_CHARGED);
		cond_resched();
	}
}

static void shmemdev_pin_abort(struct shmemdev_pe *pe)
{
	struct page **pages;
	unsigned long chunk;

	xa_for_each_marked(&pe->pins, chunk, pages, CHUNK_TENTATIVE) {
		shmemdev_chunk_unpin(pe, chunk);
		cond_resched();
	}
}

static int shmemdev_parse_range(struct shmemdev_ucmd *ucmd, struct shmemdev_chunk_range *range)
{
	struct shmemdev_heap_range *cmd = ucmd->cmd;
	pgoff_t pgoff;
	int ret;

	if (!cmd->length || !IS_ALIGNED(cmd->addr | cmd->length, SHMEMDEV_CHUNK_SIZE))
		return -EINVAL;

	ret = shmemdev_heap_resolve(ucmd->pe, cmd->addr, cmd->length, &pgoff);
	if (ret)
		return ret;
	if (!IS_ALIGNED(pgoff, SHMEMDEV_CHUNK_PAGES))
		return -EINVAL;

	range->addr = cmd->addr;
	range->first = pgoff / SHMEMDEV_CHUNK_PAGES;
	range->last = range->first + (cmd->length >> SHMEMDEV_CHUNK_SHIFT) - 1;
	return 0;
}

int shmemdev_ioctl_heap_pin(struct shmemdev_ucmd *ucmd)
{
	struct shmemdev_pe *pe = ucmd->pe;
	struct shmemdev_chunk_range range;
	unsigned long nr_new;
	long charged;
	int ret;

	lockdep_assert_held(&pe->lock);

	if (!shmemdev_setting(pe->device, SHMEMDEV_SETTING_PINNING))
		return -EOPNOTSUPP;
	ret = shmemdev_parse_range(ucmd, &range);
	if (ret)
		return ret;
	nr_new = shmemdev_count_unpinned(pe, &range);
	if (!nr_new)
		return 0;

	charged = shmemdev_charge(pe->cred->user, nr_new);
	if (charged < 0)
		return charged;

	ret = shmemdev_pin_tentatively(pe, &range);
	if (ret) {
		shmemdev_pin_abort(pe);
		shmemdev_uncharge(pe->cred->user, charged);
		return ret;
	}
	shmemdev_pin_commit(pe, charged);
	return 0;
}

int shmemdev_ioctl_heap_unpin(struct shmemdev_ucmd *ucmd)
{
	struct shmemdev_chunk_range range;
	int ret;

	ret = shmemdev_parse_range(ucmd, &range);
	if (ret)
		return ret;
	shmemdev_unpin_range(ucmd->pe, range.first, range.last);
	return 0;
}
