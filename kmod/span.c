// SPDX-License-Identifier: GPL-2.0
/* Short-term pins on any memory of the current process, for the length of one move. */
#include <linux/mm.h>

#include "engine.h"

/* Pins all of the range or none. */
int shmemdev_span_pin(struct shmemdev_span *span, unsigned long addr, size_t length, bool write)
{
	unsigned int wanted = DIV_ROUND_UP(offset_in_page(addr) + length, PAGE_SIZE);
	int ret;

	span->offset = offset_in_page(addr);
	addr &= PAGE_MASK;
	for (span->nr_pages = 0; span->nr_pages < wanted; span->nr_pages += ret) {
		ret = pin_user_pages_fast(addr + span->nr_pages * PAGE_SIZE,
					  wanted - span->nr_pages, write ? FOLL_WRITE : 0,
					  span->pages + span->nr_pages);
		if (ret <= 0) {
			shmemdev_span_unpin(span, false);
			return ret == -ENOMEM ? ret : -EFAULT;
		}
	}
	return 0;
}

void shmemdev_span_unpin(struct shmemdev_span *span, bool dirty)
{
	unpin_user_pages_dirty_lock(span->pages, span->nr_pages, dirty);
	span->nr_pages = 0;
}

/*
 * Finds the page and offset of byte @at, and returns how many bytes from there, up to @limit, are
 * contiguous within one folio. The span must hold @limit bytes after @at.
 */
size_t shmemdev_span_run(const struct shmemdev_span *span, size_t at, size_t limit,
			 struct page **page, unsigned int *offset)
{
	struct page *const *next = span->pages + ((span->offset + at) >> PAGE_SHIFT);
	size_t length;

	*page = *next++;
	*offset = offset_in_page(span->offset + at);
	for (length = PAGE_SIZE - *offset; length < limit; length += PAGE_SIZE, next++) {
		if (page_folio(*next) != page_folio(*page) ||
		    page_to_pfn(*next) != page_to_pfn(next[-1]) + 1)
			break;
	}
	return min(length, limit);
}
