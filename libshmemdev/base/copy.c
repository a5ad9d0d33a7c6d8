// SPDX-License-Identifier: MIT
#include "base/copy.h"

void copy_tiny(void *dest, const void *source, size_t bytes)
{
	if (bytes == 4)
		memcpy(dest, source, 4);
	else if (bytes == 2)
		memcpy(dest, source, 2);
	else
		for (size_t i = 0; i < bytes; i++)
			((volatile char *)dest)[i] = ((const char *)source)[i];
}
