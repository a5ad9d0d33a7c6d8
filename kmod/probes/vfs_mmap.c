// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>

static inline int probe(struct file *file, struct vm_area_struct *vma)
{
	return vfs_mmap(file, vma);
}
