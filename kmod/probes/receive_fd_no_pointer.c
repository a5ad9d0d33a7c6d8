// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>

/* Before it was exported it was inline, and then this is a second definition. */
int receive_fd(struct file *file, unsigned int o_flags)
{
	return 0;
}
