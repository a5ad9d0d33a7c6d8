// SPDX-License-Identifier: MIT
#include "job/error.h"

#include <pthread.h>

#include "base/clock.h"
#include "job/self.h"
#include "status/hang.h"

static pthread_mutex_t handler_lock = PTHREAD_MUTEX_INITIALIZER;
static struct handler {
	shmemx_error_handler_t run;
	void *arg;
} installed;

void error_set_handler(shmemx_error_handler_t handler, void *arg)
{
	pthread_mutex_lock(&handler_lock);
	installed = (struct handler){ handler, arg };
	pthread_mutex_unlock(&handler_lock);
}

static void print_line(const char *line)
{
	say("  %s", line);
}

void error_report(void)
{
	hang_report(self_whole_job(), print_line);
}

static void handle(int code, const char *call, int pe, uint64_t waited, const char *message)
{
	struct shmemx_error error = {
		sizeof(error), code, pe, call, message, (double)waited / SEC
	};
	static THREAD_LOCAL bool handling;
	struct handler handler;

	pthread_mutex_lock(&handler_lock);
	handler = installed;
	pthread_mutex_unlock(&handler_lock);
	if (handler.run && !handling) {
		handling = true;
		if (handler.run(&error, handler.arg) == SHMEMX_CONTINUE) {
			handling = false;
			return;
		}
	}
	self_fail_with(error_report, call, "%s", message);
}

void error_timeout(const char *call, int pe, uint64_t waited, const char *message)
{
	handle(SHMEMX_ERR_TIMEOUT, call, pe, waited, message);
}

void error_death(const char *call, int pe, uint64_t waited)
{
	char message[256] = "";

	if (pe < 0)
		append(message, sizeof(message), "another PE is in shmemx_shrink");
	else
		append(message, sizeof(message), "PE %d has died", pe);
	append(message, sizeof(message),
	       ", and this call cannot return an error; to recover, use a team's collectives or the shmemx_ calls with a deadline, and then shmemx_shrink");
	handle(SHMEMX_ERR_PE_FAILED, call, pe, waited, message);
}
