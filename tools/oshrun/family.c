// SPDX-License-Identifier: MIT
/*
 * The calling process's descendants. They are found by ancestry, as the job shares its process
 * group with the user's pipeline, and in all of /proc, as its "children" files are optional.
 */
#include "family.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util.h"

struct process {
	pid_t pid;
	pid_t parent;
};

void family_adopt(void)
{
	prctl(PR_SET_CHILD_SUBREAPER, 1);
}

bool family_exists(void)
{
	siginfo_t info;

	return !waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT);
}

/* A /proc from another PID namespace would name other people's processes. */
static bool proc_is_ours(void)
{
	char text[16] = "";

	return readlink("/proc/self", text, sizeof(text) - 1) > 0 &&
	       strtol(text, NULL, 10) == getpid();
}

/* Returns 0 for a process that has gone. */
static pid_t parent_of(pid_t pid)
{
	char text[256];
	const char *name_end;
	ssize_t size;
	int fd;

	snprintf(text, sizeof(text), "/proc/%d/stat", pid);
	fd = open(text, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	size = read(fd, text, sizeof(text) - 1);
	close(fd);
	text[size > 0 ? size : 0] = '\0';
	/* "PID (NAME) S PARENT ...", where NAME may hold any character. */
	name_end = strrchr(text, ')');
	if (!name_end || strlen(name_end) < strlen(") S 1"))
		return 0;
	return (pid_t)strtol(name_end + strlen(") S "), NULL, 10);
}

static bool list_processes(struct buffer *list)
{
	DIR *proc = proc_is_ours() ? opendir("/proc") : NULL;
	const struct dirent *entry;

	if (!proc)
		return false;
	while ((entry = readdir(proc))) {
		struct process process = { .pid = (pid_t)strtol(entry->d_name, NULL, 10) };

		if (process.pid <= 0)
			continue;
		process.parent = parent_of(process.pid);
		buffer_append(list, (const char *)&process, sizeof(process));
	}
	closedir(proc);
	return true;
}

/* Moves the children of @parent to the front, after the @found that are there already. */
static size_t gather(struct process *all, size_t count, size_t found, pid_t parent)
{
	for (size_t i = found; i < count; i++) {
		struct process process = all[i];

		if (process.parent == parent) {
			all[i] = all[found];
			all[found++] = process;
		}
	}
	return found;
}

bool family_signal(int signo)
{
	struct buffer list = { 0 };
	struct process *all;
	size_t count, found;

	if (!list_processes(&list))
		return false;
	all = (struct process *)list.data;
	count = list.size / sizeof(*all);
	found = gather(all, count, 0, getpid());
	for (size_t i = 0; i < found; i++) {
		kill(all[i].pid, signo);
		found = gather(all, count, found, all[i].pid);
	}
	free(list.data);
	return true;
}
