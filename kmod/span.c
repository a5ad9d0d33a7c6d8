// SPDX-License-Identifier: GPL-2.0
/* Short-term pins on any memory of the current process or of a region, for the length of one move. */
#include <linux/mm.h>

#include "engine.h"

/* Pins all of the range or none. Without @region, it is the current process's. */
static int shmemdev_span_pin_in(struct shmemdev_span *span, struct shmemdev_region *region,
				unsigned long addr, size_t length, bool write)
{
	unsigned int wanted = DIV_ROUND_UP(offset_in_page(addr) + length, PAGE_SIZE);
	unsigned int flags = write ? FOLL_WRITE : 0;
	int ret;

	span->offset = offset_in_page(addr);
	for (span->nr_pages = 0; span->nr_pages < wanted; span->nr_pages += ret) {
		unsigned long next = (addr & PAGE_MASK) + span->nr_pages * PAGE_SIZE;
		struct page **pages = span->pages + span->nr_pages;
		unsigned int left = wanted - span->nr_pages;

		if (region)
			ret = shmemdev_region_pin(region, next, left, flags, pages);
		else
			ret = pin_user_pages_fast(next, left, flags, pages);
		if (ret <= 0) {
			shmemdev_span_unpin(span, false);
			return ret == -ENOMEM || ret == -ENOKEY ? ret : -EFAULT;
		}
	}
	return 0;
}

int shmemdev_span_pin(struct shmemdev_span *span, unsigned long addr, size_t length, bool write)
{
	return shmemdev_span_pin_in(span, NULL, addr, length, write);
}

/* Pins both sides or neither. With a region, the caller is then one of its copiers. */
int shmemdev_move_pin(const struct shmemdev_move *move, struct shmemdev_span *dest,
		      struct shmemdev_span *source)
{
	int ret;

	ret = shmemdev_span_pin_in(source, move->to_region ? NULL : move->region, move->source,
				   move->length, false);
	if (ret)
		return ret;
	ret = shmemdev_span_pin_in(dest, move->to_region ? move->region : NULL, move->dest,
				   move->length, true);
	if (!ret && move->region)
		ret = shmemdev_region_begin_copy(move->region);
	if (ret) {
		shmemdev_span_unpin(dest, false);
		shmemdev_span_unpin(source, false);
	}
	return ret;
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
