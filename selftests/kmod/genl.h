/* SPDX-License-Identifier: MIT */
/* The netlink family on a bare socket, so that a test sees every byte and can send wrong ones. */
#ifndef SELFTESTS_KMOD_GENL_H
#define SELFTESTS_KMOD_GENL_H

#include <linux/genetlink.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

#include <shmemdev_netlink.h>

#include "machine.h"

#define ABSENT UINT64_MAX

struct message {
	struct nlmsghdr header;
	struct genlmsghdr genl;
	char attrs[2048];
};

/* A run of attributes */
struct attrs {
	const char *at, *end;
};

struct genl {
	int fd;
	uint16_t family;
	uint32_t config_group, events_group;
	/* The last datagram, and how much of it has been handed out */
	char buffer[PAGE] __attribute__((aligned(8)));
	size_t length, offset;
	unsigned int datagrams;
	/* The end of the last request: 0 or a negative errno, and its extended ack */
	int error;
	struct attrs ack;
};

static inline struct attrs attrs_of(const struct message *message)
{
	return (struct attrs){ message->attrs, (const char *)message + message->header.nlmsg_len };
}

/* Takes the next attribute of @type out of @attrs and returns its payload, at NULL if none. */
static inline struct attrs take_attr(struct attrs *attrs, int type)
{
	while (attrs->at < attrs->end) {
		const struct nlattr *attr = (const void *)attrs->at;
		const char *start = attrs->at;

		attrs->at += NLA_ALIGN(attr->nla_len);
		if ((attr->nla_type & NLA_TYPE_MASK) == type)
			return (struct attrs){ start + NLA_HDRLEN, start + attr->nla_len };
	}
	return (struct attrs){ NULL, NULL };
}

static inline struct attrs find_attr(struct attrs attrs, int type)
{
	return take_attr(&attrs, type);
}

/* Of any width, on a little-endian machine */
static inline uint64_t number_in(struct attrs attrs, int type)
{
	struct attrs found = find_attr(attrs, type);
	uint64_t value = 0;

	if (!found.at)
		return ABSENT;
	require((size_t)(found.end - found.at) <= sizeof(value));
	memcpy(&value, found.at, found.end - found.at);
	return value;
}

static inline const char *text_in(struct attrs attrs, int type)
{
	return find_attr(attrs, type).at ?: "";
}

static inline uint64_t number(const struct message *message, int type)
{
	return number_in(attrs_of(message), type);
}

static inline struct message new_message(uint16_t family, uint8_t cmd, uint16_t flags)
{
	return (struct message){
		.header.nlmsg_len = offsetof(struct message, attrs),
		.header.nlmsg_type = family,
		.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags,
		.genl.cmd = cmd,
	};
}

static inline void put_attr(struct message *message, int type, const void *data, size_t size)
{
	char *end = (char *)message + message->header.nlmsg_len;
	struct nlattr attr = { .nla_len = NLA_HDRLEN + size, .nla_type = type };

	memcpy(end, &attr, sizeof(attr));
	memcpy(end + NLA_HDRLEN, data, size);
	message->header.nlmsg_len += NLA_ALIGN(attr.nla_len);
}

static inline void send_message(struct genl *genl, const struct message *message)
{
	require(send(genl->fd, message, message->header.nlmsg_len, 0) > 0);
}

/* NULL at the end of a request, and with MSG_DONTWAIT also if nothing has come. */
static inline const struct message *next_message(struct genl *genl, int flags)
{
	const struct message *message;
	const struct nlmsgerr *end;

	if (genl->offset >= genl->length) {
		ssize_t length = recv(genl->fd, genl->buffer, sizeof(genl->buffer), flags);

		if (length < 0 && errno == EAGAIN)
			return NULL;
		require(length > 0);
		genl->length = length;
		genl->offset = 0;
		genl->datagrams++;
	}
	message = (const void *)(genl->buffer + genl->offset);
	genl->offset += NLMSG_ALIGN(message->header.nlmsg_len);
	require(genl->offset <= genl->length);
	if (message->header.nlmsg_type >= NLMSG_MIN_TYPE)
		return message;

	end = NLMSG_DATA(&message->header);
	genl->error = end->error;
	genl->ack = (struct attrs){ (const char *)(end + 1), attrs_of(message).end };
	return NULL;
}

/* Returns 0 or a negative errno. The last reply goes to @reply, unless that is NULL. */
static inline int ask(struct genl *genl, const struct message *request, struct message *reply)
{
	const struct message *message;

	send_message(genl, request);
	while ((message = next_message(genl, 0))) {
		require(message->header.nlmsg_len <= sizeof(*reply));
		if (reply)
			memcpy(reply, message, message->header.nlmsg_len);
	}
	return genl->error;
}

static inline void start_dump(struct genl *genl, uint8_t cmd)
{
	struct message request = new_message(genl->family, cmd, NLM_F_DUMP);

	send_message(genl, &request);
}

static inline uint32_t find_group(const struct message *family, const char *name)
{
	struct attrs groups = find_attr(attrs_of(family), CTRL_ATTR_MCAST_GROUPS);

	for (int i = 1;; i++) {
		struct attrs group = find_attr(groups, i);

		require(group.at);
		if (!strcmp(text_in(group, CTRL_ATTR_MCAST_GRP_NAME), name))
			return number_in(group, CTRL_ATTR_MCAST_GRP_ID);
	}
}

static inline void open_genl(struct genl *genl)
{
	struct message request = new_message(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, 0), reply = {};
	const int on = 1;

	memset(genl, 0, sizeof(*genl));
	genl->fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
	require(genl->fd >= 0);
	require(!setsockopt(genl->fd, SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on)));
	require(!setsockopt(genl->fd, SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on)));

	put_attr(&request, CTRL_ATTR_FAMILY_NAME, SHMEMDEV_GENL_NAME, sizeof(SHMEMDEV_GENL_NAME));
	require(!ask(genl, &request, &reply));
	genl->family = number(&reply, CTRL_ATTR_FAMILY_ID);
	genl->config_group = find_group(&reply, SHMEMDEV_GENL_GROUP_CONFIG);
	genl->events_group = find_group(&reply, SHMEMDEV_GENL_GROUP_EVENTS);
}

static inline int join_group(struct genl *genl, uint32_t group)
{
	if (setsockopt(genl->fd, SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, &group, sizeof(group)))
		return -errno;
	return 0;
}

static inline struct message device_request(const struct genl *genl, uint8_t cmd, uint32_t device)
{
	struct message request = new_message(genl->family, cmd, 0);

	put_attr(&request, SHMEMDEV_A_DEVICE, &device, sizeof(device));
	return request;
}

/* As it travels */
struct setting {
	struct nlattr attr;
	uint32_t value;
};

static inline struct setting setting(int type, uint32_t value)
{
	return (struct setting){ { sizeof(struct setting), type }, value };
}

static inline int try_settings(struct genl *genl, const struct setting *settings, size_t count)
{
	struct message request = device_request(genl, SHMEMDEV_MSG_DEVICE_SET, 0);

	put_attr(&request, SHMEMDEV_A_SETTINGS | NLA_F_NESTED, settings, count * sizeof(*settings));
	return ask(genl, &request, NULL);
}

static inline int try_setting(struct genl *genl, int type, uint32_t value)
{
	struct setting one = setting(type, value);

	return try_settings(genl, &one, 1);
}

/* Of /dev/shmem0 */
static inline void change_setting(int type, uint32_t value)
{
	struct genl genl;

	open_genl(&genl);
	require(!try_setting(&genl, type, value));
	close(genl.fd);
}

#endif
