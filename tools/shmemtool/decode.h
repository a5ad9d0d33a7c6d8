/* SPDX-License-Identifier: MIT */
/* The family's messages as JSON objects. Attributes that this version does not know are skipped. */
#ifndef SHMEMTOOL_DECODE_H
#define SHMEMTOOL_DECODE_H

#include <linux/netlink.h>

#include "tree.h"

json_object *decode_message(struct nlmsghdr *header);

#endif
