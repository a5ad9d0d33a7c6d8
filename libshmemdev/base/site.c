// SPDX-License-Identifier: MIT
#include "base/site.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_FRAMES 24

/* The bounds of the file that holds this code, which libshmemdev.a can be a part of */
static struct {
	uintptr_t start, end;
} library;

static bool is_ours(uintptr_t address)
{
	return address >= library.start && address < library.end;
}

static int try_file(struct dl_phdr_info *file, size_t size, void *unused)
{
	(void)size;
	(void)unused;
	library.start = UINTPTR_MAX;
	for (const ElfW(Phdr) *at = file->dlpi_phdr; at < file->dlpi_phdr + file->dlpi_phnum;
	     at++) {
		if (at->p_type != PT_LOAD)
			continue;
		library.start = min_u64(library.start, file->dlpi_addr + at->p_vaddr);
		library.end = file->dlpi_addr + at->p_vaddr + at->p_memsz;
	}
	return is_ours((uintptr_t)try_file);
}

static void find_library(void)
{
	dl_iterate_phdr(try_file, NULL);
}

void *site_caller(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	void *frames[MOST_FRAMES];
	int count;

	pthread_once(&once, find_library);
	count = is_ours(getauxval(AT_PHDR)) ? 0 : backtrace(frames, MOST_FRAMES);
	/* A sanitizer's own backtrace() may come first. The call ends before its return address. */
	for (int i = 1; i < count; i++)
		if (is_ours((uintptr_t)frames[i - 1]) && !is_ours((uintptr_t)frames[i]))
			return (char *)frames[i] - 1;
	return NULL;
}

void site_executable(char path[SITE_PATH_BYTES])
{
	ssize_t length = readlink("/proc/thread-self/exe", path, SITE_PATH_BYTES - 1);

	path[length > 0 ? length : 0] = '\0';
}

bool site_of(const void *address, struct site *site)
{
	struct link_map *file;
	Dl_info info;

	/* The C library calls us from exit() and at the start of our own threads. */
	if (!address || !dladdr1(address, &info, (void **)&file, RTLD_DL_LINKMAP) ||
	    strstr(file->l_name, "/libc.so"))
		return false;
	site->offset = (uintptr_t)address - file->l_addr;
	site->in_executable = !*file->l_name;
	if (site->in_executable)
		site_executable(site->path);
	else
		snprintf(site->path, sizeof(site->path), "%s", file->l_name);
	return true;
}

/* Returns its output, which has two lines for each offset, or NULL. */
static FILE *start_addr2line(const char *path, const uint64_t *offsets, int count, pid_t *pid)
{
	char *argv[4 + SITE_BATCH] = { "addr2line", "-Cfse", (char *)path };
	posix_spawn_file_actions_t actions;
	char numbers[SITE_BATCH][20];
	int ends[2], err;

	for (int i = 0; i < count; i++) {
		snprintf(numbers[i], sizeof(numbers[i]), "%#" PRIx64, offsets[i]);
		argv[3 + i] = numbers[i];
	}
	/* It would read its options from a file whose name follows an @. */
	if (*path == '@' || !count || pipe2(ends, O_CLOEXEC))
		return NULL;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	err = posix_spawnp(pid, argv[0], &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (!err)
		return fdopen(ends[0], "r");
	close(ends[0]);
	return NULL;
}

/* Reads one line and keeps its start; false if it says "unknown". */
static bool read_answer(FILE *answers, char *text, size_t size)
{
	size_t used = 0;
	int c;

	while (answers && (c = getc(answers)) != EOF && c != '\n')
		if (used + 1 < size)
			text[used++] = (char)c;
	text[used] = '\0';
	return used && !strstr(text, "??") && !strstr(text, ":?");
}

void site_words_in(const char *path, const uint64_t *offsets, int count, struct site_words *words)
{
	pid_t pid;
	FILE *answers = start_addr2line(path, offsets, count, &pid);

	for (int i = 0; i < count; i++) {
		char function[120], place[120], *suffix;
		bool named = read_answer(answers, function, sizeof(function));

		if (!read_answer(answers, place, sizeof(place)))
			snprintf(place, sizeof(place), "%.90s+%#" PRIx64, basename(path),
				 offsets[i]);
		suffix = strstr(place, " (discriminator");
		if (suffix)
			*suffix = '\0';
		if (named)
			snprintf(words[i].text, sizeof(words[i].text), "%s (%s)", function, place);
		else
			snprintf(words[i].text, sizeof(words[i].text), "%s", place);
	}
	if (answers) {
		fclose(answers);
		waitpid(pid, NULL, 0);
	}
}

struct site_words site_words(const void *address)
{
	struct site_words words = { "an unknown place" };
	struct site site;

	if (site_of(address, &site))
		site_words_in(site.path, &site.offset, 1, &words);
	return words;
}
