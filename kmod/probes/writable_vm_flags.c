// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

static void __used probe(struct vm_area_struct *vma)
{
	vma->vm_flags = 0;
}
