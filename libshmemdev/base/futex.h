/* SPDX-License-Identifier: MIT */
/* Futexes shared between processes. None of these changes errno. */
#ifndef SHMEMDEV_FUTEX_H
#define SHMEMDEV_FUTEX_H

#include <linux/futex.h>
#include <stdbool.h>
#include <stdint.h>

#define FUTEX_ANYONE UINT32_MAX

/* Sleeps while *@word is @value, until @deadline or a wake whose @who shares a bit with this. */
void futex_wait(uint32_t *word, uint32_t value, uint64_t deadline, uint32_t who);
void futex_wake(uint32_t *word, uint32_t who);

/*
 * A life word names a thread until that thread drops it or dies. Holding one replaces the C
 * library's robust list, so the thread must use no robust mutex, and holds one word at most.
 * The kernel reads @list when the thread ends.
 */
struct life_list {
	struct robust_list_head head;
	struct robust_list entry;
};

void life_hold(uint32_t *word, struct life_list *list);
void life_drop(uint32_t *word);
bool life_is_held(uint32_t value);
bool life_has_died(uint32_t value);

#endif
