// SPDX-License-Identifier: GPL-2.0
/*
 * Takes dmaengine channels for a device, and finds out how long a copy each accepts.
 *
 * dmaengine has no way to ask that. ioat accepts any length, and idxd what the administrator has
 * given the queue, while both show the segment size that PCI gives every device. So unless a driver
 * has set a size of its own, its channel is tried with shorter and shorter copies.
 */
#include <linux/dma-mapping.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/sizes.h>

#include "engine.h"

#define TRIAL_TIMEOUT_NS (5 * NSEC_PER_SEC)
#define TRIAL_BYTE 0xa5

/* Where DMA is not coherent, it must not share a cache line with bytes that a CPU writes. */
static size_t shmemdev_chan_align(struct dma_chan *chan)
{
	return max_t(size_t, BIT(chan->device->copy_align), dma_get_cache_alignment());
}

static bool shmemdev_chan_filter(struct dma_chan *chan, void *param)
{
	int node = *(int *)param;

	return shmemdev_chan_align(chan) <= PAGE_SIZE &&
	       (node == NUMA_NO_NODE || node == shmemdev_chan_node(chan));
}

/* A device's channels come from each node in turn, so that every worker has one near. */
static struct dma_chan *shmemdev_chan_request(unsigned int turn)
{
	int node = first_online_node, any = NUMA_NO_NODE;
	dma_cap_mask_t mask;

	while (turn--)
		node = next_node_in(node, node_online_map);
	dma_cap_zero(mask);
	dma_cap_set(DMA_MEMCPY, mask);
	return dma_request_channel(mask, shmemdev_chan_filter, &node) ?:
		       dma_request_channel(mask, shmemdev_chan_filter, &any);
}

/* 0 if the driver has set none */
static size_t shmemdev_declared_segment(struct device *dev)
{
	size_t size = dev->dma_parms ? dev->dma_parms->max_segment_size : 0;

	return dev_is_pci(dev) && size == SZ_64K ? 0 : size;
}

/* Copies the first half of @pages to the second, as one segment. -EBUSY: there was no room. */
static int shmemdev_trial_run(struct shmemdev_channel *channel, struct page *pages)
{
	struct shmemdev_transfer *transfer = shmemdev_transfer_alloc(SHMEMDEV_PRIORITY_NORMAL);
	size_t i, submitted, nr_pages = channel->max_segment >> PAGE_SHIFT;
	struct shmemdev_trial trial;

	if (!transfer)
		return -ENOMEM;

	for (i = 0; i < nr_pages; i++) {
		transfer->source.pages[i] = pages + i;
		transfer->dest.pages[i] = pages + nr_pages + i;
	}
	get_page(pages);
	transfer->scratch = pages;
	init_completion(&trial.reported);
	transfer->trial = &trial;
	transfer->deadline = ktime_get_ns() + TRIAL_TIMEOUT_NS;
	atomic_inc(&channel->load[transfer->priority]);
	transfer->channel = channel;

	submitted = shmemdev_transfer_submit(transfer, channel->max_segment);
	wait_for_completion(&trial.reported);
	return trial.error ?: submitted < channel->max_segment ? -EBUSY : 0;
}

/* -EILSEQ: the driver reported success for wrong bytes. */
static int shmemdev_try_max_segment(struct shmemdev_channel *channel, struct page *pages)
{
	size_t size = channel->max_segment;
	int ret;

	memset(page_address(pages), TRIAL_BYTE, size);
	memset(page_address(pages) + size, 0, size);
	ret = shmemdev_trial_run(channel, pages);
	if (!ret && memchr_inv(page_address(pages) + size, TRIAL_BYTE, size))
		ret = -EILSEQ;
	return ret;
}

static void shmemdev_find_max_segment(struct shmemdev_channel *channel, struct page *pages)
{
	size_t declared = shmemdev_declared_segment(channel->chan->device->dev);
	size_t size = min_t(size_t, SHMEMDEV_ENGINE_CHUNK, dma_max_mapping_size(channel->dma_dev));
	bool lied = false, retire;
	int ret;

	/* A power of two is a multiple of any alignment that it can hold. */
	channel->max_segment = rounddown_pow_of_two(min_not_zero(size, declared));
	if (declared || channel->max_segment <= PAGE_SIZE)
		return;

	/* Only a copy that was refused or went wrong says anything about its length. */
	for (;; channel->max_segment /= 2) {
		ret = shmemdev_try_max_segment(channel, pages);
		if (!ret)
			return;
		lied |= ret == -EILSEQ;
		if (ret == -ENOMEM || ret == -ETIMEDOUT || channel->max_segment == PAGE_SIZE)
			break;
	}
	retire = lied || ret == -EIO;
	channel->max_segment = PAGE_SIZE;
	pr_warn("%s: a trial copy on %s gave error %d; it %s\n", channel->device->name,
		dma_chan_name(channel->chan), ret, retire ? "is retired" : "gets a page at a time");
	if (!retire)
		return;

	mutex_lock(&channel->lock);
	WRITE_ONCE(channel->state, SHMEMDEV_CHANNEL_RETIRED);
	mutex_unlock(&channel->lock);
}

/*
 * Fills a place in @device's array that no reader looks at yet. The pages are for the channel's
 * trials, and are taken now because no claim can be undone once a trial may have hung.
 */
static int shmemdev_claim_one(struct shmemdev_device *device, unsigned int index,
			      struct page **pages)
{
	struct dma_chan *chan = shmemdev_chan_request(device->id + index);
	unsigned int order;

	if (!chan)
		return -ENODEV;
	/* Without trials, one page keeps the paths alike. */
	order = shmemdev_declared_segment(chan->device->dev) ? 0 :
							       get_order(2 * SHMEMDEV_ENGINE_CHUNK);
	*pages = alloc_pages(GFP_KERNEL | __GFP_COMP | __GFP_RETRY_MAYFAIL, order);
	if (!*pages)
		goto err_release;
	device->channels[index] = shmemdev_channel_create(device, chan);
	if (!device->channels[index])
		goto err_put;
	return 0;

err_put:
	put_page(*pages);
err_release:
	dma_release_channel(chan);
	return -ENOMEM;
}

/*
 * Has @device hold at least @count channels. If too few are free, it takes none and returns
 * -ENODEV. The new ones get work once SHMEMDEV_SETTING_DMA_CHANNELS covers them.
 */
int shmemdev_claim_channels(struct shmemdev_device *device, unsigned int count)
{
	unsigned int i, first = device->nr_channels;
	struct page *pages[SHMEMDEV_MAX_CHANNELS];
	int ret;

	lockdep_assert_held(&shmemdev_settings_lock);

	/* A trial that hangs holds the module, so that must not be on its way out. */
	if (count > SHMEMDEV_MAX_CHANNELS || !try_module_get(THIS_MODULE))
		return -ENODEV;

	for (i = first; i < count; i++) {
		ret = shmemdev_claim_one(device, i, &pages[i]);
		if (ret)
			goto err_release;
	}
	for (i = first; i < count; i++) {
		size_t align = shmemdev_chan_align(device->channels[i]->chan);

		shmemdev_find_max_segment(device->channels[i], pages[i]);
		put_page(pages[i]);
		if (READ_ONCE(device->channels[i]->state) == SHMEMDEV_CHANNEL_RETIRED)
			align = 1;
		WRITE_ONCE(device->dma_align, max(device->dma_align, align));
		/* Pairs with smp_load_acquire() in shmemdev_nl_put_device(). */
		smp_store_release(&device->nr_channels, i + 1);
	}
	module_put(THIS_MODULE);
	return 0;

err_release:
	while (i-- > first) {
		shmemdev_channel_release(device->channels[i]);
		put_page(pages[i]);
	}
	module_put(THIS_MODULE);
	return ret;
}
