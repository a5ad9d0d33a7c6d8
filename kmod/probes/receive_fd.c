// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>

int receive_fd(struct file *file, int __user *ufd, unsigned int o_flags);
