// SPDX-License-Identifier: GPL-2.0
/* Pages of a PE's own heap as a dma-buf, for other drivers to import. */
#include <linux/cred.h>
#include <linux/dma-buf.h>
#include <linux/dma-mapping.h>
#include <linux/file.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "private.h"

/**
 * struct shmemdev_dmabuf - the exporter's side of a dma-buf. Only @mappings ever changes.
 * @cred: whose user is charged
 * @nr_charged: for how many chunks
 * @mm: whose VmPin shows the pages
 * @lock: protects @mappings
 * @mappings: every &struct shmemdev_dmabuf_mapping
 * @nr_pages: the length
 * @pages: pinned
 */
struct shmemdev_dmabuf {
	const struct cred *cred;
	unsigned long nr_charged;
	struct mm_struct *mm;
	struct mutex lock; /* see private.h */
	struct list_head mappings;
	unsigned long nr_pages;
	struct page *pages[];
};

/**
 * struct shmemdev_dmabuf_mapping - the pages as one importer's device sees them
 * @table: what the importer is given
 * @dev: its device
 * @direction: as it asked
 * @node: in &shmemdev_dmabuf.mappings
 */
struct shmemdev_dmabuf_mapping {
	struct sg_table table;
	struct device *dev;
	enum dma_data_direction direction;
	struct list_head node;
};

/*
 * The PEs go on using the memory, so mapping and unmapping must not sync: that could write a stale
 * bounce buffer over their data. Users of a device that is not coherent ask with DMA_BUF_IOCTL_SYNC.
 */
static int shmemdev_dmabuf_map_pages(struct shmemdev_dmabuf *buf,
				     struct shmemdev_dmabuf_mapping *mapping)
{
	struct device *dev = mapping->dev;
	size_t segment = min_t(size_t, dma_get_max_seg_size(dev), dma_max_mapping_size(dev));
	int ret;

	if (segment < PAGE_SIZE)
		return -EINVAL;

	ret = sg_alloc_table_from_pages_segment(&mapping->table, buf->pages, buf->nr_pages, 0,
						buf->nr_pages << PAGE_SHIFT, segment, GFP_KERNEL);
	if (ret)
		return ret;
	ret = dma_map_sgtable(dev, &mapping->table, mapping->direction, DMA_ATTR_SKIP_CPU_SYNC);
	if (ret)
		sg_free_table(&mapping->table);
	return ret;
}

static struct sg_table *shmemdev_dmabuf_map(struct dma_buf_attachment *attachment,
					    enum dma_data_direction direction)
{
	struct shmemdev_dmabuf *buf = attachment->dmabuf->priv;
	struct shmemdev_dmabuf_mapping *mapping;
	int ret;

	mapping = kzalloc(sizeof(*mapping), GFP_KERNEL);
	if (!mapping)
		return ERR_PTR(-ENOMEM);

	mapping->dev = attachment->dev;
	mapping->direction = direction;
	ret = shmemdev_dmabuf_map_pages(buf, mapping);
	if (ret) {
		kfree(mapping);
		return ERR_PTR(ret);
	}

	mutex_lock(&buf->lock);
	list_add(&mapping->node, &buf->mappings);
	mutex_unlock(&buf->lock);
	return &mapping->table;
}

static void shmemdev_dmabuf_unmap(struct dma_buf_attachment *attachment, struct sg_table *table,
				  enum dma_data_direction direction)
{
	struct shmemdev_dmabuf *buf = attachment->dmabuf->priv;
	struct shmemdev_dmabuf_mapping *mapping;

	mapping = container_of(table, struct shmemdev_dmabuf_mapping, table);
	mutex_lock(&buf->lock);
	list_del(&mapping->node);
	mutex_unlock(&buf->lock);

	dma_unmap_sgtable(mapping->dev, table, mapping->direction, DMA_ATTR_SKIP_CPU_SYNC);
	sg_free_table(table);
	kfree(mapping);
}

static int shmemdev_dmabuf_begin_cpu(struct dma_buf *dmabuf, enum dma_data_direction direction)
{
	struct shmemdev_dmabuf *buf = dmabuf->priv;
	struct shmemdev_dmabuf_mapping *mapping;

	mutex_lock(&buf->lock);
	list_for_each_entry(mapping, &buf->mappings, node)
		dma_sync_sgtable_for_cpu(mapping->dev, &mapping->table, mapping->direction);
	mutex_unlock(&buf->lock);
	return 0;
}

static int shmemdev_dmabuf_end_cpu(struct dma_buf *dmabuf, enum dma_data_direction direction)
{
	struct shmemdev_dmabuf *buf = dmabuf->priv;
	struct shmemdev_dmabuf_mapping *mapping;

	mutex_lock(&buf->lock);
	list_for_each_entry(mapping, &buf->mappings, node)
		dma_sync_sgtable_for_device(mapping->dev, &mapping->table, mapping->direction);
	mutex_unlock(&buf->lock);
	return 0;
}

static vm_fault_t shmemdev_dmabuf_fault(struct vm_fault *vmf)
{
	struct shmemdev_dmabuf *buf = vmf->vma->vm_private_data;

	if (vmf->pgoff >= buf->nr_pages)
		return VM_FAULT_SIGBUS;
	return vmf_insert_pfn(vmf->vma, vmf->address, page_to_pfn(buf->pages[vmf->pgoff]));
}

static const struct vm_operations_struct shmemdev_dmabuf_vm_ops = {
	.fault = shmemdev_dmabuf_fault,
};

/* By frame number: the pages are the window's, whose truncation expects to find all their maps. */
static int shmemdev_dmabuf_mmap(struct dma_buf *dmabuf, struct vm_area_struct *vma)
{
	if (!(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;

	vm_flags_set(vma, VM_PFNMAP | VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_ops = &shmemdev_dmabuf_vm_ops;
	vma->vm_private_data = dmabuf->priv;
	return 0;
}

static int shmemdev_dmabuf_vmap(struct dma_buf *dmabuf, struct iosys_map *map)
{
	struct shmemdev_dmabuf *buf = dmabuf->priv;
	void *vaddr = vmap(buf->pages, buf->nr_pages, VM_MAP, PAGE_KERNEL);

	if (!vaddr)
		return -ENOMEM;
	iosys_map_set_vaddr(map, vaddr);
	return 0;
}

static void shmemdev_dmabuf_vunmap(struct dma_buf *dmabuf, struct iosys_map *map)
{
	vunmap(map->vaddr);
}

SHMEMDEV_DEFINE_VMAP_OPS(shmemdev_dmabuf)

static void shmemdev_dmabuf_destroy(struct shmemdev_dmabuf *buf)
{
	/* A device's writes leave no trace in any page table. */
	unpin_user_pages_dirty_lock(buf->pages, buf->nr_pages, true);
	atomic64_sub(buf->nr_pages, &buf->mm->pinned_vm);
	mmdrop(buf->mm);
	shmemdev_uncharge(buf->cred->user, buf->nr_charged);
	put_cred(buf->cred);
	mutex_destroy(&buf->lock);
	kvfree(buf);
}

static void shmemdev_dmabuf_release(struct dma_buf *dmabuf)
{
	shmemdev_dmabuf_destroy(dmabuf->priv);
}

static const struct dma_buf_ops shmemdev_dmabuf_ops = {
	.map_dma_buf = shmemdev_dmabuf_map,
	.unmap_dma_buf = shmemdev_dmabuf_unmap,
	.begin_cpu_access = shmemdev_dmabuf_begin_cpu,
	.end_cpu_access = shmemdev_dmabuf_end_cpu,
	.mmap = shmemdev_dmabuf_mmap,
	.vmap = SHMEMDEV_VMAP_OP(shmemdev_dmabuf_vmap),
	.vunmap = SHMEMDEV_VMAP_OP(shmemdev_dmabuf_vunmap),
	.release = shmemdev_dmabuf_release,
};

/* One pinned page holds its whole huge page in place, so that is what it costs. */
static unsigned long shmemdev_chunks_touched(pgoff_t pgoff, unsigned long nr_pages)
{
	return DIV_ROUND_UP(pgoff % SHMEMDEV_CHUNK_PAGES + nr_pages, SHMEMDEV_CHUNK_PAGES);
}

static struct shmemdev_dmabuf *shmemdev_dmabuf_create(struct shmemdev_pe *pe, pgoff_t pgoff,
						      unsigned long addr, unsigned long nr_pages)
{
	struct shmemdev_dmabuf *buf;
	int ret = -ENOMEM;
	long charged;

	charged = shmemdev_charge(pe->cred->user, shmemdev_chunks_touched(pgoff, nr_pages));
	if (charged < 0)
		return ERR_PTR(charged);

	/* This fails past 2 GiB, which keeps @nr_pages within the int of the DMA interfaces. */
	buf = kvmalloc(struct_size(buf, pages, nr_pages), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!buf)
		goto err_uncharge;
	ret = shmemdev_pin_pages(pe->job->window, pgoff, addr, nr_pages, buf->pages);
	if (ret)
		goto err_free;

	buf->cred = get_cred(pe->cred);
	buf->nr_charged = charged;
	buf->mm = current->mm;
	mmgrab(buf->mm);
	atomic64_add(nr_pages, &buf->mm->pinned_vm);
	mutex_init(&buf->lock);
	INIT_LIST_HEAD(&buf->mappings);
	buf->nr_pages = nr_pages;
	return buf;

err_free:
	kvfree(buf);
err_uncharge:
	shmemdev_uncharge(pe->cred->user, charged);
	return ERR_PTR(ret);
}

static struct dma_buf *shmemdev_dmabuf_export(struct shmemdev_pe *pe, unsigned long addr,
					      unsigned long length)
{
	DEFINE_DMA_BUF_EXPORT_INFO(info);
	struct shmemdev_dmabuf *buf;
	struct dma_buf *dmabuf;
	pgoff_t pgoff;
	int ret;

	ret = shmemdev_heap_resolve(pe, addr, length, &pgoff);
	if (ret)
		return ERR_PTR(ret);
	buf = shmemdev_dmabuf_create(pe, pgoff, addr, length >> PAGE_SHIFT);
	if (IS_ERR(buf))
		return ERR_CAST(buf);

	info.ops = &shmemdev_dmabuf_ops;
	info.size = length;
	info.flags = O_RDWR;
	info.priv = buf;
	dmabuf = dma_buf_export(&info);
	if (IS_ERR(dmabuf))
		shmemdev_dmabuf_destroy(buf);
	return dmabuf;
}

int shmemdev_ioctl_heap_export(struct shmemdev_ucmd *ucmd)
{
	struct shmemdev_heap_export *cmd = ucmd->cmd;
	struct dma_buf *dmabuf;
	int ret;

	if (!shmemdev_setting(ucmd->pe->device, SHMEMDEV_SETTING_PINNING))
		return -EOPNOTSUPP;
	if (cmd->reserved || !cmd->length || !PAGE_ALIGNED(cmd->addr | cmd->length))
		return -EINVAL;

	/* Not dma_buf_fd(): a descriptor that is installed cannot be taken back if responding fails. */
	cmd->fd = get_unused_fd_flags(O_CLOEXEC);
	if (cmd->fd < 0)
		return cmd->fd;

	dmabuf = shmemdev_dmabuf_export(ucmd->pe, cmd->addr, cmd->length);
	if (IS_ERR(dmabuf)) {
		ret = PTR_ERR(dmabuf);
		goto err_fd;
	}
	ret = shmemdev_ucmd_respond(ucmd);
	if (ret)
		goto err_put;
	fd_install(cmd->fd, dmabuf->file);
	return 0;

err_put:
	dma_buf_put(dmabuf);
err_fd:
	put_unused_fd(cmd->fd);
	return ret;
}

MODULE_IMPORT_NS("DMA_BUF");
