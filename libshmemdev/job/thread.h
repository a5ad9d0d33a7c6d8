/* SPDX-License-Identifier: MIT */
/* The library's own threads, which take none of the program's signals. */
#ifndef SHMEMDEV_THREAD_H
#define SHMEMDEV_THREAD_H

#include <pthread.h>

#define THREAD_REFUSED "cannot start a thread: %s; check ulimit -u"

/* Returns an errno. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *arg);

/* The same for one that the job cannot do without. */
void thread_require(const char *call, pthread_t *thread, const char *name, void *(*run)(void *));

#endif
