// SPDX-License-Identifier: MIT
/* The network's start and end. No connection is made until a PE is first used. */
#include "net/net.h"

#include <stdlib.h>

#include "boot/boot.h"
#include "job/self.h"
#include "net/driver.h"
#include "net/health.h"
#include "net/keys.h"
#include "net/remote_status.h"
#include "net/serve.h"
#include "plugin/load.h"

static size_t longest_address(const char *call, size_t ours)
{
	size_t *all = self_alloc(call, (size_t)self.npes, sizeof(*all)), longest = 0;

	boot->allgather(call, &ours, all, sizeof(ours));
	for (int pe = 0; pe < self.npes; pe++)
		longest = max_u64(longest, all[pe]);
	free(all);
	return longest;
}

static void exchange_addresses(const char *call)
{
	size_t bytes;
	const void *address = net.ops->address(net.wire, &bytes);
	char *ours;

	net.address_bytes = longest_address(call, bytes);
	net.addresses = self_alloc(call, (size_t)self.npes, net.address_bytes);
	ours = memcpy(self_alloc(call, 1, net.address_bytes), address, bytes);
	boot->allgather(call, ours, net.addresses, net.address_bytes);
	free(ours);
}

void net_open(const char *call, const struct net_area *areas)
{
	static const struct wire_events events = { serve_message, link_copied, health_blame };
	static const struct network hooks = { driver_poll, driver_doze, remote_status_gather,
					      remote_status_announce_end };

	memset(net.areas, 0, sizeof(net.areas));
	for (int i = 0; areas[i].size; i++)
		net.areas[i] = areas[i];
	net.wire = plugin_wire(call, &events, &net.ops);
	net.links = self_alloc(call, (size_t)self.npes, sizeof(struct link *));
	exchange_addresses(call);
	health_open();
	driver_open(call);
	store_release(&self.network, &hooks);
}

void net_close(const char *call)
{
	if (!net.wire)
		return;
	/* Our last signals may still be on their way, and no PE may go while another needs it. */
	health_close();
	boot->allgather(call, NULL, NULL, 0);
	store_release(&self.network, NULL);
	driver_close();
	keys_close();
	net.ops->close(net.wire);
	net.wire = NULL;
	links_close();
	remote_status_close();
	free(net.links);
	free(net.addresses);
	net.links = NULL;
}
