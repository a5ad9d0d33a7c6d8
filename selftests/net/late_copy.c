// SPDX-License-Identifier: MIT
/*
 * Built with the UCX plug-in's sources. A connection is dropped while its peer has yet to answer
 * some copies, whose memory is then used for something else, as the library does.
 */
#include <stdio.h>
#include <string.h>

#include "plugin/modules/ucx.h"

extern const struct wire_ops shmemdev_wire;
static const struct wire_ops *const ops = &shmemdev_wire;
static int copies_done;

/* The plug-in then takes UCX's emulation over TCP for a device. */
void ucp_context_print_info(ucp_context_h context, FILE *stream)
{
	(void)context;
	fputs("rc_verbs/", stream);
}

static void on_copied(struct wire_copy *copy)
{
	(void)copy;
	copies_done++;
}

static void on_broken(int peer, const char *why, struct wire_events *events)
{
	(void)events;
	printf("lost %d: %s\n", peer, why);
}

int main(void)
{
	struct wire_events events = { NULL, on_copied, on_broken };
	static char there[64] = "far", here[64], packed[512];
	struct wire *origin, *target;
	struct wire_region *region;
	struct wire_copy copies[3];
	struct endpoint *end;
	struct wire_key *key;
	const char *why;
	size_t bytes;

	origin = ops->open(&events, &why);
	target = origin ? ops->open(&events, &why) : NULL;
	if (!target) {
		puts(why);
		return 1;
	}
	region = ops->expose(target, there, sizeof(there), packed, sizeof(packed));
	end = ops->connect(origin, ops->address(target, &bytes), 1);
	key = ops->import(end, packed);
	for (size_t i = 0; i < ARRAY_SIZE(copies); i++)
		copies[i] = (struct wire_copy){ end, key, here, (uintptr_t)there, sizeof(here) };
	ops->copy(&copies[0]);
	while (!copies_done) {
		ops->progress(origin);
		ops->progress(target);
	}

	ops->copy(&copies[1]);
	ops->copy(&copies[2]);
	ops->forget(origin, key);
	ops->disconnect(end);
	memset(copies, 0, sizeof(copies));
	for (int polls = 0; polls < 100; polls++)
		ops->progress(origin);
	ops->close(origin);
	ops->withdraw(target, region);
	ops->close(target);
	printf("%d done, which brought \"%s\"\n", copies_done, here);
	return 0;
}
