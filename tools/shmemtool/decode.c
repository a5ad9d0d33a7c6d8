// SPDX-License-Identifier: MIT
#include "decode.h"

#include <netlink/genl/genl.h>

#include "shmemdev.h"
#include "shmemdev_netlink.h"

enum shape {
	NUMBER,
	FLAG,
	TEXT,
	DEVICE,
	CHOICE,
	NEST,
	REPEATED_NEST
};

struct schema {
	const struct attribute *attributes;
	size_t count;
};

struct attribute {
	const char *key;
	enum shape shape;
	const char *const *names; /* of a CHOICE's values */
	size_t count;
	const struct schema *schema; /* of a nest */
};

#define NAMES(table) .names = (table), .count = ARRAY_SIZE(table)

/* The words of the status layout, which says more about the same states */
static const char *const states[] = {
	[SHMEMDEV_RANK_FREE] = "absent",
	[SHMEMDEV_RANK_MEMBER] = "running",
	[SHMEMDEV_RANK_LEFT] = "finalized",
	[SHMEMDEV_RANK_DEAD] = "dead",
};

static const char *const priorities[] = {
	[SHMEMDEV_PRIORITY_NORMAL] = "normal",
	[SHMEMDEV_PRIORITY_HIGH] = "high",
};

static const char *const events[] = {
	[SHMEMDEV_EVENT_PE_DIED] = "pe_died",
	[SHMEMDEV_EVENT_JOIN_TIMEOUT] = "join_timeout",
	[SHMEMDEV_EVENT_DESC_TIMEOUT] = "desc_timeout",
	[SHMEMDEV_EVENT_WAIT_TIMEOUT] = "wait_timeout",
};

static const char *const rights[] = {
	[SHMEMDEV_REGION_READ] = "read",
	[SHMEMDEV_REGION_WRITE] = "write",
	[SHMEMDEV_REGION_READ | SHMEMDEV_REGION_WRITE] = "read-write",
};

static const struct attribute setting_attributes[] = {
	[SHMEMDEV_SETTING_RING_ENTRIES] = { "ring_entries" },
	[SHMEMDEV_SETTING_DMA_CHANNELS] = { "dma_channels" },
	[SHMEMDEV_SETTING_DMA] = { "dma", FLAG },
	[SHMEMDEV_SETTING_HUGE_PAGES] = { "huge_pages", FLAG },
	[SHMEMDEV_SETTING_PINNING] = { "pinning", FLAG },
	[SHMEMDEV_SETTING_DMA_TIMEOUT] = { "dma_timeout_ms" },
	[SHMEMDEV_SETTING_JOIN_TIMEOUT] = { "join_timeout_ms" },
	[SHMEMDEV_SETTING_WAIT_TIMEOUT] = { "wait_timeout_ms" },
};

static const struct attribute stat_attributes[] = {
	[SHMEMDEV_STAT_CPU_BYTES] = { "cpu_bytes" },
	[SHMEMDEV_STAT_DMA_BYTES] = { "dma_bytes" },
	[SHMEMDEV_STAT_DESCRIPTORS] = { "descriptors" },
	[SHMEMDEV_STAT_ERRORS] = { "errors" },
	[SHMEMDEV_STAT_TIMEOUTS] = { "timeouts" },
	[SHMEMDEV_STAT_KICKS] = { "kicks" },
	[SHMEMDEV_STAT_RUNS] = { "runs" },
	[SHMEMDEV_STAT_QUARANTINED] = { "quarantined" },
	[SHMEMDEV_STAT_JOBS] = { "jobs" },
	[SHMEMDEV_STAT_DEATHS] = { "deaths" },
	[SHMEMDEV_STAT_JOIN_TIMEOUTS] = { "join_timeouts" },
	[SHMEMDEV_STAT_WAIT_TIMEOUTS] = { "wait_timeouts" },
	[SHMEMDEV_STAT_REGIONS] = { "regions" },
	[SHMEMDEV_STAT_REGION_BYTES] = { "region_bytes" },
};

static const struct attribute channel_attributes[] = {
	[SHMEMDEV_A_NAME] = { "name", TEXT },	    [SHMEMDEV_A_NODE] = { "node" },
	[SHMEMDEV_A_IN_FLIGHT] = { "in_flight" },   [SHMEMDEV_A_QUARANTINED] = { "quarantined" },
	[SHMEMDEV_A_RETIRED] = { "retired", FLAG }, [SHMEMDEV_A_MAX_SEGMENT] = { "max_segment" },
};

static const struct attribute ring_attributes[] = {
	[SHMEMDEV_A_PRIORITY] = { "priority", CHOICE, NAMES(priorities) },
	[SHMEMDEV_A_ENTRIES] = { "entries" },
	[SHMEMDEV_A_SUBMITTED] = { "submitted" },
	[SHMEMDEV_A_TAKEN] = { "taken" },
	[SHMEMDEV_A_COMPLETED] = { "completed" },
	[SHMEMDEV_A_IN_FLIGHT] = { "in_flight" },
};

static const struct schema settings = { setting_attributes, ARRAY_SIZE(setting_attributes) };
static const struct schema stats = { stat_attributes, ARRAY_SIZE(stat_attributes) };
static const struct schema channel = { channel_attributes, ARRAY_SIZE(channel_attributes) };
static const struct schema ring = { ring_attributes, ARRAY_SIZE(ring_attributes) };

static const struct attribute message_attributes[] = {
	[SHMEMDEV_A_DEVICE] = { "device", DEVICE },
	[SHMEMDEV_A_VERSION] = { "module_version", TEXT },
	[SHMEMDEV_A_MAX_RING_ENTRIES] = { "max_ring_entries" },
	[SHMEMDEV_A_SETTINGS] = { "settings", NEST, .schema = &settings },
	[SHMEMDEV_A_STATS] = { "statistics", NEST, .schema = &stats },
	[SHMEMDEV_A_CHANNEL] = { "channels", REPEATED_NEST, .schema = &channel },
	[SHMEMDEV_A_JOB] = { "id" },
	[SHMEMDEV_A_UID] = { "uid" },
	[SHMEMDEV_A_NR_PES] = { "nr_pes" },
	[SHMEMDEV_A_HEAP_STRIDE] = { "heap_size" },
	[SHMEMDEV_A_RANK] = { "rank" },
	[SHMEMDEV_A_STATE] = { "state", CHOICE, NAMES(states) },
	[SHMEMDEV_A_PID] = { "pid" },
	[SHMEMDEV_A_PINNED] = { "heap_pinned" },
	[SHMEMDEV_A_CALL] = { "call", TEXT },
	[SHMEMDEV_A_WAITED] = { "waited_ns" },
	[SHMEMDEV_A_ENGINE] = { "engine" },
	[SHMEMDEV_A_RING] = { "rings", REPEATED_NEST, .schema = &ring },
	[SHMEMDEV_A_SEQUENCE] = { "sequence" },
	[SHMEMDEV_A_TIME] = { "time_ns" },
	[SHMEMDEV_A_EVENT] = { "event", CHOICE, NAMES(events) },
	[SHMEMDEV_A_VALUE] = { "value" },
	[SHMEMDEV_A_REGION] = { "region" },
	[SHMEMDEV_A_LENGTH] = { "length" },
	[SHMEMDEV_A_RIGHTS] = { "rights", CHOICE, NAMES(rights) },
	[SHMEMDEV_A_UNMAPPED] = { "unmapped", FLAG },
	[SHMEMDEV_A_COPIED] = { "copied" },
};

static const struct schema message = { message_attributes, ARRAY_SIZE(message_attributes) };

static uint64_t number_of(const struct nlattr *attr)
{
	if (nla_len(attr) == sizeof(uint64_t))
		return nla_get_u64(attr);
	return nla_len(attr) == sizeof(uint32_t) ? nla_get_u32(attr) : 0;
}

static json_object *decode(struct nlattr *first, int length, const struct schema *schema);

static void decode_attribute(json_object *object, struct nlattr *attr, const struct attribute *as)
{
	uint64_t number = number_of(attr);

	switch (as->shape) {
	case NUMBER:
		put_number(object, as->key, number);
		break;
	case FLAG:
		put_flag(object, as->key, number);
		break;
	case TEXT:
		put_text(object, as->key, "%.*s", nla_len(attr), nla_get_string(attr));
		break;
	case DEVICE:
		put_text(object, as->key, "shmem%u", (unsigned int)number);
		break;
	case CHOICE:
		put_text(object, as->key, "%s",
			 number < as->count && as->names[number] ? as->names[number] : "unknown");
		break;
	case NEST:
		put(object, as->key, decode(nla_data(attr), nla_len(attr), as->schema));
		break;
	case REPEATED_NEST:
		push(get(object, as->key) ?: put(object, as->key, new_list()),
		     decode(nla_data(attr), nla_len(attr), as->schema));
		break;
	}
}

static json_object *decode(struct nlattr *first, int length, const struct schema *schema)
{
	json_object *object = new_object();

	for (struct nlattr *attr = first; nla_ok(attr, length); attr = nla_next(attr, &length)) {
		size_t type = (size_t)nla_type(attr);

		if (type < schema->count && schema->attributes[type].key)
			decode_attribute(object, attr, &schema->attributes[type]);
	}
	return object;
}

json_object *decode_message(struct nlmsghdr *header)
{
	return decode(nlmsg_attrdata(header, GENL_HDRLEN), nlmsg_attrlen(header, GENL_HDRLEN),
		      &message);
}
