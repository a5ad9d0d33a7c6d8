// SPDX-License-Identifier: GPL-2.0
/* Netlink for devices: their settings, channels and counters. */
#include "engine.h"
#include "netlink.h"

const struct nla_policy shmemdev_nl_setting_policy[SHMEMDEV_NR_SETTINGS] = {
	[SHMEMDEV_SETTING_RING_ENTRIES] = { .type = NLA_U32 },
	[SHMEMDEV_SETTING_DMA_CHANNELS] = { .type = NLA_U32 },
	[SHMEMDEV_SETTING_DMA] = NLA_POLICY_MAX(NLA_U32, 1),
	[SHMEMDEV_SETTING_HUGE_PAGES] = NLA_POLICY_MAX(NLA_U32, 1),
	[SHMEMDEV_SETTING_PINNING] = NLA_POLICY_MAX(NLA_U32, 1),
	[SHMEMDEV_SETTING_DMA_TIMEOUT] = { .type = NLA_U32 },
	[SHMEMDEV_SETTING_JOIN_TIMEOUT] = { .type = NLA_U32 },
	[SHMEMDEV_SETTING_WAIT_TIMEOUT] = { .type = NLA_U32 },
};

static int shmemdev_nl_put_settings(struct sk_buff *skb, const struct shmemdev_device *device)
{
	struct nlattr *nest = nla_nest_start(skb, SHMEMDEV_A_SETTINGS);
	int setting;

	if (!nest)
		return -EMSGSIZE;
	for (setting = SHMEMDEV_SETTING_RING_ENTRIES; setting < SHMEMDEV_NR_SETTINGS; setting++) {
		if (nla_put_u32(skb, setting, shmemdev_setting(device, setting)))
			return -EMSGSIZE;
	}
	nla_nest_end(skb, nest);
	return 0;
}

static int shmemdev_nl_put_stats(struct sk_buff *skb, const struct shmemdev_device *device)
{
	struct nlattr *nest = nla_nest_start(skb, SHMEMDEV_A_STATS);
	int stat;

	if (!nest)
		return -EMSGSIZE;
	for (stat = SHMEMDEV_STAT_PAD + 1; stat < SHMEMDEV_NR_STATS; stat++) {
		if (nla_put_u64_64bit(skb, stat, shmemdev_stat_read(device, stat),
				      SHMEMDEV_STAT_PAD))
			return -EMSGSIZE;
	}
	nla_nest_end(skb, nest);
	return 0;
}

static int shmemdev_nl_put_channel(struct sk_buff *skb, const struct shmemdev_channel *channel)
{
	struct nlattr *nest = nla_nest_start(skb, SHMEMDEV_A_CHANNEL);
	int node = shmemdev_chan_node(channel->chan);
	u32 load = atomic_read(&channel->load[SHMEMDEV_PRIORITY_NORMAL]) +
		   atomic_read(&channel->load[SHMEMDEV_PRIORITY_HIGH]);

	if (!nest || nla_put_string(skb, SHMEMDEV_A_NAME, dma_chan_name(channel->chan)) ||
	    (node != NUMA_NO_NODE && nla_put_u32(skb, SHMEMDEV_A_NODE, node)) ||
	    nla_put_u32(skb, SHMEMDEV_A_MAX_SEGMENT, channel->max_segment) ||
	    nla_put_u32(skb, SHMEMDEV_A_IN_FLIGHT, load) ||
	    nla_put_u32(skb, SHMEMDEV_A_QUARANTINED, READ_ONCE(channel->nr_quarantined)) ||
	    nla_put_u32(skb, SHMEMDEV_A_RETIRED,
			READ_ONCE(channel->state) == SHMEMDEV_CHANNEL_RETIRED))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int shmemdev_nl_put_device(struct sk_buff *skb, const struct shmemdev_device *device)
{
	/* Pairs with smp_store_release() in shmemdev_claim_channels(). */
	unsigned int i, nr_channels = smp_load_acquire(&device->nr_channels);

	if (nla_put_u32(skb, SHMEMDEV_A_DEVICE, device->id) ||
	    nla_put_string(skb, SHMEMDEV_A_VERSION, SHMEMDEV_VERSION) ||
	    nla_put_u32(skb, SHMEMDEV_A_MAX_RING_ENTRIES, SHMEMDEV_MAX_RING_ENTRIES) ||
	    shmemdev_nl_put_settings(skb, device) || shmemdev_nl_put_stats(skb, device))
		return -EMSGSIZE;
	for (i = 0; i < nr_channels; i++) {
		if (shmemdev_nl_put_channel(skb, device->channels[i]))
			return -EMSGSIZE;
	}
	return 0;
}

static struct sk_buff *shmemdev_nl_device_message(const struct shmemdev_device *device,
						  struct genl_info *info, enum shmemdev_msg cmd)
{
	struct sk_buff *skb = genlmsg_new(GENLMSG_DEFAULT_SIZE, GFP_KERNEL);
	void *header;

	if (!skb)
		return ERR_PTR(-ENOMEM);
	if (info)
		header = genlmsg_put_reply(skb, info, &shmemdev_nl_family, 0, cmd);
	else
		header = genlmsg_put(skb, 0, 0, &shmemdev_nl_family, 0, cmd);
	if (!header || shmemdev_nl_finish(skb, header, shmemdev_nl_put_device(skb, device))) {
		nlmsg_free(skb);
		return ERR_PTR(-EMSGSIZE);
	}
	return skb;
}

static struct shmemdev_device *shmemdev_nl_device_of(struct genl_info *info)
{
	struct nlattr *id = info->attrs[SHMEMDEV_A_DEVICE];
	struct shmemdev_device *device;

	if (GENL_REQ_ATTR_CHECK(info, SHMEMDEV_A_DEVICE))
		return ERR_PTR(-EINVAL);
	device = shmemdev_device_find(nla_get_u32(id));
	if (!device) {
		NL_SET_ERR_MSG_ATTR(info->extack, id, "no such device");
		return ERR_PTR(-ENODEV);
	}
	return device;
}

int shmemdev_nl_device_get(struct sk_buff *skb, struct genl_info *info)
{
	struct shmemdev_device *device = shmemdev_nl_device_of(info);
	struct sk_buff *reply;

	if (IS_ERR(device))
		return PTR_ERR(device);
	reply = shmemdev_nl_device_message(device, info, SHMEMDEV_MSG_DEVICE_GET);
	return IS_ERR(reply) ? PTR_ERR(reply) : genlmsg_reply(reply, info);
}

int shmemdev_nl_device_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct shmemdev_device *device;

	for (; (device = shmemdev_device_find(cb->args[0])); cb->args[0]++) {
		void *header = shmemdev_nl_dump_begin(skb, cb);

		if (!header || shmemdev_nl_finish(skb, header, shmemdev_nl_put_device(skb, device)))
			return shmemdev_nl_dump_result(skb, -EMSGSIZE);
	}
	return 0;
}

static int shmemdev_nl_check_setting(const struct nlattr *attr, struct netlink_ext_ack *extack)
{
	u32 value = nla_get_u32(attr);

	switch (nla_type(attr)) {
	case SHMEMDEV_SETTING_RING_ENTRIES:
		if (is_power_of_2(value) && value >= SHMEMDEV_MIN_DEFAULT_ENTRIES &&
		    value <= SHMEMDEV_MAX_RING_ENTRIES)
			return 0;
		NL_SET_ERR_MSG_ATTR(extack, attr,
				    "ring entries must be a power of two from 256 to 16384");
		return -EINVAL;
	case SHMEMDEV_SETTING_HUGE_PAGES:
		if (!value || shmemdev_heap_can_be_huge())
			return 0;
		NL_SET_ERR_MSG_ATTR(extack, attr, "this kernel has no 2 MiB pages for tmpfs");
		return -EOPNOTSUPP;
	default:
		return 0;
	}
}

static int shmemdev_nl_apply_settings(struct shmemdev_device *device, struct nlattr **settings,
				      struct netlink_ext_ack *extack)
{
	struct nlattr *channels = settings[SHMEMDEV_SETTING_DMA_CHANNELS];
	int i, ret = channels ? shmemdev_claim_channels(device, nla_get_u32(channels)) : 0;
	struct sk_buff *notice;

	if (ret == -ENODEV) {
		NL_SET_ERR_MSG_ATTR(extack, channels,
				    "the device holds fewer channels, and too few others are free");
		return -EINVAL;
	}
	if (ret) {
		NL_SET_ERR_MSG_ATTR(extack, channels,
				    "no contiguous memory for a channel's trial copies");
		return ret;
	}

	for (i = 0; i < SHMEMDEV_NR_SETTINGS; i++) {
		if (settings[i])
			shmemdev_change_setting(device, i, nla_get_u32(settings[i]));
	}
	notice = shmemdev_nl_device_message(device, NULL, SHMEMDEV_MSG_DEVICE_NTF);
	if (!IS_ERR(notice))
		genlmsg_multicast(&shmemdev_nl_family, notice, 0, SHMEMDEV_NL_GROUP_CONFIG,
				  GFP_KERNEL);
	return 0;
}

int shmemdev_nl_device_set(struct sk_buff *skb, struct genl_info *info)
{
	struct shmemdev_device *device = shmemdev_nl_device_of(info);
	struct nlattr *attr, *settings[SHMEMDEV_NR_SETTINGS];
	int i, ret;

	if (IS_ERR(device))
		return PTR_ERR(device);
	if (GENL_REQ_ATTR_CHECK(info, SHMEMDEV_A_SETTINGS))
		return -EINVAL;

	attr = info->attrs[SHMEMDEV_A_SETTINGS];
	ret = nla_parse_nested(settings, SHMEMDEV_NR_SETTINGS - 1, attr, shmemdev_nl_setting_policy,
			       info->extack);
	for (i = 0; i < SHMEMDEV_NR_SETTINGS && !ret; i++) {
		if (settings[i])
			ret = shmemdev_nl_check_setting(settings[i], info->extack);
	}
	if (ret)
		return ret;

	mutex_lock(&shmemdev_settings_lock);
	ret = shmemdev_nl_apply_settings(device, settings, info->extack);
	mutex_unlock(&shmemdev_settings_lock);
	return ret;
}
