/* SPDX-License-Identifier: MIT */
/* Makes the executable's globals and statics symmetric, by moving them into the job file. */
#ifndef SHMEMDEV_STATICS_H
#define SHMEMDEV_STATICS_H

#include "status/jobfile.h"

enum statics_state {
	STATICS_ALONE, /* there was no other PE to share them with */
	STATICS_SHARED,
	STATICS_DLOPENED,
	STATICS_STATIC_LIBC,
	STATICS_FORKED,
	STATICS_NO_ROOM,
};

/* What a PE tells the others about its statics. */
struct statics_offer {
	enum statics_state state;
	uint64_t fingerprint;
	uint64_t inode, offset, span; /* of their file, and in it */
	int pid, fd; /* where to open that, if it is not the job file */
};

/* No other thread may be writing statics: its writes would be lost. */
void statics_share(struct jobfile *file);
/* The same with a file of their own, where the job file is yet to be made. */
void statics_share_early(void);

struct statics_offer statics_offer(void);

/* Maps the statics of all PEs that run our executable. Takes over @offers. */
void statics_attach(const char *call, struct statics_offer *offers);
void statics_detach(void);

/*
 * Where PE @pe's copy of image.start is; NULL, with the reason in @why, if it is out of reach. For
 * a PE of another host, ours stands in.
 */
char *statics_of(int pe, const char **why);
bool statics_same_program(int pe);

/* Handlers for pthread_atfork(): a child gets a private copy, as it would without us. */
void statics_before_fork(void);
void statics_in_parent(void);
void statics_in_child(void);

#endif
