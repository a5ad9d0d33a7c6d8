// SPDX-License-Identifier: GPL-2.0
/*
 * Copies and signals by the worker's own CPU.
 *
 * Not every architecture can copy from one user address to another, so the source is pinned and
 * read through the kernel's mapping. Writing through the process's own dirties the pages.
 */
#include <linux/mm.h>
#include <linux/uaccess.h>

#include "engine.h"

/* Up to this size, copying twice is cheaper than a pin. */
#define BOUNCE_SIZE 256

static int shmemdev_cpu_store(void __user *dest, const void *value, size_t length)
{
	switch (length) {
	case 2:
		return put_user(*(const u16 *)value, (u16 __user *)dest);
	case 4:
		return put_user(*(const u32 *)value, (u32 __user *)dest);
	case 8:
		return put_user(*(const u64 *)value, (u64 __user *)dest);
	default:
		return copy_to_user(dest, value, length) ? -EFAULT : 0;
	}
}

static int shmemdev_cpu_bounce(const struct shmemdev_move *move)
{
	u64 buffer[BOUNCE_SIZE / sizeof(u64)];

	if (copy_from_user(buffer, (void __user *)move->source, move->length))
		return -EFAULT;
	return shmemdev_cpu_store((void __user *)move->dest, buffer, move->length);
}

static int shmemdev_cpu_copy(const struct shmemdev_move *move)
{
	struct shmemdev_span source;
	unsigned int offset;
	struct page *page;
	size_t at, run;
	int ret;

	ret = shmemdev_span_pin(&source, move->source, move->length, false);
	if (ret)
		return ret;

	for (at = 0; at < move->length && !ret; at += run) {
		run = shmemdev_span_run(&source, at, move->length - at, &page, &offset);
		if (copy_to_user((void __user *)move->dest + at, page_address(page) + offset, run))
			ret = -EFAULT;
	}
	shmemdev_span_unpin(&source, false);
	return ret;
}

/* Both sides are pinned, since whoever revokes the region waits for this copy. */
static int shmemdev_cpu_copy_region(const struct shmemdev_move *move)
{
	unsigned int dest_offset, source_offset;
	struct shmemdev_span dest, source;
	struct page *to, *from;
	size_t at, run;
	int ret;

	ret = shmemdev_move_pin(move, &dest, &source);
	if (ret)
		return ret;

	for (at = 0; at < move->length; at += run) {
		run = shmemdev_span_run(&source, at, move->length - at, &from, &source_offset);
		run = shmemdev_span_run(&dest, at, run, &to, &dest_offset);
		memmove(page_address(to) + dest_offset, page_address(from) + source_offset, run);
	}
	shmemdev_region_end_copy(move->region);
	shmemdev_span_unpin(&dest, true);
	shmemdev_span_unpin(&source, false);
	return 0;
}

/* Never declines, and is done when it returns. */
long shmemdev_cpu_move(struct shmemdev_move *move)
{
	int ret;

	if (move->region)
		ret = shmemdev_cpu_copy_region(move);
	else if (move->length <= BOUNCE_SIZE)
		ret = shmemdev_cpu_bounce(move);
	else
		ret = shmemdev_cpu_copy(move);
	if (ret)
		return ret;
	shmemdev_count_copy(move->queue->engine->device, SHMEMDEV_STAT_CPU_BYTES, move->region,
			    move->length);
	return move->length;
}

/*
 * The kernel has no 64-bit atomics on user addresses, hence the pin. Each operation here is fully
 * ordered, and pairs with the acquire of whoever reads the signal and then the payload.
 */
int shmemdev_cpu_signal(const struct shmemdev_desc *desc)
{
	bool add = desc->opcode == SHMEMDEV_OP_SIGNAL_ADD;
	struct shmemdev_span span;
	void *word;
	int ret;

	ret = shmemdev_span_pin(&span, desc->dest, desc->length, true);
	if (ret)
		return ret;

	word = page_address(span.pages[0]) + span.offset;
	if (desc->length == sizeof(u64) && add)
		atomic64_fetch_add(desc->source, word);
	else if (desc->length == sizeof(u64))
		atomic64_xchg(word, desc->source);
	else if (add)
		atomic_fetch_add(desc->source, word);
	else
		atomic_xchg(word, desc->source);
	shmemdev_span_unpin(&span, true);
	return 0;
}
