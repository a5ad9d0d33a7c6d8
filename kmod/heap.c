// SPDX-License-Identifier: GPL-2.0
/*
 * The window that holds a job's heaps, and its mappings.
 *
 * It is a tmpfs file because nothing else gives futexes, get_user_pages(), NUMA policy, cgroup
 * accounting and huge mappings together. The mount is our own so that it can have huge pages
 * whatever transparent_hugepage/shmem_enabled says for the kernel's, short of "deny".
 */
#include <linux/mm.h>
#include <linux/mman.h>
#include <linux/mount.h>
#include <linux/shmem_fs.h>

#include "private.h"

static struct vfsmount *small_mount;
static struct vfsmount *huge_mount; /* NULL if the kernel has no 2 MiB pages for tmpfs */

int __init shmemdev_heap_init(void)
{
	/* tmpfs is built in, so this takes no module reference to put. */
	struct file_system_type *tmpfs = get_fs_type("tmpfs");
	char small[] = "huge=never", huge[] = "huge=within_size";
	struct vfsmount *mount;

	if (!tmpfs)
		return -ENODEV;

	/* Without SB_KERNMOUNT, a mount would be capped at half of the memory. */
	small_mount = vfs_kern_mount(tmpfs, SB_KERNMOUNT, tmpfs->name, small);
	if (IS_ERR(small_mount))
		return PTR_ERR(small_mount);

	/* With base pages of 16 or 64 KiB, a huge one is larger than a chunk, and cannot be pinned. */
	if (PMD_SIZE > SHMEMDEV_CHUNK_SIZE)
		return 0;

	mount = vfs_kern_mount(tmpfs, SB_KERNMOUNT, tmpfs->name, huge);
	if (!IS_ERR(mount)) {
		huge_mount = mount;
	} else if (PTR_ERR(mount) != -EINVAL) {
		kern_unmount(small_mount);
		return PTR_ERR(mount);
	}
	return 0;
}

/* Windows that are still mapped keep their mount until they go. */
void shmemdev_heap_exit(void)
{
	if (huge_mount)
		kern_unmount(huge_mount);
	kern_unmount(small_mount);
}

bool shmemdev_heap_can_be_huge(void)
{
	return huge_mount;
}

struct file *shmemdev_heap_create_window(u64 job_id, u64 size, bool huge)
{
	struct file *window;
	char name[32];

	snprintf(name, sizeof(name), "shmemdev:%llu", job_id);
	window = shmem_file_setup_with_mnt(huge ? huge_mount : small_mount, name, size,
					   SHMEMDEV_NORESERVE);
	/* The mounts have no limit, so this is tmpfs's word for no memory for an inode. */
	return window == ERR_PTR(-ENOSPC) ? ERR_PTR(-ENOMEM) : window;
}

static int shmemdev_heap_check_mmap(struct shmemdev_pe *pe, bool shared, pgoff_t pgoff,
				    unsigned long len)
{
	pgoff_t window_pages;
	int ret;

	ret = shmemdev_pe_check_member(pe);
	if (ret)
		return ret;
	if (!shared)
		return -EINVAL;

	window_pages = i_size_read(file_inode(pe->job->window)) >> PAGE_SHIFT;
	if (pgoff >= window_pages || len >> PAGE_SHIFT > window_pages - pgoff)
		return -ENXIO;
	return 0;
}

/* Pins need chunks at aligned addresses, which tmpfs picks only where it may use huge pages. */
static unsigned long shmemdev_heap_place(struct file *window, unsigned long hint, unsigned long len,
					 unsigned long pgoff, unsigned long flags)
{
	unsigned long offset = pgoff << PAGE_SHIFT;
	unsigned long addr, padded;

	addr = window->f_op->get_unmapped_area(window, hint, len, pgoff, flags);
	if (IS_ERR_VALUE(addr) || (flags & MAP_FIXED) || addr == hint ||
	    len < SHMEMDEV_CHUNK_SIZE || IS_ALIGNED(addr - offset, SHMEMDEV_CHUNK_SIZE))
		return addr;

	padded = window->f_op->get_unmapped_area(window, hint, len + SHMEMDEV_CHUNK_SIZE, pgoff,
						 flags);
	if (IS_ERR_VALUE(padded))
		return addr;
	return padded + ((offset - padded) & (SHMEMDEV_CHUNK_SIZE - 1));
}

/* Refuses here too, because by ->mmap() a MAP_FIXED has already destroyed what lay there. */
unsigned long shmemdev_heap_get_unmapped_area(struct file *file, unsigned long addr,
					      unsigned long len, unsigned long pgoff,
					      unsigned long flags)
{
	struct shmemdev_pe *pe = file->private_data;
	int ret;

	ret = shmemdev_heap_check_mmap(pe, flags & MAP_SHARED, pgoff, len);
	if (ret)
		return ret;

	return shmemdev_heap_place(pe->job->window, addr, len, pgoff, flags);
}

int shmemdev_heap_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct shmemdev_pe *pe = file->private_data;
	int ret;

	ret = shmemdev_heap_check_mmap(pe, vma->vm_flags & VM_SHARED, vma->vm_pgoff,
				       vma->vm_end - vma->vm_start);
	if (ret)
		return ret;

	/* A core dump would allocate every hole. */
	vm_flags_set(vma, VM_DONTDUMP);
	vma_set_file(vma, pe->job->window);
	return vfs_mmap(vma->vm_file, vma);
}

/* madvise() and mbind() split a mapping, so one range can span many VMAs. */
static int shmemdev_heap_walk(struct file *window, unsigned long start, unsigned long end,
			      pgoff_t *pgoff)
{
	struct vm_area_struct *vma;
	unsigned long addr;

	mmap_assert_locked(current->mm);

	for (addr = start; addr < end; addr = vma->vm_end) {
		pgoff_t here;

		vma = vma_lookup(current->mm, addr);
		if (!vma || vma->vm_file != window)
			return -EFAULT;

		here = vma->vm_pgoff + ((addr - vma->vm_start) >> PAGE_SHIFT);
		if (addr == start)
			*pgoff = here;
		else if (here != *pgoff + ((addr - start) >> PAGE_SHIFT))
			return -EFAULT;
	}
	return 0;
}

/*
 * Finds where in the window a non-empty range of the caller's addresses lies, and checks that it
 * is within the heap of @pe. The caller may remap it as soon as this returns.
 */
int shmemdev_heap_resolve(struct shmemdev_pe *pe, unsigned long addr, unsigned long length,
			  pgoff_t *pgoff)
{
	pgoff_t heap_pages = pe->job->heap_stride >> PAGE_SHIFT;
	pgoff_t heap_start = pe->rank * heap_pages;
	unsigned long end;
	int ret;

	if (check_add_overflow(addr, length, &end))
		return -EINVAL;

	ret = mmap_read_lock_killable(current->mm);
	if (ret)
		return ret;
	ret = shmemdev_heap_walk(pe->job->window, addr, end, pgoff);
	mmap_read_unlock(current->mm);
	if (ret)
		return ret;

	if (*pgoff < heap_start || *pgoff - heap_start >= heap_pages ||
	    length >> PAGE_SHIFT > heap_pages - (*pgoff - heap_start))
		return -EFAULT;
	return 0;
}
