// SPDX-License-Identifier: GPL-2.0
#include <net/genetlink.h>

static int probe __used = GENL_MCAST_CAP_NET_ADMIN;
