/* SPDX-License-Identifier: MIT */
/* A job of two PEs and an engine, all in this process, for the self-test. */
#ifndef SHMEMTOOL_RIG_H
#define SHMEMTOOL_RIG_H

#include "base/compiler.h"
#include "shmemdev.h"

#define RIG_HEAP ((size_t)SHMEMDEV_CHUNK_SIZE)

struct rig {
	int fd[2];
	char *window[2]; /* both heaps, as each PE has mapped them */
	struct shmemdev_engine_create engine; /* PE 0's */
	char *rings;
};

/* Ends the program if the device cannot be used. */
void rig_open(struct rig *rig, int device);
void rig_close(struct rig *rig);

/* These return 0 or an errno. The first pins or unpins PE 0's heap. */
int rig_pin(const struct rig *rig, bool pinned);
int rig_execute(const struct rig *rig, enum shmemdev_priority priority, struct shmemdev_desc desc);

#endif
