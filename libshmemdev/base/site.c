// SPDX-License-Identifier: MIT
#include "base/site.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define MOST_FRAMES 64
/* Of a stack that is too deep, so many of the innermost frames are kept. */
#define INNER_FRAMES (SITE_DEPTH / 2)

struct bounds {
	uintptr_t start, end;
	uintptr_t base; /* what the loader has added to the file's addresses */
};

/* @library holds this code, and can be a file that libshmemdev.a is a part of. */
static struct bounds library, executable, libc, libpthread;

static bool holds(const struct bounds *file, const void *address)
{
	return (uintptr_t)address >= file->start && (uintptr_t)address < file->end;
}

static int note_file(struct dl_phdr_info *file, size_t size, void *unused)
{
	struct bounds bounds = { UINTPTR_MAX, 0, file->dlpi_addr };

	(void)size;
	(void)unused;
	for (const ElfW(Phdr) *at = file->dlpi_phdr; at < file->dlpi_phdr + file->dlpi_phnum;
	     at++) {
		if (at->p_type != PT_LOAD)
			continue;
		bounds.start = min_u64(bounds.start, file->dlpi_addr + at->p_vaddr);
		bounds.end = file->dlpi_addr + at->p_vaddr + at->p_memsz;
	}
	if (holds(&bounds, &library))
		library = bounds;
	if ((uintptr_t)file->dlpi_phdr == getauxval(AT_PHDR))
		executable = bounds;
	if (strstr(file->dlpi_name, "/libc.so"))
		libc = bounds;
	if (strstr(file->dlpi_name, "/libpthread.so"))
		libpthread = bounds;
	return 0;
}

static void find_files(void)
{
	dl_iterate_phdr(note_file, NULL);
}

/* The C library calls main() and each thread's function, and calls us from exit(). */
static bool is_programs(const void *address)
{
	return !holds(&library, address) && !holds(&libc, address) && !holds(&libpthread, address);
}

static struct site_stack shorten(void *const *frames, int count)
{
	struct site_stack stack = { 0 };
	int own = 0, skipped;

	while (own < count && !holds(&executable, frames[own]))
		own++;
	/* The outer half then has the other library's entry, the call of it, and one caller more. */
	skipped = own < count && own - 1 > INNER_FRAMES ? own - 1 - INNER_FRAMES : 0;
	stack.gap = skipped ? INNER_FRAMES : 0;
	for (int at = 0; at < count && stack.depth < SITE_DEPTH; at++) {
		/* A call ends just before its return address. */
		if (at < INNER_FRAMES || at >= INNER_FRAMES + skipped)
			stack.frames[stack.depth++] = (char *)frames[at] - 1;
	}
	return stack;
}

struct site_stack site_caller(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	void *frames[MOST_FRAMES];
	int count, first = 0, end;

	pthread_once(&once, find_files);
	count = holds(&executable, &library) ? 0 : backtrace(frames, MOST_FRAMES);
	/* A sanitizer's own backtrace() may come first. */
	while (first < count && !holds(&library, frames[first]))
		first++;
	while (first < count && holds(&library, frames[first]))
		first++;
	for (end = first; end < count && is_programs(frames[end]);)
		end++;
	return shorten(frames + first, end - first);
}

void site_executable(char path[SITE_PATH_BYTES])
{
	ssize_t length = readlink("/proc/thread-self/exe", path, SITE_PATH_BYTES - 1);

	path[length > 0 ? length : 0] = '\0';
}

static bool locate(const void *address, struct site_frame *frame)
{
	struct link_map *file;
	Dl_info info;

	if (!dladdr1(address, &info, (void **)&file, RTLD_DL_LINKMAP))
		return false;
	frame->offset = (uintptr_t)address - file->l_addr;
	frame->in_executable = !*file->l_name;
	if (frame->in_executable)
		site_executable(frame->path);
	else
		snprintf(frame->path, sizeof(frame->path), "%s", file->l_name);
	return true;
}

void site_of(const struct site_stack *stack, struct site *site)
{
	*site = (struct site){ .gap = stack->gap };
	while (site->depth < stack->depth &&
	       locate(stack->frames[site->depth], &site->frames[site->depth]))
		site->depth++;
}

void site_offsets(uint32_t offsets[SITE_DEPTH])
{
	struct site_stack stack = site_caller();

	memset(offsets, 0, SITE_DEPTH * sizeof(*offsets));
	for (uint32_t i = 0; i < stack.depth; i++)
		if (holds(&executable, stack.frames[i]))
			*offsets++ = (uint32_t)((uintptr_t)stack.frames[i] - executable.base);
}
