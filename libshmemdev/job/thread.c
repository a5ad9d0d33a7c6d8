// SPDX-License-Identifier: MIT
#include "job/thread.h"

#include <signal.h>
#include <string.h>

#include "job/self.h"

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *arg)
{
	sigset_t all, before;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = pthread_create(thread, NULL, run, arg);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!err)
		pthread_setname_np(*thread, name);
	return err;
}

void thread_require(const char *call, pthread_t *thread, const char *name, void *(*run)(void *))
{
	int err = thread_start(thread, name, run, NULL);

	if (err)
		self_fail(call, THREAD_REFUSED, strerror(err));
}
