// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

static void *probe __used = vma_lookup;
