// SPDX-License-Identifier: MIT
#include "module.h"

#include <errno.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "decode.h"
#include "shmemtool.h"

struct answer {
	json_object *messages;
	bool done;
	int error;
	char reason[128]; /* from the extended ack */
};

static struct nl_sock *requests;
static int family;

/* NULL where there is no netlink, as in some sandboxes. */
static struct nl_sock *connect_socket(void)
{
	struct nl_sock *socket = checked(nl_socket_alloc());
	const int on = 1;

	if (genl_connect(socket)) {
		nl_socket_free(socket);
		return NULL;
	}
	setsockopt(nl_socket_get_fd(socket), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on));
	setsockopt(nl_socket_get_fd(socket), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on));
	return socket;
}

bool module_is_loaded(void)
{
	requests = requests ?: connect_socket();
	family = requests ? genl_ctrl_resolve(requests, SHMEMDEV_GENL_NAME) : -1;
	return family > 0;
}

static void require_module(void)
{
	if (family > 0 || module_is_loaded())
		return;
	if (!requests)
		die(EXIT_FAILURE, "cannot open a generic netlink socket: %s", strerror(errno));
	die(EXIT_FAILURE, "the shmemdev module is not loaded; " LOAD_REMEDY);
}

static int on_message(struct nl_msg *message, void *answer)
{
	struct nlmsghdr *header = nlmsg_hdr(message);

	if (genlmsg_hdr(header)->cmd != SHMEMDEV_MSG_EVENT_NTF)
		push(((struct answer *)answer)->messages, decode_message(header));
	return NL_OK;
}

/* An ack and the end of a dump both start with an error number. */
static int on_end(struct nl_msg *message, void *data)
{
	struct answer *answer = data;

	answer->error = -*(int *)nlmsg_data(nlmsg_hdr(message));
	answer->done = true;
	return NL_STOP;
}

static int on_error(struct sockaddr_nl *sender, struct nlmsgerr *error, void *data)
{
	struct nlmsghdr *header = (struct nlmsghdr *)error - 1;
	struct nlattr *reason = nlmsg_find_attr(header, sizeof(*error), NLMSGERR_ATTR_MSG);
	struct answer *answer = data;

	(void)sender;
	if (reason && (header->nlmsg_flags & NLM_F_CAPPED))
		nla_strlcpy(answer->reason, reason, sizeof(answer->reason));
	answer->error = -error->error;
	answer->done = true;
	return NL_SKIP;
}

static int receive(struct nl_sock *socket, struct answer *answer)
{
	struct nl_cb *own = nl_socket_get_cb(socket), *callbacks = checked(nl_cb_clone(own));
	int err;

	nl_cb_put(own);
	nl_cb_set(callbacks, NL_CB_VALID, NL_CB_CUSTOM, on_message, answer);
	nl_cb_set(callbacks, NL_CB_ACK, NL_CB_CUSTOM, on_end, answer);
	nl_cb_set(callbacks, NL_CB_FINISH, NL_CB_CUSTOM, on_end, answer);
	nl_cb_err(callbacks, NL_CB_CUSTOM, on_error, answer);
	err = nl_recvmsgs(socket, callbacks);
	nl_cb_put(callbacks);
	return err;
}

static NORETURN void explain(const struct answer *answer, int device)
{
	if (answer->error == ENOENT)
		die(EXIT_FAILURE, "the shmemdev module has been unloaded");
	if (answer->error == ENODEV)
		die(EXIT_FAILURE,
		    "shmem%d: no such device; the module's parameter 'devices' says how many there are",
		    device);
	if (answer->error == EPERM)
		die(EXIT_FAILURE, "shmem%d: changing a setting needs root (CAP_NET_ADMIN)", device);
	die(EXIT_FAILURE, "the module refuses: %s",
	    *answer->reason ? answer->reason : strerror(answer->error));
}

/* Frees @request, and returns the list of replies. */
static json_object *transact(struct nl_msg *request, int device)
{
	struct answer answer = { .messages = new_list() };
	int err = nl_send_auto(requests, request);

	nlmsg_free(request);
	while (err >= 0 && !answer.done)
		err = receive(requests, &answer);
	if (err < 0)
		die(EXIT_FAILURE, "netlink: %s", nl_geterror(err));
	if (answer.error)
		explain(&answer, device);
	return answer.messages;
}

static struct nl_msg *new_request(enum shmemdev_msg command, int flags)
{
	struct nl_msg *request = checked(nlmsg_alloc());

	require_module();
	checked(genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0, flags, command,
			    SHMEMDEV_GENL_VERSION));
	return request;
}

/* A request has a page, which these few attributes cannot fill. */
static struct nl_msg *device_request(enum shmemdev_msg command, int device)
{
	struct nl_msg *request = new_request(command, 0);

	nla_put_u32(request, SHMEMDEV_A_DEVICE, (uint32_t)device);
	return request;
}

json_object *module_dump(enum shmemdev_msg command)
{
	return transact(new_request(command, NLM_F_DUMP), ANY_DEVICE);
}

json_object *module_get_device(int device)
{
	json_object *replies = transact(device_request(SHMEMDEV_MSG_DEVICE_GET, device), device);
	json_object *reply = json_object_get(item_at(replies, 0));

	json_object_put(replies);
	return reply;
}

void module_set_device(int device, const struct setting *settings, size_t count)
{
	struct nl_msg *request = device_request(SHMEMDEV_MSG_DEVICE_SET, device);
	struct nlattr *nest = nla_nest_start(request, SHMEMDEV_A_SETTINGS | NLA_F_NESTED);

	for (size_t i = 0; i < count; i++)
		nla_put_u32(request, settings[i].type, settings[i].value);
	nla_nest_end(request, nest);
	json_object_put(transact(request, device));
}

static bool join_group(struct nl_sock *listener, const char *name)
{
	int group = genl_ctrl_resolve_grp(requests, SHMEMDEV_GENL_NAME, name);

	return group >= 0 && !nl_socket_add_membership(listener, group);
}

struct nl_sock *module_listen(void)
{
	struct nl_sock *listener;

	require_module();
	listener = connect_socket();
	if (!listener || !join_group(listener, SHMEMDEV_GENL_GROUP_CONFIG) ||
	    nl_socket_set_nonblocking(listener))
		die(EXIT_FAILURE, "cannot listen to the module: %s", strerror(errno));
	nl_socket_disable_seq_check(listener);
	return listener;
}

bool module_listen_to_events(struct nl_sock *listener)
{
	return join_group(listener, SHMEMDEV_GENL_GROUP_EVENTS);
}

void module_stop_listening(struct nl_sock *listener)
{
	nl_socket_free(listener);
}

json_object *module_await(struct nl_sock *listener, int ms)
{
	struct pollfd entry = { .fd = nl_socket_get_fd(listener), .events = POLLIN };
	struct answer answer = { .messages = new_list() };

	/* Bounded, so that a flood cannot keep the caller from printing. An overrun is no error. */
	for (int left = 256; left && poll(&entry, 1, ms) > 0; left--, ms = 0)
		receive(listener, &answer);
	return answer.messages;
}
