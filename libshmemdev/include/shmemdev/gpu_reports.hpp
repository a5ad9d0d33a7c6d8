/* SPDX-License-Identifier: MIT */
/*
 * How a kernel tells the host of a mistake or a long wait: it fills in a note in host memory, which
 * a thread of the library polls (gpu/watcher.c). This also has all that differs between a GPU and
 * the CPU threads that stand in for one in the tests. Include <nvshmem.h>, not this file.
 */
#ifndef SHMEMDEV_GPU_REPORTS_HPP
#define SHMEMDEV_GPU_REPORTS_HPP

#include <stdlib.h>
#include <unistd.h>

#include "cuda_lanes.hpp"
#include "gpu_state.hpp"

/* Each file has its own, and gpu_streams.hpp keeps all up to date. */
static __constant__ shmemdev::gpu::state shmemdev_gpu_state;

namespace shmemdev
{
namespace gpu
{

#ifdef __CUDA_ARCH__

#if __CUDA_ARCH__ < 700
#error "<nvshmem.h> needs compute capability 7.0 or later"
#endif

#define SHMEMDEV_RARE __noinline__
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

template <typename T> __device__ inline T update(atomic_op op, T *word, T operand, T cond)
{
	return op == AMO_SWAP	      ? atomicExch_system(word, operand) :
	       op == AMO_COMPARE_SWAP ? atomicCAS_system(word, cond, operand) :
	       op == AMO_ADD	      ? atomicAdd_system(word, operand) :
	       op == AMO_AND	      ? atomicAnd_system(word, operand) :
	       op == AMO_OR	      ? atomicOr_system(word, operand) :
					atomicXor_system(word, operand);
}

/* Only this GPU touches the word, so this works where atomics of system scope do not. */
__device__ inline bool claim(unsigned int *word)
{
	return !atomicCAS(word, 0, 1);
}

__device__ inline void relax()
{
}

__device__ inline size_t arbitrary()
{
	return clock64() >> 4;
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

#define SHMEMDEV_RARE
#define SHMEMDEV_PATIENCE 128

inline uint64_t load_acquire(const void *word, size_t size)
{
	return size == 2 ? __atomic_load_n(static_cast<const uint16_t *>(word), __ATOMIC_ACQUIRE) :
	       size == 4 ? __atomic_load_n(static_cast<const uint32_t *>(word), __ATOMIC_ACQUIRE) :
			   __atomic_load_n(static_cast<const uint64_t *>(word), __ATOMIC_ACQUIRE);
}

template <typename T> inline T update(atomic_op op, T *word, T operand, T cond)
{
	return op == AMO_SWAP	      ? __atomic_exchange_n(word, operand, __ATOMIC_RELAXED) :
	       op == AMO_COMPARE_SWAP ? __sync_val_compare_and_swap(word, cond, operand) :
	       op == AMO_ADD	      ? __sync_fetch_and_add(word, operand) :
	       op == AMO_AND	      ? __sync_fetch_and_and(word, operand) :
	       op == AMO_OR	      ? __sync_fetch_and_or(word, operand) :
					__sync_fetch_and_xor(word, operand);
}

inline bool claim(unsigned int *word)
{
	return __sync_bool_compare_and_swap(word, 0, 1);
}

inline void relax()
{
	usleep(100);
}

inline size_t arbitrary()
{
	return random();
}

[[noreturn]] inline void halt(bool is_heard)
{
	while (is_heard)
		pause();
	fflush(stdout);
	_exit(1);
}

#endif

__device__ inline void copy_text(char *to, size_t size, const char *from)
{
	size_t i = 0;

	for (; i + 1 < size && from[i]; i++)
		to[i] = from[i];
	to[i] = '\0';
}

__device__ inline void publish(shmemx_gpu_note *note, uint64_t new_state, const char *call,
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

[[noreturn]] __device__ SHMEMDEV_RARE inline void
end_job(uint64_t how, const char *call, const char *text, uint64_t a, uint64_t b, uint64_t c)
{
	const state &s = shmemdev_gpu_state;

	if (!s.npes)
		printf("shmemdev: %s: a kernel calls it before the heap exists; allocate first\n",
		       call);
	else if (claim(&s.control->end_claim))
		publish(&s.notes->end, how, call, text, a, b, c);
	halt(s.npes);
}

[[noreturn]] __device__ inline void fail_in_kernel(const char *call, const char *text, uint64_t a,
						   uint64_t b, uint64_t c)
{
	end_job(SHMEMX_GPU_FAULT, call, text, a, b, c);
}

__device__ inline const state &kernel_state(const char *call)
{
	if (!shmemdev_gpu_state.npes)
		fail_in_kernel(call, "", 0, 0, 0);
	return shmemdev_gpu_state;
}

/* A PE has one note for waits. Threads that find it taken try again later. */
__device__ SHMEMDEV_RARE inline bool note_wait(const char *call, const char *text, uint64_t a,
					       uint64_t b)
{
	shmemx_gpu_note *note = &shmemdev_gpu_state.notes->wait;

	if (!claim(&shmemdev_gpu_state.control->wait_claim))
		return false;
	system_fence(); /* pairs with withdraw_wait() */
	publish(note, load_acquire(&note->state, 8) + 1, call, text, a, b, 0);
	return true;
}

__device__ SHMEMDEV_RARE inline void withdraw_wait()
{
	uint64_t *count = &shmemdev_gpu_state.notes->wait.state;

	set_word(count, load_acquire(count, 8) + 1);
	system_fence(); /* pairs with note_wait() in the note's next owner */
	*static_cast<volatile unsigned int *>(&shmemdev_gpu_state.control->wait_claim) = 0;
}

/* The one way for a kernel to wait. @text says for what, as in struct shmemx_gpu_note. */
template <typename Done>
__device__ inline void wait_for(const char *call, const char *text, uint64_t a, uint64_t b,
				Done done)
{
	bool is_noted = false;

	for (unsigned int polls = 1; !done(); polls++) {
		relax();
		if (polls % SHMEMDEV_PATIENCE == 0 && !is_noted)
			is_noted = note_wait(call, text, a, b);
	}
	if (is_noted)
		withdraw_wait();
}

} // namespace gpu
} // namespace shmemdev

#endif
