// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/shmem_fs.h>

static void __used probe(struct vfsmount *mount)
{
	shmem_file_setup_with_mnt(mount, "", 0, mk_vma_flags(VMA_NORESERVE_BIT));
}
