/* SPDX-License-Identifier: MIT */
/* The debugging kernel's fault injection, for the calling process's first thread. */
#ifndef SELFTESTS_HARDEN_FAIL_NTH_H
#define SELFTESTS_HARDEN_FAIL_NTH_H

#include <glob.h>

#include "../kmod/machine.h"

#define DEBUGFS "/sys/kernel/debug/"

/*
 * The DMA API's checker keeps its mappings in a radix tree, and turns itself off for good when it
 * cannot have a node. Xarrays use the same cache, so only calls that map for DMA spare it.
 */
static inline void spare_radix_trees(bool spare)
{
	glob_t caches;

	write_number(DEBUGFS "failslab/cache-filter", spare);
	if (!spare)
		return;
	require(!glob("/sys/kernel/slab/*/failslab", 0, NULL, &caches));
	for (size_t i = 0; i < caches.gl_pathc; i++)
		write_number(caches.gl_pathv[i], !strstr(caches.gl_pathv[i], "/radix_tree_node/"));
	globfree(&caches);
}

/* Lets every slab allocation, page allocation and user copy count. Returns the control. */
static inline int open_fail_nth(void)
{
	int control = open("/proc/self/fail-nth", O_RDWR);

	require(control >= 0);
	write_number(DEBUGFS "failslab/ignore-gfp-wait", 0);
	write_number(DEBUGFS "failslab/verbose", 0);
	write_number(DEBUGFS "fail_page_alloc/ignore-gfp-wait", 0);
	write_number(DEBUGFS "fail_page_alloc/ignore-gfp-highmem", 0);
	write_number(DEBUGFS "fail_page_alloc/min-order", 0);
	write_number(DEBUGFS "fail_page_alloc/verbose", 0);
	write_number(DEBUGFS "fail_usercopy/verbose", 0);
	return control;
}

static inline void fail_nth(int control, int nth)
{
	char text[16];
	int length = snprintf(text, sizeof(text), "%d", nth);

	require(pwrite(control, text, length, 0) == length);
}

/* Returns whether the failure has happened. If not, it may hit these very calls. */
static inline bool stop_failing(int control)
{
	char left[16];
	bool happened = pread(control, left, sizeof(left), 0) > 0 && left[0] == '0';

	require(pwrite(control, "0", 1, 0) == 1 || pwrite(control, "0", 1, 0) == 1);
	return happened;
}

#endif
