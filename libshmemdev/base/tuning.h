/* SPDX-License-Identifier: MIT */
/*
 * The thresholds that depend on the machine, and the file that holds them. One table defines them
 * for the parser, the writer, SHMEM_INFO and shmemperf --tune. Any values in range, in any
 * combination, must give the same results, as long as all PEs of a job have the same.
 */
#ifndef SHMEMDEV_TUNING_H
#define SHMEMDEV_TUNING_H

#include "base/bulk.h"
#include "base/machine.h"
#include "base/text.h"
#include "shmemdev/tuning.h"

/* It rises only if a setting changes its meaning. Readers pass over settings that are new to them. */
#define TUNING_VERSION 1
#define TUNING_FILE_BYTES (64 * KIB)

/* X(name, unit, default, least, most, meaning). A default of 0 depends on the cache. */
/* clang-format off */
#define TUNABLES(X) \
	X(spins, UNIT_COUNT, 1000, 125, 32000, \
	  "a wait spins for this many pauses before it yields its CPU") \
	X(flat_barrier_pes, UNIT_COUNT, 8, 1, 4096, \
	  "teams of up to this many PEs meet at one counter, and larger ones in a tree") \
	X(whole_reduce_size, UNIT_BYTES, 4 * KIB, KIB, MIB, \
	  "each PE folds a whole symmetric vector while the others have up to this much in all") \
	X(whole_private_size, UNIT_BYTES, 16 * KIB, KIB, MIB, \
	  "each PE folds a whole private vector while the others have up to this much in all") \
	X(broadcast_get_size, UNIT_THRESHOLD, 8 * KIB, 4 * KIB, 4 * MIB, \
	  "from this size on, receivers fetch a broadcast; below it, the root puts it") \
	X(tree_broadcast_size, UNIT_THRESHOLD, 4 * KIB, 4 * KIB, 64 * MIB, \
	  "from this size on, a team with a tree spreads a broadcast from cache to cache") \
	X(tree_reduce_size, UNIT_THRESHOLD, 256 * KIB, 16 * KIB, 64 * MIB, \
	  "from this size on, a team with a tree folds a vector from cache to cache") \
	X(stage_piece_size, UNIT_BYTES, 64 * KIB, 4 * KIB, 256 * KIB, \
	  "private buffers cross the stage in pieces of this size at most") \
	X(lend_size, UNIT_THRESHOLD, 8 * KIB, KIB, MIB, \
	  "from this size on, blocks from shmemx_shared_malloc are read where they lie") \
	X(pull_size, UNIT_THRESHOLD, 64 * KIB, 4 * KIB, 16 * MIB, \
	  "from this size on, the kernel copies a private block that has one reader") \
	X(offload_size, UNIT_THRESHOLD, 512 * KIB, 16 * KIB, 16 * MIB, \
	  "from this size on, non-blocking transfers go to a DMA channel or a spare CPU") \
	X(streaming_size, UNIT_THRESHOLD, 0, BULK_BYTES, 1024 * MIB, \
	  "from this size on, a transfer is stored past the cache")
/* clang-format on */

enum tunable_unit {
	UNIT_COUNT,
	UNIT_BYTES,
	UNIT_THRESHOLD, /* bytes, or "off" for SIZE_MAX */
};

enum {
#define TUNABLE_INDEX(name, ...) TUNABLE_##name,
	TUNABLES(TUNABLE_INDEX)
#undef TUNABLE_INDEX
	TUNABLE_COUNT
};

struct tuning {
	union {
		struct {
#define TUNABLE_MEMBER(name, ...) uint64_t name;
			TUNABLES(TUNABLE_MEMBER)
#undef TUNABLE_MEMBER
		};
		uint64_t values[TUNABLE_COUNT];
	};
};

extern const struct tunable {
	const char *name;
	enum tunable_unit unit;
	uint64_t fallback, least, most;
	const char *meaning;
} tunables[TUNABLE_COUNT];

extern const struct tuning default_tuning;

/* -1 if no setting has that name */
int tunable_find(const char *name);
bool tunable_admits(int index, uint64_t value);
/* What @value stands for on this machine */
uint64_t tunable_resolve(int index, uint64_t value);
/* As the file has it, which reads back exactly */
struct words tunable_words(int index, uint64_t value);

/* What a file says */
struct tuning_file {
	struct tuning tuning; /* the defaults, unless the file is taken */
	bool marked; /* it calls itself a tuning file, even if it is damaged */
	bool for_any; /* machine */
	char unknown[128]; /* names that this release does not have, each after a blank */
	char complaint
		[512]; /* words that can follow the path; a file that is taken may have them too */
};

/* @text has room for one more byte, and is cut up. Returns whether it is sound and for @machine. */
bool tuning_parse(struct tuning_file *file, char *text, size_t length, const char *machine);
/* @notes has NULL, or a comment, for each setting. */
void tuning_format(char *text, size_t size, const struct tuning *tuning, const char *machine,
		   const char *heading, const char *const *notes);

/* In tuning_file.c */

enum tuning_outcome {
	TUNING_ABSENT,
	TUNING_TAKEN,
	TUNING_REFUSED,
};

#define TUNING_PATH_BYTES 1024

struct vars;

/* Reads the file that SHMEMDEV_TUNING names, or else the first of the standard ones, at @path. */
enum tuning_outcome tuning_load(struct tuning_file *file, const struct vars *vars,
				char path[TUNING_PATH_BYTES]);

/* shmemx_tuning_save(). Returns whether it has succeeded. */
bool tuning_save(const struct vars *vars, const char *path, const char *heading,
		 const struct shmemx_finding *findings, int count, char *report, size_t size);

#endif
