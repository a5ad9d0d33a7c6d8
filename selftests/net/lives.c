// SPDX-License-Identifier: MIT
/* Ways for a PE's process to start and end. Each prints "PE 1 of 4 passed" as its last act. */
#include <dlfcn.h>
#include <pthread.h>
#include <shmemx.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../lib/cases.h"

int forks_begun, is_child; /* see early.c */

static char *self, passed[64];
static bool ends_in_destructor;
static pthread_t first_thread;

/* To the next PE's statics and heap */
static void trade(void)
{
	static int from_left, rounds;
	int me = shmem_my_pe(), npes = shmem_n_pes(), *word = shmem_calloc(1, sizeof(*word));
	int left = (me + npes - 1) % npes, round = 1000 * ++rounds;

	shmem_int_p(&from_left, round + me, (me + 1) % npes);
	shmem_int_p(word, round - me, (me + 1) % npes);
	shmem_barrier_all();
	CHECK(from_left == round + left && *word == round - left);
	shmem_free(word);
	snprintf(passed, sizeof(passed), "PE %d of %d passed", me, npes);
}

static void pass(void)
{
	puts(passed);
	fflush(stdout);
}

static void finish(void)
{
	trade();
	shmem_finalize();
	pass();
}

static void plain(const char *unused)
{
	(void)unused;
	shmem_init();
	finish();
}

static void in_exit_handler(const char *unused)
{
	(void)unused;
	atexit(finish);
	shmem_init();
}

static __attribute__((destructor)) void destruct(void)
{
	if (ends_in_destructor)
		finish();
}

static void in_destructor(const char *unused)
{
	(void)unused;
	ends_in_destructor = true;
	shmem_init();
}

static void then_exit(const char *unused)
{
	plain(unused);
	_exit(0);
}

static void then_exec(const char *unused)
{
	(void)unused;
	shmem_init();
	trade();
	shmem_finalize();
	CHECK(!execlp("echo", "echo", passed, NULL));
}

static void thrice(const char *unused)
{
	for (int i = 0; i < 2; i++) {
		shmem_init();
		trade();
		shmem_finalize();
	}
	then_exit(unused);
}

static void twice(const char *unused)
{
	shmem_init();
	shmem_finalize();
	plain(unused);
}

static void then_pthread_exit(const char *unused)
{
	twice(unused);
	pthread_exit(NULL);
}

/* Exit handlers run in reverse, so the implicit shmem_finalize comes before pass(). */
static void old_pthread_exit(const char *unused)
{
	(void)unused;
	atexit(pass);
	start_pes(0);
	trade();
	pthread_exit(NULL);
}

/* It blocks all signals and outlasts several looks for the program's threads. */
static void *live_on(void *unused)
{
	sigset_t all;

	CHECK(!pthread_join(first_thread, NULL));
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	shmem_init();
	usleep(150000);
	finish();
	return unused;
}

static void in_second_thread(const char *unused)
{
	pthread_t thread;

	(void)unused;
	first_thread = pthread_self();
	CHECK(!pthread_create(&thread, NULL, live_on, NULL));
	pthread_exit(NULL);
}

static void *finish_later(void *unused)
{
	usleep(150000);
	finish();
	return unused;
}

static void outlived(const char *unused)
{
	pthread_t thread;

	(void)unused;
	shmem_init();
	CHECK(!pthread_create(&thread, NULL, finish_later, NULL));
	pthread_exit(NULL);
}

static void start_finisher(void *unused)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, finish_later, unused));
}

static void outlived_from_callback(const char *unused)
{
	shmemx_stream_t stream;

	(void)unused;
	shmem_init();
	CHECK(!shmemx_stream_create(0, &stream));
	shmemx_callback_on_stream(start_finisher, NULL, stream);
	shmemx_stream_destroy(stream);
	pthread_exit(NULL);
}

static void *join_first(void *unused)
{
	CHECK(!pthread_join(first_thread, NULL));
	puts("joined");
	fflush(stdout);
	finish();
	return unused;
}

static void joined(const char *unused)
{
	pthread_t thread;

	(void)unused;
	shmem_init();
	trade();
	first_thread = pthread_self();
	CHECK(!pthread_create(&thread, NULL, join_first, NULL));
	pthread_exit(NULL);
}

static void take_signal(const char *unused)
{
	sigset_t set;
	int got = 0;

	(void)unused;
	shmem_init();
	sigemptyset(&set);
	sigaddset(&set, SIGUSR2);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	kill(getpid(), SIGUSR2);
	usleep(20000);
	CHECK(!sigwait(&set, &got) && got == SIGUSR2);
	finish();
}

static void expect_success(pid_t child)
{
	int status = -1;

	CHECK(child > 0 && waitpid(child, &status, 0) == child && !status);
}

static atomic_bool forks_are_over;

static void *keep_busy(void *unused)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	while (!forks_are_over) {
		pthread_mutex_lock(&mutex);
		pthread_mutex_unlock(&mutex);
	}
	return unused;
}

static void forks(const char *unused)
{
	pthread_t thread;

	(void)unused;
	shmem_init();
	CHECK(!pthread_create(&thread, NULL, keep_busy, NULL));
	for (int i = 1; i <= 10; i++) {
		pid_t child = fork();

		if (!child)
			_exit(!is_child || forks_begun != i);
		expect_success(child);
		CHECK(!is_child && forks_begun == i);
	}
	forks_are_over = true;
	pthread_join(thread, NULL);
	finish();
}

static void forks_plainly(const char *unused)
{
	pid_t (*fork_plainly)(void) = dlsym(RTLD_DEFAULT, "_Fork"), child;

	(void)unused;
	shmem_init();
	child = fork_plainly();
	if (!child)
		_exit(is_child++ || forks_begun);
	expect_success(child);
	CHECK(!is_child);
	finish();
}

static void alone(const char *unused)
{
	(void)unused;
	shmem_init();
	CHECK(shmem_n_pes() == 1);
	shmem_finalize();
}

static void starts_program(const char *unused)
{
	pid_t child;

	(void)unused;
	shmem_init();
	child = fork();
	if (!child)
		_exit(execl(self, self, "alone", NULL));
	expect_success(child);
	finish();
}

static void exit_globally(const char *unused)
{
	(void)unused;
	shmem_init();
	if (shmem_my_pe() == shmem_n_pes() - 1)
		shmem_global_exit(7);
	shmem_barrier_all();
}

static void leave_early(const char *unused)
{
	(void)unused;
	shmem_init();
	if (shmem_my_pe() != shmem_n_pes() - 1)
		finish();
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "plain", plain },
		{ "exit-handler", in_exit_handler },
		{ "destructor", in_destructor },
		{ "_exit", then_exit },
		{ "exec", then_exec },
		{ "twice", twice },
		{ "thrice", thrice },
		{ "pthread_exit", then_pthread_exit },
		{ "start_pes", old_pthread_exit },
		{ "second-thread", in_second_thread },
		{ "outlived", outlived },
		{ "callback", outlived_from_callback },
		{ "joined", joined },
		{ "sigwait", take_signal },
		{ "fork", forks },
		{ "_Fork", forks_plainly },
		{ "alone", alone },
		{ "child-program", starts_program },
		{ "global-exit", exit_globally },
		{ "early", leave_early },
		{},
	};

	self = argv[0];
	return run_case(cases, argc, argv);
}
