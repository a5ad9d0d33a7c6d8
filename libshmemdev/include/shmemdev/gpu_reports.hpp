/* SPDX-License-Identifier: MIT */
/*
 * How a kernel waits, and how it tells the host of a mistake or a long wait: it fills in a note in host
 * memory, which a thread of the library polls (gpu/watcher.c). Include <nvshmem.h> or
 * <shmemx_cuda.cuh>, not this file, which needs no CUDA so that CPU threads can test it.
 */
#ifndef SHMEMDEV_GPU_REPORTS_HPP
#define SHMEMDEV_GPU_REPORTS_HPP

#include <stdlib.h>
#include <unistd.h>

#include "lanes.hpp"

/* Picks an expression by where the code runs. The tests' runtime has its own way. */
#if defined(SHMEMDEV_EITHER)
#elif defined(__CUDA_ARCH__)
#define SHMEMDEV_EITHER(in_kernel, on_host) (in_kernel)
#else
#define SHMEMDEV_EITHER(in_kernel, on_host) (on_host)
#endif

namespace shmemdev
{
namespace gpu
{

/* In GPU memory. Each is non-zero while a thread owns that note. */
struct note_claims {
	unsigned int end, wait;
};

/* All zeros while there is no heap */
struct reporter {
	shmemx_gpu_notes *notes;
	note_claims *claims;
};

#ifdef __CUDA_ARCH__

#define SHMEMDEV_OUT_OF_LINE __noinline__
/* Polls before a wait is noted. At about a microsecond each, they take some tens of milliseconds. */
#define SHMEMDEV_PATIENCE 32768

/* Pairs with the system_fence() before a peer's signal, or with the end of the host's copy. */
__device__ inline uint64_t load_acquire(const void *word, size_t size)
{
	unsigned short two;
	unsigned int four;
	uint64_t eight;

	if (size == 2) {
		asm volatile("ld.acquire.sys.b16 %0, [%1];" : "=h"(two) : "l"(word) : "memory");
		return two;
	}
	if (size == 4) {
		asm volatile("ld.acquire.sys.b32 %0, [%1];" : "=r"(four) : "l"(word) : "memory");
		return four;
	}
	asm volatile("ld.acquire.sys.b64 %0, [%1];" : "=l"(eight) : "l"(word) : "memory");
	return eight;
}

/* Only this GPU touches the word, so this works where atomics of system scope do not. */
__device__ inline bool claim(unsigned int *word)
{
	return !atomicCAS(word, 0, 1);
}

__device__ inline void relax()
{
}

/* The host ends the process within this time. A trap before that would race it with another error. */
[[noreturn]] __device__ inline void halt(bool is_heard)
{
	for (int i = 0; is_heard && i < 5000; i++)
		__nanosleep(1000000);
	__trap();
	__builtin_unreachable();
}

#else

#define SHMEMDEV_OUT_OF_LINE
#define SHMEMDEV_PATIENCE 128

inline uint64_t load_acquire(const void *word, size_t size)
{
	return size == 2 ? __atomic_load_n(static_cast<const uint16_t *>(word), __ATOMIC_ACQUIRE) :
	       size == 4 ? __atomic_load_n(static_cast<const uint32_t *>(word), __ATOMIC_ACQUIRE) :
			   __atomic_load_n(static_cast<const uint64_t *>(word), __ATOMIC_ACQUIRE);
}

inline bool claim(unsigned int *word)
{
	return __sync_bool_compare_and_swap(word, 0, 1);
}

inline void relax()
{
	usleep(100);
}

[[noreturn]] inline void halt(bool is_heard)
{
	if (!is_heard) {
		fflush(stdout);
		_exit(1);
	}
	for (;;)
		pause();
}

#endif

SHMEMDEV_IN_KERNEL void copy_text(char *to, size_t size, const char *from)
{
	size_t i = 0;

	for (; i + 1 < size && from[i]; i++)
		to[i] = from[i];
	to[i] = '\0';
}

SHMEMDEV_IN_KERNEL void publish(shmemx_gpu_note *note, uint64_t new_state, const char *call,
				const char *text, uint64_t a, uint64_t b, uint64_t c)
{
	copy_text(note->call, sizeof(note->call), call);
	copy_text(note->text, sizeof(note->text), text);
	note->values[0] = a;
	note->values[1] = b;
	note->values[2] = c;
	system_fence(); /* pairs with the watcher's load of the state */
	set_word(&note->state, new_state);
}

[[noreturn]] SHMEMDEV_OUT_OF_LINE SHMEMDEV_IN_KERNEL void end_job(reporter to, uint64_t how,
								  const char *call,
								  const char *text, uint64_t a,
								  uint64_t b, uint64_t c)
{
	if (!to.notes)
		printf("shmemdev: %s: a kernel calls it before the heap exists; allocate or register first\n",
		       call);
	else if (claim(&to.claims->end))
		publish(&to.notes->end, how, call, text, a, b, c);
	halt(to.notes);
}

/* A heap has one note for waits. Threads that find it taken try again later. */
SHMEMDEV_OUT_OF_LINE SHMEMDEV_IN_KERNEL bool note_wait(reporter to, const char *call,
						       const char *text, uint64_t a, uint64_t b)
{
	shmemx_gpu_note *note = &to.notes->wait;

	if (!claim(&to.claims->wait))
		return false;
	system_fence(); /* pairs with withdraw_wait() */
	publish(note, load_acquire(&note->state, 8) + 1, call, text, a, b, 0);
	return true;
}

SHMEMDEV_OUT_OF_LINE SHMEMDEV_IN_KERNEL void withdraw_wait(reporter to)
{
	uint64_t *count = &to.notes->wait.state;

	set_word(count, load_acquire(count, 8) + 1);
	system_fence(); /* pairs with note_wait() in the note's next owner */
	*static_cast<volatile unsigned int *>(&to.claims->wait) = 0;
}

/* The one way for a kernel to wait. @text says for what, as in struct shmemx_gpu_note. */
template <typename Done>
SHMEMDEV_IN_KERNEL void wait_for(reporter to, const char *call, const char *text, uint64_t a,
				 uint64_t b, Done done)
{
	bool is_noted = false;

	for (unsigned int polls = 1; !done(); polls++) {
		relax();
		if (polls % SHMEMDEV_PATIENCE == 0 && !is_noted)
			is_noted = note_wait(to, call, text, a, b);
	}
	if (is_noted)
		withdraw_wait(to);
}

/* Gives a number of 64 bits that compares, as unsigned, as the integer in @bits does. */
SHMEMDEV_IN_KERNEL uint64_t in_order(uint64_t bits, size_t size, bool is_signed)
{
	return (bits << (64 - 8 * size)) ^ (is_signed ? 1ULL << 63 : 0);
}

SHMEMDEV_IN_KERNEL bool compares(uint64_t seen, size_t size, bool is_signed, int cmp,
				 uint64_t value)
{
	uint64_t a = in_order(seen, size, is_signed), b = in_order(value, size, is_signed);

	return cmp & (a == b ? SHMEM_CMP_EQ : a < b ? SHMEM_CMP_LT : SHMEM_CMP_GT);
}

#define SHMEMDEV_WORDS(relation) \
	(is_signed ? "%p to be " relation " %d" : "%p to be " relation " %u")

/* The program knows @word as @name. Returns the value that has ended the wait. */
SHMEMDEV_IN_KERNEL uint64_t await_word(reporter to, const char *call, const void *word,
				       const void *name, size_t size, bool is_signed, int cmp,
				       uint64_t value)
{
	const char *text = cmp == SHMEM_CMP_EQ ? SHMEMDEV_WORDS("==") :
			   cmp == SHMEM_CMP_NE ? SHMEMDEV_WORDS("!=") :
			   cmp == SHMEM_CMP_LT ? SHMEMDEV_WORDS("<") :
			   cmp == SHMEM_CMP_LE ? SHMEMDEV_WORDS("<=") :
			   cmp == SHMEM_CMP_GT ? SHMEMDEV_WORDS(">") :
						 SHMEMDEV_WORDS(">=");
	uint64_t sign = is_signed ? 1ULL << (8 * size - 1) : 0, seen = 0;

	wait_for(to, call, text, address_of(name), (value ^ sign) - sign, [&] {
		seen = load_acquire(word, size);
		return compares(seen, size, is_signed, cmp, value);
	});
	return seen;
}

#undef SHMEMDEV_WORDS

} // namespace gpu
} // namespace shmemdev

#endif
