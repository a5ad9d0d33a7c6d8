/* SPDX-License-Identifier: MIT */
/* Talking to the module by netlink. A call that fails ends the program, with the reason. */
#ifndef SHMEMTOOL_MODULE_H
#define SHMEMTOOL_MODULE_H

#include "shmemdev_netlink.h"
#include "tree.h"

#define LOAD_REMEDY "load it with: sudo modprobe shmemdev"

struct nl_sock;

struct setting {
	enum shmemdev_setting type;
	uint32_t value;
};

bool module_is_loaded(void);

/* The list of a dump's messages, from decode_message() */
json_object *module_dump(enum shmemdev_msg command);
json_object *module_get_device(int device);
void module_set_device(int device, const struct setting *settings, size_t count);

/* A socket that does not block, in the group for changes of settings. */
struct nl_sock *module_listen(void);
/* Adds the group for events; false if the caller may not hear it. */
bool module_listen_to_events(struct nl_sock *listener);
void module_stop_listening(struct nl_sock *listener);
/* Waits for up to @ms for any notification, and returns those of changed devices. */
json_object *module_await(struct nl_sock *listener, int ms);

#endif
