/* SPDX-License-Identifier: MIT */
/* The library's life in a process: loading, starting, finishing and forking. */
#ifndef SHMEMDEV_LIFE_H
#define SHMEMDEV_LIFE_H

/* Calls nest: each needs its own library_finalize(). */
void library_init(const char *call, int thread_level);
void library_finalize(const char *call);

/* For start_pes: initialises once, and finalizes when the program exits with status 0. */
void library_init_until_exit(const char *call);

/* Before a start that no launcher has announced, and before it makes threads */
void library_expect_cluster(void);

int library_thread_level(void);

#endif
