// SPDX-License-Identifier: GPL-2.0
/*
 * A dma-buf importer for tests, standing in for a GPU's driver. It warns if the exporter breaks its
 * segment limit. It takes DMA addresses for physical ones, so it works only with no IOMMU.
 */
#include <linux/dma-buf.h>
#include <linux/dma-mapping.h>
#include <linux/dma-resv.h>
#include <linux/io.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "importer.h"

#define MAX_SEGMENT SZ_128K

/* In Linux 5.10, a kernel mapping is a plain pointer. */
#ifndef IOSYS_MAP_INIT_VADDR
struct iosys_map {
	void *vaddr;
};

#define dma_buf_vmap(dmabuf, map) (((map)->vaddr = dma_buf_vmap(dmabuf)) ? 0 : -ENOMEM)
#define dma_buf_vunmap(dmabuf, map) dma_buf_vunmap(dmabuf, (map)->vaddr)
#endif

struct import {
	struct dma_buf *dmabuf;
	struct dma_buf_attachment *attachment;
	struct sg_table *table;
};

static struct platform_device *importer_pdev;

/* Linux 6.2 began to require the reservation lock for these calls; 6.1 allows it. */
static int import_map(struct import *import)
{
	dma_resv_lock(import->dmabuf->resv, NULL);
	import->table = dma_buf_map_attachment(import->attachment, DMA_BIDIRECTIONAL);
	dma_resv_unlock(import->dmabuf->resv);
	return PTR_ERR_OR_ZERO(import->table);
}

static struct import *import_create(int fd)
{
	struct import *import = kzalloc(sizeof(*import), GFP_KERNEL);
	int ret;

	if (!import)
		return ERR_PTR(-ENOMEM);

	import->dmabuf = dma_buf_get(fd);
	ret = PTR_ERR_OR_ZERO(import->dmabuf);
	if (ret)
		goto err_free;
	import->attachment = dma_buf_attach(import->dmabuf, &importer_pdev->dev);
	ret = PTR_ERR_OR_ZERO(import->attachment);
	if (ret)
		goto err_put;
	ret = import_map(import);
	if (ret)
		goto err_detach;
	return import;

err_detach:
	dma_buf_detach(import->dmabuf, import->attachment);
err_put:
	dma_buf_put(import->dmabuf);
err_free:
	kfree(import);
	return ERR_PTR(ret);
}

static void import_destroy(struct import *import)
{
	dma_resv_lock(import->dmabuf->resv, NULL);
	dma_buf_unmap_attachment(import->attachment, import->table, DMA_BIDIRECTIONAL);
	dma_resv_unlock(import->dmabuf->resv);
	dma_buf_detach(import->dmabuf, import->attachment);
	dma_buf_put(import->dmabuf);
	kfree(import);
}

static long importer_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct import *import;

	if (cmd != IMPORTER_ATTACH)
		return -ENOTTY;

	import = import_create((int)arg);
	if (IS_ERR(import))
		return PTR_ERR(import);
	/* Pairs with smp_load_acquire() in import_of(). */
	if (cmpxchg(&file->private_data, NULL, import)) {
		import_destroy(import);
		return -EBUSY;
	}
	return 0;
}

static struct import *import_of(struct file *file)
{
	/* Pairs with cmpxchg() in importer_ioctl(). */
	return smp_load_acquire(&file->private_data);
}

/* Attaching does not make the kernel mapping, as the dma-buf core warns whenever that fails. */
static ssize_t importer_read(struct file *file, char __user *to, size_t count, loff_t *pos)
{
	struct import *import = import_of(file);
	struct iosys_map map;
	ssize_t ret;

	if (!import)
		return -ENOTCONN;

	dma_resv_lock(import->dmabuf->resv, NULL);
	ret = dma_buf_vmap(import->dmabuf, &map);
	dma_resv_unlock(import->dmabuf->resv);
	if (ret)
		return ret;

	ret = simple_read_from_buffer(to, count, pos, map.vaddr, import->dmabuf->size);
	dma_resv_lock(import->dmabuf->resv, NULL);
	dma_buf_vunmap(import->dmabuf, &map);
	dma_resv_unlock(import->dmabuf->resv);
	return ret;
}

static ssize_t importer_write(struct file *file, const char __user *from, size_t count, loff_t *pos)
{
	struct import *import = import_of(file);
	size_t skip = *pos, done = 0;
	struct scatterlist *sg;
	unsigned int i;

	if (!import)
		return -ENOTCONN;

	for_each_sgtable_dma_sg(import->table, sg, i) {
		size_t start = min_t(size_t, skip, sg_dma_len(sg));
		size_t length = min(count - done, sg_dma_len(sg) - start);

		WARN_ON_ONCE(sg_dma_len(sg) > MAX_SEGMENT);
		if (copy_from_user(phys_to_virt(sg_dma_address(sg) + start), from + done, length))
			return -EFAULT;
		skip -= start;
		done += length;
	}
	*pos += done;
	return done;
}

static int importer_open(struct inode *inode, struct file *file)
{
	file->private_data = NULL;
	return 0;
}

static int importer_release(struct inode *inode, struct file *file)
{
	if (file->private_data)
		import_destroy(file->private_data);
	return 0;
}

static const struct file_operations importer_fops = {
	.owner = THIS_MODULE,
	.open = importer_open,
	.release = importer_release,
	.read = importer_read,
	.write = importer_write,
	.unlocked_ioctl = importer_ioctl,
};

static struct miscdevice importer_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &importer_fops,
	.mode = 0666,
};

static int __init importer_init(void)
{
	struct platform_device_info info = {
		.name = KBUILD_MODNAME,
		.id = PLATFORM_DEVID_NONE,
		.dma_mask = DMA_BIT_MASK(64),
	};
	int ret;

	importer_pdev = platform_device_register_full(&info);
	if (IS_ERR(importer_pdev))
		return PTR_ERR(importer_pdev);
	dma_set_max_seg_size(&importer_pdev->dev, MAX_SEGMENT);

	ret = misc_register(&importer_misc);
	if (ret)
		platform_device_unregister(importer_pdev);
	return ret;
}
module_init(importer_init);

static void __exit importer_exit(void)
{
	misc_deregister(&importer_misc);
	platform_device_unregister(importer_pdev);
}
module_exit(importer_exit);

MODULE_DESCRIPTION("A dma-buf importer for tests");
MODULE_LICENSE("GPL");
/* MODULE_IMPORT_NS(), spelt so as to suit the kernels before and after 6.13 quoted its argument */
MODULE_INFO(import_ns, "DMA_BUF");
