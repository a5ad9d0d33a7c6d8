// SPDX-License-Identifier: MIT
#include "process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"

static struct words path_of(pid_t pid, const char *name)
{
	struct words path = { "" };

	append(path.text, sizeof(path.text), "/proc/%d/%s", pid, name);
	return path;
}

struct words process_name(pid_t pid)
{
	FILE *file = fopen(path_of(pid, "comm").text, "re");
	struct words name = { "" };
	size_t length;

	if (!file)
		return name;
	/* The name may hold newlines, besides the one that ends it. */
	length = fread(name.text, 1, sizeof(name.text), file);
	name.text[length ? length - 1 : 0] = '\0';
	fclose(file);
	return name;
}

uint64_t process_namespace(pid_t pid)
{
	struct stat link;

	return stat(path_of(pid, "ns/pid").text, &link) ? 0 : link.st_ino;
}

/* The last number on the line of /proc/PID/status that starts with @key, or -1. */
static long status_number(pid_t pid, const char *key)
{
	FILE *file = fopen(path_of(pid, "status").text, "re");
	long number = -1;
	char line[512];

	if (!file)
		return -1;
	while (number < 0 && fgets(line, sizeof(line), file))
		if (!strncmp(line, key, strlen(key)) && strchr(line, '\t'))
			number = strtol(strrchr(line, '\t'), NULL, 10);
	fclose(file);
	return number;
}

pid_t process_inner_pid(pid_t pid)
{
	return (pid_t)status_number(pid, "NSpid:");
}

pid_t process_parent(pid_t pid)
{
	return (pid_t)status_number(pid, "PPid:");
}

bool process_belongs_to(pid_t pid, uid_t user)
{
	return status_number(pid, "Uid:") == (long)user;
}

uint64_t process_cpu_time(pid_t pid)
{
	struct timespec time;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
		return 0;
	return (uint64_t)time.tv_sec * SEC + (uint64_t)time.tv_nsec;
}
