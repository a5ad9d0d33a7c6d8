/* SPDX-License-Identifier: MIT */
/* What the operations of a stress worker share: its slots, and its random choices. */
#ifndef SELFTESTS_HARDEN_STRESS_WORKER_H
#define SELFTESTS_HARDEN_STRESS_WORKER_H

#include "stress.h"

#define NR_SLOTS 2
#define STRIDE (2 * CHUNK)
#define WINDOW (NR_PES * STRIDE)

enum part {
	PE,
	ENGINE,
	DMABUF,
	INBOX,
	NR_PARTS,
};

/* Hints, which may be out of date */
struct slot {
	_Atomic uint32_t rank;
	_Atomic uint64_t job_id;
	atomic_bool member, has[NR_PARTS], mapped[NR_PARTS];
	struct shmemdev_inbox_create inbox;
};

/* The worker's place in users[] */
extern unsigned int user;
extern __thread unsigned int random_state, slot_index;
extern __thread struct slot *slot;

static inline unsigned int below(unsigned int bound)
{
	return rand_r(&random_state) % bound;
}

static inline bool rarely(void)
{
	return !below(16);
}

/* @good, or rarely a value from the edges */
static inline uint64_t mostly(uint64_t good)
{
	static const uint64_t edges[] = { 0, 1, 3, PAGE - 1, 1ULL << 47, 1ULL << 63, -PAGE, -1ULL };

	return below(32) ? good : edges[below(sizeof(edges) / sizeof(*edges))];
}

static inline int checked(long ret)
{
	return ret < 0 ? -errno : 0;
}

static inline int fd_of(enum part part)
{
	return 100 + (int)(slot_index * NR_PARTS + part);
}

static inline char *address_of(enum part part)
{
	return (char *)0x200000000000 + (slot_index * NR_PARTS + part) * 4 * WINDOW;
}

static inline void install(enum part part, int fd)
{
	require(dup2(fd, fd_of(part)) >= 0 && !close(fd));
	slot->has[part] = true;
	slot->mapped[part] = false;
}

/* Sometimes spoils the header, or passes no structure at all. */
static inline int send_cmd(int fd, unsigned long cmd, void *arg, size_t size)
{
	uint32_t padded[64] = {};
	int ret;

	memcpy(padded, arg, size);
	padded[0] = size;
	if (!below(32))
		padded[below(2)] = below(2) ? below(sizeof(padded)) : 1U << below(32);
	ret = call(fd, cmd, below(256) ? padded : NULL);
	memcpy(arg, padded, size);
	return ret;
}

#define SEND(fd, name, arg) send_cmd(fd, SHMEMDEV_##name, &(arg), sizeof(arg))

/* Most traffic stays in a few pages of each heap, as an emulator is slow to clear new ones. */
static inline char *somewhere(void)
{
	return address_of(PE) + below(NR_PES) * STRIDE + below(rarely() ? STRIDE : 32 * PAGE);
}

/* stress_inboxes.c */
int op_inbox(void);
int op_send(void);
int op_shut(void);
int op_receive(void);

/* stress_regions.c */
int op_remap(void);
int op_expose(void);
int op_revoke(void);
struct shmemdev_desc some_region_copy(void);

#endif
