/* SPDX-License-Identifier: GPL-2.0 */
/* The generic netlink family: netlink.c has its table, and each topic a file. */
#ifndef SHMEMDEV_NETLINK_H
#define SHMEMDEV_NETLINK_H

#include <net/genetlink.h>

#include "private.h"

enum shmemdev_nl_group {
	SHMEMDEV_NL_GROUP_CONFIG,
	SHMEMDEV_NL_GROUP_EVENTS,
};

extern struct genl_family shmemdev_nl_family;

static inline int shmemdev_nl_put_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, SHMEMDEV_A_PAD);
}

/* netlink.c */
void *shmemdev_nl_dump_begin(struct sk_buff *skb, struct netlink_callback *cb);
int shmemdev_nl_finish(struct sk_buff *skb, void *header, int error);
int shmemdev_nl_dump_result(struct sk_buff *skb, int error);
bool shmemdev_nl_may_see(struct netlink_callback *cb, kuid_t owner);

/* netlink_device.c */
extern const struct nla_policy shmemdev_nl_setting_policy[SHMEMDEV_NR_SETTINGS];
int shmemdev_nl_device_get(struct sk_buff *skb, struct genl_info *info);
int shmemdev_nl_device_set(struct sk_buff *skb, struct genl_info *info);
int shmemdev_nl_device_dump(struct sk_buff *skb, struct netlink_callback *cb);

/* netlink_event.c */
int shmemdev_nl_event_dump(struct sk_buff *skb, struct netlink_callback *cb);

/* netlink_job.c */
int shmemdev_nl_job_dump(struct sk_buff *skb, struct netlink_callback *cb);
int shmemdev_nl_pe_dump(struct sk_buff *skb, struct netlink_callback *cb);
int shmemdev_nl_engine_dump(struct sk_buff *skb, struct netlink_callback *cb);
int shmemdev_nl_region_dump(struct sk_buff *skb, struct netlink_callback *cb);

#endif /* SHMEMDEV_NETLINK_H */
