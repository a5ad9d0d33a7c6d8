// SPDX-License-Identifier: GPL-2.0
/* The generic netlink family, and what its dumps share. */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/module.h>
#include <net/sock.h>

#include "netlink.h"

/* Starts the next message of a dump; NULL if there is no room. */
void *shmemdev_nl_dump_begin(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct genlmsghdr *request = nlmsg_data(cb->nlh);

	return genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &shmemdev_nl_family,
			   NLM_F_MULTI, request->cmd);
}

/* Ends a message, or takes it back if filling it gave an @error. */
int shmemdev_nl_finish(struct sk_buff *skb, void *header, int error)
{
	if (error) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return 0;
}

/* A full buffer is no error: the dump is called again with another. */
int shmemdev_nl_dump_result(struct sk_buff *skb, int error)
{
	return error == -EMSGSIZE && skb->len ? skb->len : error;
}

/*
 * A dump goes on in whoever reads the socket next, so its opener must be allowed too. Most readers
 * have no privilege and ask for none, so their refusal is not audited.
 */
bool shmemdev_nl_may_see(struct netlink_callback *cb, kuid_t owner)
{
	const struct file *opened = NETLINK_CB(cb->skb).sk->sk_socket->file;

	if (!uid_eq(owner, current_euid()) && !ns_capable_noaudit(&init_user_ns, CAP_NET_ADMIN))
		return false;
	return opened && (uid_eq(owner, opened->f_cred->euid) ||
			  file_ns_capable(opened, &init_user_ns, CAP_NET_ADMIN));
}

static const struct nla_policy shmemdev_nl_get_policy[] = {
	[SHMEMDEV_A_DEVICE] = { .type = NLA_U32 },
};

static const struct nla_policy shmemdev_nl_set_policy[] = {
	[SHMEMDEV_A_DEVICE] = { .type = NLA_U32 },
	[SHMEMDEV_A_SETTINGS] = NLA_POLICY_NESTED(shmemdev_nl_setting_policy),
};

static const struct genl_ops shmemdev_nl_ops[] = {
	{
		.cmd = SHMEMDEV_MSG_DEVICE_GET,
		.doit = shmemdev_nl_device_get,
		.dumpit = shmemdev_nl_device_dump,
		.policy = shmemdev_nl_get_policy,
		.maxattr = ARRAY_SIZE(shmemdev_nl_get_policy) - 1,
	},
	{
		.cmd = SHMEMDEV_MSG_DEVICE_SET,
		.flags = GENL_ADMIN_PERM,
		.doit = shmemdev_nl_device_set,
		.policy = shmemdev_nl_set_policy,
		.maxattr = ARRAY_SIZE(shmemdev_nl_set_policy) - 1,
	},
	{ .cmd = SHMEMDEV_MSG_JOB_GET, .dumpit = shmemdev_nl_job_dump },
	{ .cmd = SHMEMDEV_MSG_PE_GET, .dumpit = shmemdev_nl_pe_dump },
	{ .cmd = SHMEMDEV_MSG_ENGINE_GET, .dumpit = shmemdev_nl_engine_dump },
	{ .cmd = SHMEMDEV_MSG_EVENT_GET, .dumpit = shmemdev_nl_event_dump },
	{ .cmd = SHMEMDEV_MSG_REGION_GET, .dumpit = shmemdev_nl_region_dump },
};

static const struct genl_multicast_group shmemdev_nl_groups[] = {
	[SHMEMDEV_NL_GROUP_CONFIG] = { .name = SHMEMDEV_GENL_GROUP_CONFIG },
	[SHMEMDEV_NL_GROUP_EVENTS] = { .name = SHMEMDEV_GENL_GROUP_EVENTS,
				       .flags = GENL_MCAST_CAP_NET_ADMIN },
};

struct genl_family shmemdev_nl_family __ro_after_init = {
	.name = SHMEMDEV_GENL_NAME,
	.version = SHMEMDEV_GENL_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = shmemdev_nl_ops,
	.n_ops = ARRAY_SIZE(shmemdev_nl_ops),
	.mcgrps = shmemdev_nl_groups,
	.n_mcgrps = ARRAY_SIZE(shmemdev_nl_groups),
};

int __init shmemdev_netlink_init(void)
{
	return genl_register_family(&shmemdev_nl_family);
}

void shmemdev_netlink_exit(void)
{
	genl_unregister_family(&shmemdev_nl_family);
}
