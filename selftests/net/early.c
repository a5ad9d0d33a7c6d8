// SPDX-License-Identifier: MIT
/* A library that starts before ours, and whose fork handlers write the program's variables. */
#include <pthread.h>

extern int forks_begun, is_child;

static void before(void)
{
	forks_begun++;
}

static void in_child(void)
{
	is_child = 1;
}

static __attribute__((constructor)) void start(void)
{
	pthread_atfork(before, NULL, in_child);
}
