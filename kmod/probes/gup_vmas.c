// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

static long __used probe(struct mm_struct *mm, struct vm_area_struct **vmas)
{
	return pin_user_pages_remote(mm, 0, 0, 0, NULL, vmas, NULL);
}
