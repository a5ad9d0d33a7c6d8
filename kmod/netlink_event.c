// SPDX-License-Identifier: GPL-2.0
/*
 * Netlink for the watchdog's events. A multicast cannot be filtered by user, so that is for
 * administrators; everybody can dump their own from a history, which outlives their jobs.
 */
#include <linux/cred.h>

#include "netlink.h"

#define HISTORY_LENGTH 1024
/* In a full history, a user who has this many records pushes out only their own. */
#define USER_SHARE (HISTORY_LENGTH / 4)

struct shmemdev_record {
	u64 sequence;
	u64 time;
	u64 job;
	u64 value;
	u32 device;
	u32 rank;
	u32 type;
	kuid_t owner;
	char call[SHMEMDEV_CALL_SIZE];
};

static DEFINE_SPINLOCK(history_lock);
static struct shmemdev_record history[HISTORY_LENGTH]; /* the oldest first */
static unsigned int nr_kept;
static u64 nr_records;

static int shmemdev_nl_put_record(struct sk_buff *skb, const struct shmemdev_record *record,
				  struct user_namespace *reader)
{
	return nla_put_u32(skb, SHMEMDEV_A_DEVICE, record->device) ||
	       shmemdev_nl_put_u64(skb, SHMEMDEV_A_JOB, record->job) ||
	       nla_put_u32(skb, SHMEMDEV_A_UID, from_kuid_munged(reader, record->owner)) ||
	       nla_put_u32(skb, SHMEMDEV_A_RANK, record->rank) ||
	       shmemdev_nl_put_u64(skb, SHMEMDEV_A_SEQUENCE, record->sequence) ||
	       shmemdev_nl_put_u64(skb, SHMEMDEV_A_TIME, record->time) ||
	       nla_put_u32(skb, SHMEMDEV_A_EVENT, record->type) ||
	       (record->type != SHMEMDEV_EVENT_DESC_TIMEOUT &&
		shmemdev_nl_put_u64(skb, SHMEMDEV_A_VALUE, record->value)) ||
	       (record->call[0] && nla_put_string(skb, SHMEMDEV_A_CALL, record->call));
}

/* A dying process comes here, and must not wait for memory. The history has what is dropped. */
static void shmemdev_nl_multicast_record(const struct shmemdev_record *record)
{
	const gfp_t gfp = GFP_ATOMIC | __GFP_NOWARN;
	struct sk_buff *skb;
	void *header;

	if (!genl_has_listeners(&shmemdev_nl_family, &init_net, SHMEMDEV_NL_GROUP_EVENTS))
		return;
	skb = genlmsg_new(4 * sizeof(*record), gfp);
	if (!skb)
		return;
	header = genlmsg_put(skb, 0, 0, &shmemdev_nl_family, 0, SHMEMDEV_MSG_EVENT_NTF);
	if (!header ||
	    shmemdev_nl_finish(skb, header, shmemdev_nl_put_record(skb, record, &init_user_ns)))
		nlmsg_free(skb);
	else
		genlmsg_multicast(&shmemdev_nl_family, skb, 0, SHMEMDEV_NL_GROUP_EVENTS, gfp);
}

static void shmemdev_history_evict(kuid_t owner)
{
	unsigned int i = nr_kept, oldest = 0, count = 0;

	lockdep_assert_held(&history_lock);

	while (i--) {
		if (uid_eq(history[i].owner, owner)) {
			oldest = i;
			count++;
		}
	}
	i = count >= USER_SHARE ? oldest : 0;
	memmove(&history[i], &history[i + 1], (--nr_kept - i) * sizeof(*history));
}

void shmemdev_netlink_event(const struct shmemdev_job *job, const struct shmemdev_event *event,
			    const char *call)
{
	struct shmemdev_record record = {
		.time = ktime_get_real_ns(),
		.job = job->id,
		.value = event->value,
		.device = job->device->id,
		.rank = event->rank,
		.type = event->type,
		.owner = job->owner,
	};

	if (call)
		strscpy(record.call, call, sizeof(record.call));
	spin_lock(&history_lock);
	record.sequence = nr_records++;
	if (nr_kept == HISTORY_LENGTH)
		shmemdev_history_evict(record.owner);
	history[nr_kept++] = record;
	spin_unlock(&history_lock);
	shmemdev_nl_multicast_record(&record);
}

/* What a dump has yet to send. Its end is fixed, or a flood of events could keep it going. */
struct shmemdev_history_range {
	u64 next;
	u64 end;
};

/* Copies the oldest record in @range. */
static bool shmemdev_history_find(struct shmemdev_history_range *range,
				  struct shmemdev_record *record)
{
	unsigned int i = 0;
	bool found;

	spin_lock(&history_lock);
	range->end = range->end ?: nr_records;
	while (i < nr_kept && history[i].sequence < range->next)
		i++;
	found = i < nr_kept && history[i].sequence < range->end;
	if (found)
		*record = history[i];
	spin_unlock(&history_lock);
	return found;
}

int shmemdev_nl_event_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct shmemdev_history_range *range = (void *)cb->ctx;
	struct user_namespace *reader = current_user_ns();
	struct shmemdev_record record;

	for (; shmemdev_history_find(range, &record); range->next = record.sequence + 1) {
		void *header;

		cond_resched();
		if (!shmemdev_nl_may_see(cb, record.owner))
			continue;
		header = shmemdev_nl_dump_begin(skb, cb);
		if (!header ||
		    shmemdev_nl_finish(skb, header, shmemdev_nl_put_record(skb, &record, reader)))
			return shmemdev_nl_dump_result(skb, -EMSGSIZE);
	}
	return 0;
}
