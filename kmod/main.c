// SPDX-License-Identifier: GPL-2.0
/* The module and its devices. */
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/slab.h>

#include "private.h"

#define MAX_DEVICES 32

static unsigned int nr_devices = 1;
module_param_named(devices, nr_devices, uint, 0444);
MODULE_PARM_DESC(devices, "Number of /dev/shmemN, from 1 to 32 (default 1)");

static unsigned int dma_channels;
module_param(dma_channels, uint, 0444);
MODULE_PARM_DESC(dma_channels,
		 "Most memcpy channels that each device takes at first, up to 16 (default 0)");

static unsigned int dma_timeout_ms = 10000;
module_param(dma_timeout_ms, uint, 0444);
MODULE_PARM_DESC(dma_timeout_ms,
		 "At first, a DMA transfer is hung after this long; 0: never (default 10000)");

static struct shmemdev_device *devices;
/* It also keeps notifications in the order of the changes. */
DEFINE_MUTEX(shmemdev_settings_lock);

static const struct file_operations shmemdev_fops = {
	.owner = THIS_MODULE,
	.open = shmemdev_pe_open,
	.release = shmemdev_pe_release,
	.read = shmemdev_event_read,
	.poll = shmemdev_pe_poll,
	.unlocked_ioctl = shmemdev_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = shmemdev_heap_mmap,
	.get_unmapped_area = shmemdev_heap_get_unmapped_area,
};

struct shmemdev_device *shmemdev_device_find(unsigned long id)
{
	return id < nr_devices ? &devices[array_index_nospec(id, nr_devices)] : NULL;
}

static void shmemdev_free_devices(void)
{
	struct shmemdev_device *device;

	for (device = devices; device < devices + nr_devices; device++) {
		while (device->nr_channels)
			shmemdev_channel_release(device->channels[--device->nr_channels]);
		free_percpu(device->stats);
	}
	kfree(devices);
}

static int __init shmemdev_device_setup(struct shmemdev_device *device, unsigned int id)
{
	device->id = id;
	snprintf(device->name, sizeof(device->name), "shmem%u", id);
	device->misc.minor = MISC_DYNAMIC_MINOR;
	device->misc.name = device->name;
	device->misc.fops = &shmemdev_fops;
	device->misc.groups = shmemdev_stat_groups;
	device->misc.mode = 0660;
	device->settings[SHMEMDEV_SETTING_RING_ENTRIES] = 1024;
	device->settings[SHMEMDEV_SETTING_DMA] = true;
	device->settings[SHMEMDEV_SETTING_HUGE_PAGES] = shmemdev_heap_can_be_huge();
	device->settings[SHMEMDEV_SETTING_PINNING] = true;
	device->settings[SHMEMDEV_SETTING_DMA_TIMEOUT] = dma_timeout_ms;
	device->settings[SHMEMDEV_SETTING_JOIN_TIMEOUT] = 60 * MSEC_PER_SEC;
	device->stats = alloc_percpu(struct shmemdev_stats);
	return device->stats ? 0 : -ENOMEM;
}

static int __init shmemdev_alloc_devices(void)
{
	unsigned int i;
	int ret = 0;

	devices = kcalloc(nr_devices, sizeof(*devices), GFP_KERNEL);
	if (!devices)
		return -ENOMEM;

	for (i = 0; i < nr_devices && !ret; i++)
		ret = shmemdev_device_setup(&devices[i], i);
	if (ret)
		shmemdev_free_devices();
	return ret;
}

static void shmemdev_deregister_devices(unsigned int count)
{
	while (count--)
		misc_deregister(&devices[count].misc);
}

/* In rounds, so that too few are shared out evenly. A trial that hangs outlives this. */
static void __init shmemdev_deal_channels(void)
{
	unsigned int i;

	mutex_lock(&shmemdev_settings_lock);
	for (i = 0; i < nr_devices * dma_channels; i++) {
		struct shmemdev_device *device = &devices[i % nr_devices];
		unsigned int count = i / nr_devices + 1;

		if (!shmemdev_claim_channels(device, count))
			shmemdev_change_setting(device, SHMEMDEV_SETTING_DMA_CHANNELS, count);
	}
	mutex_unlock(&shmemdev_settings_lock);
}

/* An open file could outlive a failed load, so opening is refused until the load has succeeded. */
static int __init shmemdev_register_devices(void)
{
	unsigned int i;
	int ret;

	for (i = 0; i < nr_devices; i++) {
		ret = misc_register(&devices[i].misc);
		if (ret)
			goto err_deregister;
	}
	ret = shmemdev_netlink_init();
	if (ret)
		goto err_deregister;

	shmemdev_deal_channels();
	for (i = 0; i < nr_devices; i++) {
		WRITE_ONCE(devices[i].ready, true);
		if (dma_channels)
			dev_info(devices[i].misc.this_device, "has %u of %u DMA channels\n",
				 shmemdev_active_channels(&devices[i]), dma_channels);
	}
	return 0;

err_deregister:
	shmemdev_deregister_devices(i);
	return ret;
}

static int __init shmemdev_init(void)
{
	int ret;

	if (!nr_devices || nr_devices > MAX_DEVICES || dma_channels > SHMEMDEV_MAX_CHANNELS) {
		pr_err("shmemdev: devices must be 1 to %d, and dma_channels at most %d\n",
		       MAX_DEVICES, SHMEMDEV_MAX_CHANNELS);
		return -EINVAL;
	}

	ret = shmemdev_heap_init();
	if (ret)
		return ret;
	ret = shmemdev_channel_init();
	if (ret)
		goto err_heap;
	ret = shmemdev_alloc_devices();
	if (ret)
		goto err_channel;
	ret = shmemdev_register_devices();
	if (ret)
		goto err_devices;
	return 0;

err_devices:
	shmemdev_free_devices();
err_channel:
	shmemdev_channel_exit();
err_heap:
	shmemdev_heap_exit();
	return ret;
}
module_init(shmemdev_init);

static void __exit shmemdev_exit(void)
{
	shmemdev_netlink_exit();
	shmemdev_deregister_devices(nr_devices);
	shmemdev_free_devices();
	shmemdev_channel_exit();
	shmemdev_heap_exit();
	xa_destroy(&shmemdev_jobs);
}
module_exit(shmemdev_exit);

MODULE_DESCRIPTION("Symmetric heaps and a descriptor engine for OpenSHMEM jobs");
MODULE_LICENSE("GPL");
MODULE_VERSION(SHMEMDEV_VERSION);
