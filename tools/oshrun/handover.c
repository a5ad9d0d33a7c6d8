// SPDX-License-Identifier: MIT
#include "handover.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "hostlist.h"
#include "output.h"
#include "profiler.h"
#include "util.h"

#define LAUNCHER_VARIABLE "SHMEMDEV_LAUNCHER"

/* Of pointers, from the second on: the first is left for the launcher's name. */
static struct buffer words;
/* Of pointers to names */
static struct buffer exports;

static void add_pointer(const char *word)
{
	buffer_append(&words, (const char *)&word, sizeof(word));
}

void handover_add(const char *word)
{
	if (!words.size)
		add_pointer(NULL);
	add_pointer(word);
}

void handover_export(const char *name)
{
	buffer_append(&exports, (const char *)&name, sizeof(name));
}

static void add_option(const char *name, const char *value)
{
	handover_add(name);
	handover_add(value);
}

static void add_number(const char *name, long long number)
{
	char *text = allocate(24, 1);

	snprintf(text, 24, "%lld", number);
	add_option(name, text);
}

/* Open MPI has deprecated its own option for the width, and says so at length. */
static void add_mapping(const char *mapping, int width)
{
	static char text[256];

	if (!mapping && width == 1)
		return;
	append(text, sizeof(text), "%s", mapping ?: "slot");
	if (width > 1 && !strcasestr(text, "PE="))
		append(text, sizeof(text), "%cPE=%d", strchr(text, ':') ? ',' : ':', width);
	add_option("--map-by", text);
}

/* A remote PE does not inherit our environment. */
static void add_variables(void)
{
	static const char *const prefixes[] = { "SHMEM_", "SHMEMDEV_", "SMA_", "UCX_" };

	for (char **entry = environ; *entry; entry++)
		for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
			if (!strncmp(*entry, prefixes[i], strlen(prefixes[i])))
				add_option("-x", *entry);
	for (size_t i = 0; i < exports.size / sizeof(char *); i++)
		add_option("-x", ((const char **)exports.data)[i]);
}

/* Each program has variables of its own there. */
static void add_program(const struct options *options, const struct program *program)
{
	if (program != options->programs)
		handover_add(":");
	if (program->npes)
		add_number("-n", program->npes);
	add_variables();
	for (char **argument = program->argv; *argument; argument++)
		handover_add(*argument);
}

static _Noreturn void become_launcher(void)
{
	/* Debian's plain mpirun may be MPICH's, which has no PMIx. */
	static const char *const launchers[] = { "mpirun.openmpi", "prterun", "mpirun" };
	const char **command = (const char **)words.data;
	const char *chosen = getenv(LAUNCHER_VARIABLE);
	size_t count = chosen && *chosen ? 1 : ARRAY_SIZE(launchers);

	for (size_t i = 0; i < count; i++) {
		command[0] = count == 1 ? chosen : launchers[i];
		execvp(command[0], (char **)command);
	}
	die(STATUS_NOT_FOUND,
	    "other hosts need a launcher, and %s does not run: %s; install openmpi-bin, or set " LAUNCHER_VARIABLE,
	    command[0], strerror(errno));
}

/* Returns its status. Ctrl-C reaches it by itself, and it follows if we are killed. */
static int outlive_launcher(void)
{
	pid_t launcher = fork();
	int wstatus;

	if (launcher < 0)
		die(STATUS_FAILED, "cannot start a process: %s", strerror(errno));
	if (!launcher) {
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		become_launcher();
	}
	signal(SIGINT, SIG_IGN);
	if (waitpid(launcher, &wstatus, 0) < 0)
		return STATUS_FAILED;
	return WIFSIGNALED(wstatus) ? STATUS_SIGNAL + WTERMSIG(wstatus) : WEXITSTATUS(wstatus);
}

void handover_run(const struct options *options)
{
	const char *hosts = hostlist_words(options->npes, options->per_host), *folder;
	int status;

	if (options->local_only)
		die(STATUS_USAGE,
		    "%s works on one host only; leave it out, or --host and --hostfile",
		    options->local_only);
	profiler_prepare(options);
	folder = profiler_make_folder();
	if (folder) {
		setenv("SHMEMDEV_PROFILE", "1", 1);
		setenv(PROFILE_FOLDER_VARIABLE, folder, 1);
	}
	if (hosts)
		add_option("--host", hosts);
	add_mapping(options->mapping, options->binding.width);
	if (options->timeout_ms)
		add_number("--timeout", (options->timeout_ms + 999) / 1000);
	for (int i = 0; i < options->nprograms; i++)
		add_program(options, &options->programs[i]);
	handover_add(NULL);
	if (!folder)
		become_launcher();

	status = outlive_launcher();
	if (!profiler_finish_folder(folder) && !status)
		status = STATUS_FAILED;
	exit(status);
}
