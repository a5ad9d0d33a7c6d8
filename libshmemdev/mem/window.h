/* SPDX-License-Identifier: MIT */
/*
 * A job's memory on this host. The window is one sparse file with the heaps of the host's PEs at a
 * stride, and a backend provides it. The library's own segments are in the job file.
 */
#ifndef SHMEMDEV_MEM_WINDOW_H
#define SHMEMDEV_MEM_WINDOW_H

#include <sys/uio.h>

#include "engine/engine.h"
#include "job/job.h"
#include "mem/region.h"
#include "shmemdev.h"

#define SYNC_BLOCK_BYTES (8 * KIB)
#define SYNC_BLOCKS 1030 /* for each PE, unless a ulimit leaves no room for them */
#define LEVEL_BLOCKS (SHMEMX_LEVEL_NETWORK + 1) /* the last slots, which are always there */
#define SYNC_VIEWS 3 /* the most mappings of them: see control.c */
#define LEAST_OPENING (16 * KIB) /* see pages.c */
#define MAILBOX_BYTES 512 /* for each pair of PEs, in each direction */
/* Freeing less keeps its memory, which the next allocation is likely to want. */
#define RELEASE_BYTES (64 * MIB)
#define ABANDONED_TICKETS 32768 /* words for each PE: see lock/ticket.c */

/* What a host's first PE makes, and the others attach to. */
struct window_key {
	uint64_t stride;
	uint64_t offset; /* of the first heap in the file */
	uint8_t token[SHMEMDEV_TOKEN_SIZE];
};

/* The calls that return int give a negative errno when they fail. */
struct backend {
	const char *name;
	const struct engine *engine;
	size_t least_commit; /* the least memory that a heap can have, if it has any */
	/* The largest window that it can make. */
	uint64_t (*room)(const struct job *job);
	/* On the first PE: fills in the rest of a key whose stride is set. */
	int (*create)(struct job *job, struct window_key *key);
	/*
	 * On every PE: sets the window's @fd, @dma_channels, @huge_error, @can_pin, @origin and
	 * @no_pins, and adds to its @pull_ways.
	 */
	int (*attach)(struct job *job);
	/* On every PE, once none uses the window. */
	void (*detach)(struct job *job);
	int (*set_pinned)(const struct job *job, void *address, size_t bytes, bool pinned);
	/* Returns a dma-buf's descriptor. */
	int (*export)(const struct job *job, void *address, size_t bytes);
};

extern const struct backend memfd_backend, device_backend;

/* What the first PE of a host decides for it */
struct window_plan {
	struct window_key key;
	uint64_t control_offset; /* in the job file */
	uint64_t arena_part; /* for each PE */
	size_t blocks; /* sync blocks of each PE, on all hosts */
	size_t stage_row; /* in bytes, on all hosts */
	bool device;
	bool on_touch; /* SHMEMDEV_POPULATE is 0 on some PE */
	bool size_was_set; /* by SHMEM_SYMMETRIC_SIZE */
	bool cramped; /* some PE of the job is short of address space, or of room in its file */
	int fullest_host; /* how many PEs it has */
	int device_error; /* why the backend is not the device, as a negative errno, or 0 */
};

/* How another PE's private memory can be read: see pull.h. The lowest bit is the best. */
enum pull_ways {
	PULL_BY_PID = 1,
	PULL_BY_REGION = 2,
};

struct window {
	const struct backend *backend; /* once it is attached */
	struct window_plan plan;
	int fd;
	unsigned int dma_channels;
	int huge_error; /* why a huge page was last refused, or 0. EOPNOTSUPP: they are turned off. */
	char origin[256],
		no_pins[192]; /* for people: why this backend, and why it may pin nothing */

	char *all; /* the heaps of this host's PEs, by their local ranks */
	uint64_t *abandoned; /* the same for their tables of abandoned tickets */
	uint64_t *
		annexes; /* the host's: where each is in the job file, or 0; then whether it is freed */
	size_t stage_part; /* the bytes of the stage for each sync block, once that is mapped */
	struct arena *arena; /* once this PE has allocated there */
	size_t heap_align; /* an alignment that the heap has on every PE */
	bool one_address; /* the heap is at the same one on every PE */
	bool hides; /* what is not in use, from Valgrind: see window_set_in_use() */
	bool can_pin;
	unsigned int pull_ways; /* that have not been refused */
	struct regions regions;
	int node; /* where our heap's pages are asked to be, or -1 */
	unsigned char *chunks; /* these three are for pages.c */
	size_t opening, part_bytes;
	struct iovec views[SYNC_VIEWS]; /* of the sync blocks, under the job's lock */

	struct device {
		int fd; /* or -1 */
		struct shmemdev_info info;
		char path[VARS_DEVICE_PATH_BYTES];
	} device;
};

/* Both are collective. They fill in and clear the job's heap and control segments. */
int window_open(struct job *job, const char *call);
void window_close(struct job *job, const char *call);

static inline char *heap_start(const struct job *job)
{
	return job->segments[SEGMENT_HEAP].start;
}

static inline size_t heap_size(const struct job *job)
{
	return job->segments[SEGMENT_HEAP].size;
}

/* The slots from this one up have no sync block, except the last LEVEL_BLOCKS. */
static inline int window_team_slots(const struct job *job)
{
	return (int)job->window->plan.blocks - LEVEL_BLOCKS;
}

/* In control.c. The size of the control area of a host with so many @pes, in the job file */
size_t control_bytes_for(const struct job *job, size_t pes, size_t blocks);
size_t control_bytes(const struct job *job);
/* The address space that it can come to take, and what it takes at the start */
size_t control_span_for(const struct job *job, size_t pes, size_t blocks);
size_t control_first_span(const struct job *job);
/* Returns whether it could map the area's first parts, and otherwise sets errno. */
bool control_map(struct job *job);
void control_unmap(struct job *job);
/* Precedes this PE's first use of a team's sync block on its host. */
int control_reach(struct job *job, const char *call, uint64_t sync_block);

/* The symmetric offset of a sync block, which is valid on the host of @pe */
uint64_t window_sync_block(const struct job *job, int pe, int slot);
/* The same for a mailbox. The hosts of both its PEs have a copy, and @pe is on one of them. */
uint64_t window_mailbox(const struct job *job, int from, int to, int pe);

/* Maps a part of the job file; whole chunks on a chunk's boundary. NULL, with errno, if it cannot. */
char *window_map(const struct job *job, uint64_t offset, size_t bytes);

/*
 * A core dump and Valgrind's leak check read all that is mapped, which would fill every hole. So
 * our mappings start out of their sight, and a part is shown once it has memory and the program's
 * data. The leak check skips devices, and what is mapped only for writing: that is what @hides
 * asks for. The CPU can read such pages all the same.
 */
void window_set_in_use(char *start, size_t bytes, bool in_use, bool hides);

enum annex {
	ANNEX_STAGE,
	ANNEX_ARENA,
	ANNEXES
};

/* In annex.c. Likewise, and it gives the @offset in the job file. All PEs pass the same @bytes. */
char *annex_map(struct job *job, enum annex which, size_t bytes, uint64_t *offset);

/* Precedes this PE's first use of SEGMENT_STAGE, and any other's of its copy. */
int stage_map(struct job *job, const char *call);
size_t stage_bytes(const struct job *job);
/* How many times the usual length a row has, for the sake of crews; and its length */
size_t stage_scale(const struct job *job);
size_t stage_row_bytes(const struct job *job);
/* For the plan: a row where no ulimit binds, and the stage of a host with so many @pes */
size_t stage_usual_row(const struct job *job);
size_t stage_bytes_for(const struct job *job, size_t pes, size_t blocks, size_t row);
/* A team on several hosts has slots in place of the rows: see coll/relay.h. */
#define RELAY_SLOTS 4
size_t relay_slot_bytes(const struct job *job);
/* For how many members, or hosts, a slot has room */
int relay_most_lanes(const struct job *job);
/* Symmetric offsets, which are valid on the host that has @sync_block, and on that of @to */
uint64_t stage_rows(const struct job *job, uint64_t sync_block);
uint64_t stage_ring(const struct job *job, int from, int to);
size_t stage_ring_bytes(const struct job *job, int to);

/* The device backend works between these two. The first returns a negative errno, or 0. */
int device_open(struct job *job);
void device_close(struct device *device);
/* What to do about @err from opening it */
const char *device_remedy(int err);

/* In pages.c: the memory behind our own heap, taken and given back in chunks of 2 MiB. */

/* Precedes the rest: settles whether this PE will try to pin. */
void pages_open(struct job *job);
/* The most that this process pins, or UINT64_MAX */
uint64_t pages_pin_share(const struct job *job);
/* Why a heap whose pin_errno is @err is not pinned, and the remedy */
struct pin_words {
	char text[256];
} pin_words(const struct job *job, int err);

/* Populating does not fail politely, it wakes the OOM killer: so first see if there is room. */
bool pages_fit(size_t bytes, struct headroom room);
/* Of one chunk anywhere. Returns 0 or an errno. @huge_error keeps why huge pages were refused. */
int pages_populate(char *start, int *huge_error, bool *huge);
/* How many bytes a commit of this range would add on every PE, and how much memory it takes here */
size_t pages_missing(const struct job *job, size_t offset, size_t bytes);
size_t pages_needed(const struct job *job, size_t offset, size_t bytes);
/*
 * Populates and pins the range, unless the plan is @on_touch. Returns 0 or an errno; refused pins
 * or huge pages are no error.
 */
int pages_commit(struct job *job, size_t offset, size_t bytes);
/* Follows pages_commit() of the same range: keeps its chunks, or gives back just the new ones. */
void pages_settle(struct job *job, size_t offset, size_t bytes, bool keep);
/* Gives back the chunks that lie wholly inside the range. */
void pages_release(struct job *job, size_t offset, size_t bytes);
/* Zeroes the range, less the chunks that are not committed and so will come zeroed. */
void pages_zero(struct job *job, size_t offset, size_t bytes);
/* Zeroes the range in the heap of a PE that is dead, and takes no memory for whole pages. */
void pages_zero_of(struct job *job, int pe, size_t offset, size_t bytes);
/* Sets @fd to a dma-buf of the range, or says why not and sets it to a negative errno. */
int pages_export(struct job *job, const char *call, void *address, size_t bytes, int *fd);

#endif
