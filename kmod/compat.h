/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every difference between kernels. The other files are written for the newest interface.
 * HAVE_NAME is defined when probes/name.c compiles.
 */
#ifndef SHMEMDEV_COMPAT_H
#define SHMEMDEV_COMPAT_H

#include <linux/dmaengine.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/scatterlist.h>
#include <net/genetlink.h>

#include "probes.h"

#if !defined(CONFIG_64BIT) || !defined(CONFIG_TMPFS) || !defined(CONFIG_MMU_NOTIFIER)
#error "shmemdev needs a 64-bit kernel with CONFIG_TMPFS and CONFIG_MMU_NOTIFIER"
#endif

/* crypto_memneq() */
#ifdef HAVE_CRYPTO_UTILS_H
#include <crypto/utils.h>
#else
#include <crypto/algapi.h>
#endif

/* Before folios, the head of a compound page stood for all of it. */
#ifndef HAVE_FOLIO
#define folio page
#define page_folio compound_head
#define folio_size page_size
#define folio_page_idx(head, page) ((page) - (head))
#endif

#ifndef HAVE_VMA_LOOKUP
#define vma_lookup shmemdev_vma_lookup
static inline struct vm_area_struct *shmemdev_vma_lookup(struct mm_struct *mm, unsigned long addr)
{
	return find_vma_intersection(mm, addr, addr + 1);
}
#endif

#ifndef HAVE_VMA_SET_FILE
#define vma_set_file shmemdev_vma_set_file
static inline void shmemdev_vma_set_file(struct vm_area_struct *vma, struct file *file)
{
	struct file *old = vma->vm_file;

	vma->vm_file = get_file(file);
	fput(old);
}
#endif

#ifndef HAVE_VFS_MMAP
#define vfs_mmap call_mmap
#endif

/* @ufd must be NULL. Before 5.15, a module had no way to ask the security modules. */
#ifndef HAVE_RECEIVE_FD
static inline int shmemdev_receive_fd(struct file *file, int __user *ufd, unsigned int o_flags)
{
#ifdef HAVE_RECEIVE_FD_NO_POINTER
	return receive_fd(file, o_flags);
#else
	int fd = get_unused_fd_flags(o_flags);

	if (fd >= 0)
		fd_install(fd, get_file(file));
	return fd;
#endif
}

#define receive_fd shmemdev_receive_fd
#endif

#ifdef HAVE_WRITABLE_VM_FLAGS
#define vm_flags_set(vma, flags) ((vma)->vm_flags |= (flags))
#endif

#ifdef HAVE_GUP_VMAS
#define pin_user_pages_remote(mm, start, nr_pages, flags, pages, locked) \
	pin_user_pages_remote(mm, start, nr_pages, flags, pages, NULL, locked)
#endif

/* The flags of shmem_file_setup_with_mnt() */
#ifdef HAVE_SHMEM_VMA_FLAGS
#define SHMEMDEV_NORESERVE mk_vma_flags(VMA_NORESERVE_BIT)
#else
#define SHMEMDEV_NORESERVE VM_NORESERVE
#endif

#ifndef HAVE_DMAENGINE_DMA_DEVICE
#define dmaengine_get_dma_device(chan) ((chan)->device->dev)
#endif

#ifndef HAVE_SG_PAGES_SEGMENT
#define sg_alloc_table_from_pages_segment(table, pages, count, offset, size, segment, gfp) \
	PTR_ERR_OR_ZERO(__sg_alloc_table_from_pages(table, pages, count, offset, size,     \
						    round_down(segment, PAGE_SIZE), NULL, 0, gfp))
#endif

/*
 * A dma-buf's kernel mapping was a plain pointer, and then a struct dma_buf_map. For the first,
 * SHMEMDEV_DEFINE_VMAP_OPS() wraps the two operations, and SHMEMDEV_VMAP_OP() names a wrapper.
 */
#if defined(HAVE_DMA_BUF_MAP_H)
#define iosys_map dma_buf_map
#define iosys_map_set_vaddr dma_buf_map_set_vaddr
#elif defined(HAVE_VMAP_POINTER)
struct iosys_map {
	void *vaddr;
};

#define iosys_map_set_vaddr(map, address) ((map)->vaddr = (address))
#define SHMEMDEV_VMAP_OP(op) op##_pointer
/* clang-format off */
#define SHMEMDEV_DEFINE_VMAP_OPS(name) \
	static void *name##_vmap_pointer(struct dma_buf *dmabuf) \
	{ \
		struct iosys_map map = {}; \
		\
		name##_vmap(dmabuf, &map); \
		return map.vaddr; \
	} \
	static void name##_vunmap_pointer(struct dma_buf *dmabuf, void *vaddr) \
	{ \
		name##_vunmap(dmabuf, &(struct iosys_map){ vaddr }); \
	}
/* clang-format on */
#endif

#ifndef SHMEMDEV_VMAP_OP
#define SHMEMDEV_VMAP_OP(op) op
#define SHMEMDEV_DEFINE_VMAP_OPS(...)
#endif

#ifndef GENL_REQ_ATTR_CHECK
#define GENL_REQ_ATTR_CHECK(info, type) shmemdev_genl_lacks(info, type)
static inline bool shmemdev_genl_lacks(struct genl_info *info, int type)
{
	if (!info->attrs[type])
		GENL_SET_ERR_MSG(info, "an attribute is missing");
	return !info->attrs[type];
}
#endif

#ifndef HAVE_GENL_MCAST_CAP
#define GENL_MCAST_CAP_NET_ADMIN GENL_UNS_ADMIN_PERM
#endif

#ifdef HAVE_UNQUOTED_IMPORT_NS
#undef MODULE_IMPORT_NS
#define MODULE_IMPORT_NS(ns) MODULE_INFO(import_ns, ns)
#endif

#endif /* SHMEMDEV_COMPAT_H */
