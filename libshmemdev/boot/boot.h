/* SPDX-License-Identifier: MIT */
/* How PEs learn who they are and reach each other before there is a heap. */
#ifndef SHMEMDEV_BOOT_H
#define SHMEMDEV_BOOT_H

#include <stdbool.h>
#include <stddef.h>

struct boot {
	/* Sets self.rank, .npes, .job and .shared, and @hosts; false if this way does not apply. */
	bool (*join)(const char *call);
	void (*leave)(void);
	/* Gives each PE everyone's @bytes, in rank order. With none it is a barrier of the living. */
	void (*allgather)(const char *call, const void *mine, void *all, size_t bytes);
};

/* A job is aborted through its job file, however it began: see self_fail(). */
extern const struct boot *boot;

/* Finds the launcher's job file, if there is one, before main(). Returns whether it did. */
bool boot_probe(void);

/* Sets @boot to the first way that applies, and joins. */
void boot_join(const char *call);

/* Makes self.job, where no launcher of ours has. */
void boot_make_file(const char *call, int npes);

#endif
