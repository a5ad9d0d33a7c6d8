// SPDX-License-Identifier: MIT
#include "job/hosts.h"

#include <stdlib.h>

struct hosts hosts;

static void forget(void)
{
	free(hosts.host);
	free(hosts.seat);
	hosts.count = 1;
	hosts.host = NULL;
	hosts.seat = NULL;
}

static void take_seat(const uint64_t *ids, int pe)
{
	int host = 0;

	while (host < hosts.count && ids[hosts.host[host].first] != ids[pe])
		host++;
	if (host == hosts.count)
		hosts.host[hosts.count++].first = pe;
	hosts.seat[pe] = (struct host_seat){ host, hosts.host[host].local_size++ };
}

void hosts_assign(const char *call, const uint64_t *ids)
{
	forget();
	if (!ids)
		return;
	hosts.count = 0;
	hosts.host = self_alloc(call, (size_t)self.npes, sizeof(*hosts.host));
	hosts.seat = self_alloc(call, (size_t)self.npes, sizeof(*hosts.seat));
	for (int pe = 0; pe < self.npes; pe++)
		take_seat(ids, pe);
	if (hosts.count == 1)
		forget();
}
