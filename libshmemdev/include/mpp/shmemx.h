/* SPDX-License-Identifier: MIT */
/* The deprecated path of <shmemx.h>. */
#include "../shmemx.h"
