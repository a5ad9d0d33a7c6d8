/* SPDX-License-Identifier: MIT */
/* The deprecated path of <pshmem.h>. */
#include "../pshmem.h"
