// SPDX-License-Identifier: MIT
#include "base/futex.h"

#include <errno.h>
#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compiler.h"

void futex_wait(uint32_t *word, uint32_t value, uint64_t deadline, uint32_t who)
{
	struct timespec until = clock_timespec(deadline);
	int saved = errno;

	syscall(SYS_futex, word, FUTEX_WAIT_BITSET, value, &until, NULL, who);
	errno = saved;
}

void futex_wake(uint32_t *word, uint32_t who)
{
	int saved = errno;

	syscall(SYS_futex, word, FUTEX_WAKE_BITSET, INT_MAX, NULL, NULL, who);
	errno = saved;
}

void life_hold(uint32_t *word, struct life_list *list)
{
	*list = (struct life_list){ .head.list.next = &list->entry,
				    .entry.next = &list->head.list };
	list->head.futex_offset = (long)((uintptr_t)word - (uintptr_t)&list->entry);
	syscall(SYS_set_robust_list, &list->head, sizeof(list->head));
	/* With FUTEX_WAITERS the kernel wakes one sleeper at the death. */
	store_release(word, (uint32_t)syscall(SYS_gettid) | FUTEX_WAITERS);
}

void life_drop(uint32_t *word)
{
	store_release(word, 0);
	futex_wake(word, FUTEX_ANYONE);
}

bool life_is_held(uint32_t value)
{
	return value & FUTEX_TID_MASK;
}

bool life_has_died(uint32_t value)
{
	return value & FUTEX_OWNER_DIED;
}
