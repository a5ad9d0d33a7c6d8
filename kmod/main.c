// SPDX-License-Identifier: GPL-2.0
/* The module and its device node. */
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "private.h"

static const struct file_operations shmemdev_fops = {
	.owner = THIS_MODULE,
	.open = shmemdev_pe_open,
	.release = shmemdev_pe_release,
	.unlocked_ioctl = shmemdev_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = shmemdev_heap_mmap,
	.get_unmapped_area = shmemdev_heap_get_unmapped_area,
};

static struct miscdevice shmemdev_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "shmem0",
	.fops = &shmemdev_fops,
	.mode = 0660,
};

static int __init shmemdev_init(void)
{
	int ret;

	ret = shmemdev_heap_init();
	if (ret)
		return ret;

	ret = misc_register(&shmemdev_misc);
	if (ret)
		shmemdev_heap_exit();
	return ret;
}
module_init(shmemdev_init);

static void __exit shmemdev_exit(void)
{
	misc_deregister(&shmemdev_misc);
	shmemdev_heap_exit();
}
module_exit(shmemdev_exit);

MODULE_DESCRIPTION("Symmetric heaps for OpenSHMEM jobs");
MODULE_LICENSE("GPL");
