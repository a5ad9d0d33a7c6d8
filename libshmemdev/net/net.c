// SPDX-License-Identifier: MIT
/* The network's start and end. No connection is made until a PE is first used. */
#include <stdlib.h>

#include "boot/boot.h"
#include "net/link.h"
#include "net/quorum.h"
#include "plugin/load.h"

/* A PE of a large job may never talk to most of the others. */
#define PEERS_REQUIRED 64

/* UCX aborts the process when it runs out of descriptors, so see to them first. */
static int require_descriptors(struct job *job, const char *call)
{
	int peers = job->npes - host_around(job, job->rank).size;
	int required = peers < PEERS_REQUIRED ? peers : PEERS_REQUIRED;

	return job_require_descriptors(job, call, "with the network",
				       WIRE_DESCRIPTORS + PEER_DESCRIPTORS * required,
				       WIRE_DESCRIPTORS + PEER_DESCRIPTORS * peers);
}

struct greeting {
	size_t address_bytes;
	struct wire_secret secret; /* PE 0's becomes the job's */
};

/* No PE can send before the second allgather, and so before all have the job's secret. */
static int exchange_addresses(struct net *net, const char *call)
{
	struct job *job = net->job;
	const struct greeting *all;
	size_t bytes;
	const void *address = net->ops->address(net->wire, &bytes);
	char *ours;

	all = table_gather(job, call, &(struct greeting){ bytes, net->events.secret },
			   sizeof(*all));
	if (!all)
		return JOB_FAILED;
	net->events.secret = all[0].secret;
	for (int pe = 0; pe < job->npes; pe++)
		net->address_bytes = max_u64(net->address_bytes, all[pe].address_bytes);
	table_release(job, all);
	ours = job_alloc(job, call, 1, net->address_bytes);
	if (ours)
		net->addresses =
			table_gather(job, call, memcpy(ours, address, bytes), net->address_bytes);
	free(ours);
	return job_error(job);
}

static void on_broken(int pe, const char *why, struct wire_events *events)
{
	struct net *net = container_of(events, struct net, events);

	if (pe == WIRE_ITSELF)
		job_fail(net->job, "the network", "%s", why);
	else
		health_blame(net, pe, why);
}

int net_open(struct job *job, const char *call)
{
	static const struct network_ops ops = { driver_poll,
						driver_doze,
						remote_status_read,
						remote_status_announce_end,
						remote_status_announce_departure,
						remote_status_read_clock };
	struct net *net;

	if (job->hosts.count == 1 && !job->by_quorum)
		return 0;
	if (require_descriptors(job, call))
		return JOB_FAILED;
	net = job_alloc(job, call, 1, sizeof(*net));
	if (!net)
		return JOB_FAILED;
	*net = (struct net){ .job = job,
			     .events = { serve_message, link_copied, on_broken, .keeps_watch = true,
					 .outlives_peers = outlives_peers(job) },
			     .links =
				     job_alloc(job, call, (size_t)job->npes, sizeof(struct link *)),
			     .health.verdict_at = UINT64_MAX };
	job->net = net;
	if (!plugin_make_secret(job, call, &net->events.secret))
		net->wire = uid_open_wire(job, call, &net->events, &net->ops);
	if (!net->wire || (outlives_peers(job) && quorum_open(net, call)) ||
	    exchange_addresses(net, call) || driver_open(net, call))
		return JOB_FAILED;
	store_release(&job->network, &ops);
	return 0;
}

void net_close(struct job *job, const char *call)
{
	struct net *net = job->net;

	if (!net)
		return;
	/* Our last signals may still be on their way, and no PE may go while another needs it. */
	store_release(&net->health.stage, HEALTH_PARTING);
	job_boot_barrier(job, call);
	store_release(&net->health.stage, HEALTH_CLOSED);
	quorum_stop(job);
	/* The monitor tells the other hosts of a failure, and must be done with that. */
	if (job_error(job))
		monitor_stop(job);
	store_release(&job->network, NULL);
	monitor_synchronize(job);
	driver_close(net);
	/* After a failure, traffic may still come and go while the wire closes. */
	net->closing = true;
	for (struct link *link = net->lists[LINKS_ALL]; link; link = link->next[LINKS_ALL])
		link_abandon(link);
	keys_close(net);
	if (net->wire)
		net->ops->close(net->wire);
	links_close(net);
	quorum_close(net);
	free(net->links);
	table_release(job, net->addresses);
	free(net);
	job->net = NULL;
}
