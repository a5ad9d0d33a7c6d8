// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>

static void *probe __used = vfs_mmap;
