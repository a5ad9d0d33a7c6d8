/* SPDX-License-Identifier: MIT */
/*
 * NVSHMEM's documented interface, on shmemdev, for C++. Link with -lshmemdev.
 * EXPERIMENTAL: this has not been run on a GPU. docs/gpu.md lists what is offered.
 */
#ifndef SHMEMDEV_NVSHMEM_H
#define SHMEMDEV_NVSHMEM_H

#ifndef __cplusplus
#error "shmemdev's <nvshmem.h> is for C++; C has shmemx_space_create_gpu() in <shmemx.h>"
#endif

/* Programs count on getting these from here. */
#include <assert.h>
#include <cuda.h>
#include <errno.h>
#include <limits.h>

#include "../shmemdev/gpu_streams.hpp"
#include "../shmemdev/nvshmem_tables.h"

/**
 * DOC: Common arguments
 *
 * This page is about shmemdev's NVSHMEM interface, and not NVIDIA's library. The interface is
 * experimental. In a prototype, `__device__` marks a routine for kernels, and `__host__ __device__`
 * one that both the host and kernels can call. Only the host calls the others.
 *
 * @pe: The other PE, by its number in the job. Kernels and streams reach only the PEs of their own
 *      machine.
 * @team: The team. All its members make the call.
 * @sig_addr: The signal, a word in the heap, on PE @pe.
 * @signal: The operand for that word.
 * @sig_op: NVSHMEM_SIGNAL_SET stores @signal, and NVSHMEM_SIGNAL_ADD adds it.
 * @stream: The CUDA stream that does the work when it gets there.
 */

/**
 * DOC: nvshmem(3) - NVSHMEM programs on shmemdev (experimental)
 *
 * Such a program is C++, includes <nvshmem.h>, and links with -lshmemdev. Its symmetric heap, which
 * nvshmem_malloc() allocates from, is in GPU memory. docs/gpu.md says how to build it, what is not
 * offered, what the limits are, and what has been tested. shmemdev(7) lists the pages.
 *
 * Many routines have several forms, which share a page:
 *
 * - The host, or one thread of a kernel, calls the plain `nvshmem_` name.
 * - All threads of a warp or a block call the `nvshmemx_` name that ends in `_warp` or `_block`.
 *   They pass the same arguments, and share the work.
 * - The host calls the `nvshmemx_` name that ends in `_on_stream`. That checks the arguments and
 *   puts the work on a CUDA stream, without waiting for it unless the page says so.
 *
 * Of the `nvshmemx_` names with a type in them, only those for int, float and double open a page.
 * For another type, ask for the plain name: nvshmem_long_put() also describes
 * nvshmemx_long_put_block.
 *
 * Types are named as in shmemdev(7), but `half` is CUDA's __half, and `bfloat16` its __nv_bfloat16.
 *
 * Errors: A mistake ends the job with one line and status 1, in a kernel as on the host. It is a
 * mistake to use a routine on the heap, or to call from a kernel, before the heap exists; any
 * allocation makes it.
 *
 * See: nvshmem_init(), nvshmem_put(), nvshmemx_collective_launch(), docs/gpu.md
 */

#define NVSHMEM_MAJOR_VERSION 1
#define NVSHMEM_MINOR_VERSION 3
#define NVSHMEM_MAX_NAME_LEN SHMEM_MAX_NAME_LEN
#define NVSHMEM_VENDOR_STRING SHMEM_VENDOR_STRING
#define NVSHMEM_TEAM_NUM_CONTEXTS 1L

enum {
	NVSHMEM_CMP_EQ = SHMEM_CMP_EQ,
	NVSHMEM_CMP_NE = SHMEM_CMP_NE,
	NVSHMEM_CMP_GT = SHMEM_CMP_GT,
	NVSHMEM_CMP_GE = SHMEM_CMP_GE,
	NVSHMEM_CMP_LT = SHMEM_CMP_LT,
	NVSHMEM_CMP_LE = SHMEM_CMP_LE,
	NVSHMEM_SIGNAL_SET = SHMEM_SIGNAL_SET,
	NVSHMEM_SIGNAL_ADD = SHMEM_SIGNAL_ADD,
	NVSHMEM_THREAD_SINGLE = SHMEM_THREAD_SINGLE,
	NVSHMEM_THREAD_FUNNELED = SHMEM_THREAD_FUNNELED,
	NVSHMEM_THREAD_SERIALIZED = SHMEM_THREAD_SERIALIZED,
	NVSHMEM_THREAD_MULTIPLE = SHMEM_THREAD_MULTIPLE,
	NVSHMEM_TEAM_INVALID = -1,
	NVSHMEM_TEAM_WORLD = shmemdev::gpu::TEAM_WORLD,
	NVSHMEM_TEAM_SHARED = shmemdev::gpu::TEAM_SHARED
};

typedef int32_t nvshmem_team_t;

/**
 * typedef nvshmem_team_config_t - The settings of a team.
 * @num_contexts: It is kept for nvshmem_team_get_config(), and has no other effect.
 */
typedef struct {
	int num_contexts;
} nvshmem_team_config_t;

namespace shmemdev
{
namespace gpu
{

/* The routines that are called alike by one thread of a kernel and by the host */
namespace either
{

SHMEMDEV_ANYWHERE void move(const char *call, const transfer &t)
{
	SHMEMDEV_EITHER(gpu::move(thread_lanes(), call, t), move_on_host(call, t));
}

SHMEMDEV_ANYWHERE void signal(const char *call, const signal_update &update, int pe)
{
	SHMEMDEV_EITHER(send_signal(call, update, pe), signal_on_host(call, update, pe));
}

SHMEMDEV_ANYWHERE void move_and_signal(const char *call, const transfer &t,
				       const signal_update &update)
{
	move(call, t);
	signal(call, update, t.pe);
}

SHMEMDEV_ANYWHERE int run_collective(const char *call, const collective &c)
{
	return SHMEMDEV_EITHER(gpu::run_collective(thread_lanes(), call, c),
			       c.what == COLL_SYNC ? barrier_on_host(call, c.team) :
						     submit_collective(call, c, nullptr));
}

template <typename Type>
SHMEMDEV_ANYWHERE void store(const char *call, Type *dest, Type value, int pe)
{
	SHMEMDEV_EITHER(
		store_scalar(locate_words(call, dest, 1, sizeof(Type), pe), sizeof(Type),
			     bits_of(value)),
		move_on_host(call, transfer{ dest, &value, 1, sizeof(Type), 1, 1, pe, false }));
}

template <typename Type> SHMEMDEV_ANYWHERE Type load(const char *call, const Type *source, int pe)
{
	uint64_t bits = 0;

	SHMEMDEV_EITHER(
		(void)(bits = load_scalar(locate_words(call, source, 1, sizeof(Type), pe),
					  sizeof(Type))),
		move_on_host(call, transfer{ &bits, source, 1, sizeof(Type), 1, 1, pe, true }));
	return from_bits<Type>(bits);
}

template <typename Type>
SHMEMDEV_ANYWHERE Type atomic(const char *call, atomic_op op, const Type *word, Type operand,
			      Type cond, int pe)
{
	return from_bits<Type>(SHMEMDEV_EITHER(
		atomic_in_kernel(call, op, word, sizeof(Type), bits_of(operand), bits_of(cond), pe),
		atomic_on_host(call, op, word, sizeof(Type), bits_of(operand), bits_of(cond), pe)));
}

} // namespace either

inline int contexts_in(const nvshmem_team_config_t *config, long mask)
{
	return config && (mask & NVSHMEM_TEAM_NUM_CONTEXTS) ? config->num_contexts : 0;
}

} // namespace gpu
} // namespace shmemdev

/* clang-format off */
#define SHMEMDEV_NV shmemdev::gpu

/**
 * DOC: nvshmem_init(3) - start and end a PE's part in an NVSHMEM job
 *
 * Routines: nvshmem_init[_thread], nvshmem_query_thread, nvshmem_finalize
 *
 * @requested: It is ignored.
 * @provided: Receives NVSHMEM_THREAD_MULTIPLE, the only level.
 *
 * All PEs call `init` or `init_thread`, which join the job as shmem_init() does. If each of them
 * has already chosen a GPU, the heap is made now. Otherwise it is made later, so that a PE can
 * choose its GPU by its number.
 *
 * Starts are counted, and each needs a `finalize`. The last one waits for the work on the PE's GPU
 * and for the other PEs, and then frees the heap and the teams.
 *
 * Return: `init_thread` returns 0.
 *
 * Errors: The job ends if there is no CUDA driver or no GPU.
 *
 * See: nvshmem(3), nvshmemx_init_attr(), nvshmem_global_exit(), docs/gpu.md
 */

inline void nvshmem_init(void) { SHMEMDEV_NV::start(__func__, 0, nullptr); }
inline void nvshmem_query_thread(int *provided) { *provided = NVSHMEM_THREAD_MULTIPLE; }
inline int nvshmem_init_thread(int /* requested */, int *provided)
{ nvshmem_query_thread(provided); return SHMEMDEV_NV::start(__func__, 0, nullptr); }
inline void nvshmem_finalize(void) { SHMEMDEV_NV::finish(__func__); }

/**
 * DOC: nvshmem_malloc(3) - allocate and free symmetric GPU memory
 *
 * Routines: nvshmem_{malloc,calloc,align,free}
 *
 * @size: The length in bytes; for `calloc`, that of one element.
 * @count: The number of elements, which are filled with zeros.
 * @alignment: A power of two.
 * @ptr: The block to free. With NULL, the call does nothing.
 *
 * All PEs call with the same arguments, and each gets a block on its own GPU. The first allocation
 * makes the heap if there is none yet. The heap grows as needed, unless NVSHMEM_SYMMETRIC_SIZE
 * fixes its size, or it has fallen back to host memory.
 *
 * Kernels can load from and store to a block, and the host must copy to and from it. `free` does
 * not wait for kernels or streams that still use the block.
 *
 * Return: The block; or NULL on all PEs, if there is no room or the alignment is too large.
 *
 * See: nvshmem(3), nvshmem_ptr(), nvshmemx_buffer_register_symmetric(), docs/gpu.md
 */

inline void *nvshmem_malloc(size_t size)
{ return shmemx_space_malloc(SHMEMDEV_NV::with_heap(__func__).space, size); }
inline void *nvshmem_calloc(size_t count, size_t size)
{ return shmemx_space_calloc(SHMEMDEV_NV::with_heap(__func__).space, count, size); }
inline void *nvshmem_align(size_t alignment, size_t size)
{ return shmemx_space_align(SHMEMDEV_NV::with_heap(__func__).space, alignment, size); }
inline void nvshmem_free(void *ptr)
{ if (ptr) shmemx_space_free(SHMEMDEV_NV::with_heap(__func__).space, ptr); }

/**
 * DOC: nvshmem_team_split_strided(3) - make and destroy NVSHMEM teams
 *
 * Routines: nvshmem_team_{split_strided,split_2d,get_config,destroy}
 *
 * @parent: The team to choose from. All its members call, with the same numbers.
 * @start, @stride, @size: The first member, by its number in @parent; the step to the next; and how
 *         many there are.
 * @xrange: The length of a row, when the members of @parent are laid out in rows.
 * @config, @xconfig, @yconfig: Settings for the new team, or NULL. `get_config` fills in @config.
 * @mask, @xmask, @ymask: NVSHMEM_TEAM_NUM_CONTEXTS if that field is set, or 0.
 * @team: `split_strided` stores the new team here, or NVSHMEM_TEAM_INVALID on a PE that is not in
 *        it. For `get_config` and `destroy`, it is the team to act on.
 * @xteam, @yteam: Receive the teams of the caller's row and column.
 *
 * A split makes the heap if there is none yet, and then all PEs of the job must be calling. Kernels
 * can use a new team as soon as the split returns.
 *
 * All members call `destroy`, once no kernel or stream uses the team. It ignores
 * NVSHMEM_TEAM_INVALID.
 *
 * Return: A split returns 0; or non-zero if @parent is invalid, the numbers describe no team, or
 * there are too many teams.
 *
 * Errors: The job ends if a predefined team is destroyed, or if `get_config` or `destroy` is given
 * a team that does not exist.
 *
 * See: nvshmem(3), nvshmem_team_my_pe(), shmem_team_split_strided(), docs/gpu.md
 */

inline int nvshmem_team_split_strided(nvshmem_team_t parent, int start, int stride, int size,
	const nvshmem_team_config_t *config, long mask, nvshmem_team_t *team)
{
	return SHMEMDEV_NV::split_strided(__func__, parent, start, stride, size,
					  SHMEMDEV_NV::contexts_in(config, mask), team);
}
inline int nvshmem_team_split_2d(nvshmem_team_t parent, int xrange,
	const nvshmem_team_config_t *xconfig, long xmask, nvshmem_team_t *xteam,
	const nvshmem_team_config_t *yconfig, long ymask, nvshmem_team_t *yteam)
{
	return SHMEMDEV_NV::split_2d(__func__, parent, xrange, SHMEMDEV_NV::contexts_in(xconfig, xmask),
				     xteam, SHMEMDEV_NV::contexts_in(yconfig, ymask), yteam);
}
inline void nvshmem_team_get_config(nvshmem_team_t team, nvshmem_team_config_t *config)
{
	SHMEMDEV_NV::require_team(__func__, team);
	config->num_contexts = SHMEMDEV_NV::host().teams[team].contexts;
}
inline void nvshmem_team_destroy(nvshmem_team_t team) { SHMEMDEV_NV::destroy_team(__func__, team); }

/**
 * DOC: nvshmem_my_pe(3) - ask about an NVSHMEM job, its teams and its heap
 *
 * See: nvshmem(3), nvshmem_team_split_strided(), docs/gpu.md
 */

/**
 * nvshmem_{my_pe,n_pes}() - Ask about the job.
 *
 * Return: The caller's number, from 0; and the number of PEs.
 */

/**
 * nvshmem_team_{my_pe,n_pes,translate_pe}() - Ask about a team. No other PE takes part.
 * @team, @from, @to: Teams from a split, or predefined ones. NVSHMEM_TEAM_WORLD has all PEs.
 *         NVSHMEM_TEAM_SHARED and NVSHMEMX_TEAM_NODE have those of the caller's machine.
 *         NVSHMEMX_TEAM_SAME_MYPE_NODE has those whose number on their machine is the same as the
 *         caller's.
 * @pe: A member's number in @from.
 *
 * Return: The caller's number in @team; the size of @team; and the number of @pe in @to. Each is -1
 * if there is no such team or member.
 */

/**
 * nvshmem_ptr() - Find another PE's copy of an object, for a kernel's loads and stores.
 * @address: An address in the caller's heap.
 * @pe: The PE, by its number in the job.
 *
 * Return: The address of the copy; or NULL if @address is not in the heap, or @pe is not on this
 * machine.
 */

/**
 * nvshmem_info_get_{version,name}() - Ask about the library.
 * @major, @minor: Receive NVSHMEM_MAJOR_VERSION and NVSHMEM_MINOR_VERSION.
 * @name: Receives NVSHMEM_VENDOR_STRING, which names shmemdev. NVSHMEM_MAX_NAME_LEN bytes are
 *        enough.
 */

SHMEMDEV_ANYWHERE int nvshmem_my_pe(void)
{ return SHMEMDEV_EITHER(SHMEMDEV_NV::kernel_state(__func__).me, (SHMEMDEV_NV::started(__func__), shmem_my_pe())); }
SHMEMDEV_ANYWHERE int nvshmem_n_pes(void)
{ return SHMEMDEV_EITHER(SHMEMDEV_NV::kernel_state(__func__).npes, (SHMEMDEV_NV::started(__func__), shmem_n_pes())); }
SHMEMDEV_ANYWHERE int nvshmem_team_my_pe(nvshmem_team_t team) { return SHMEMDEV_NV::team_rank(__func__, team); }
SHMEMDEV_ANYWHERE int nvshmem_team_n_pes(nvshmem_team_t team) { return SHMEMDEV_NV::team_size(__func__, team); }
SHMEMDEV_ANYWHERE int nvshmem_team_translate_pe(nvshmem_team_t from, int pe, nvshmem_team_t to)
{ return SHMEMDEV_NV::translate(__func__, from, pe, to); }
SHMEMDEV_ANYWHERE void *nvshmem_ptr(const void *address, int pe)
{ return SHMEMDEV_NV::find(SHMEMDEV_NV::current(__func__), address, 1, pe); }
SHMEMDEV_ANYWHERE void nvshmem_info_get_version(int *major, int *minor)
{ *major = NVSHMEM_MAJOR_VERSION; *minor = NVSHMEM_MINOR_VERSION; }
SHMEMDEV_ANYWHERE void nvshmem_info_get_name(char *name)
{ memcpy(name, NVSHMEM_VENDOR_STRING, sizeof(NVSHMEM_VENDOR_STRING)); }

/**
 * DOC: nvshmem_global_exit(3) - end an NVSHMEM job from one PE
 *
 * Routines: nvshmem_global_exit
 *
 * @status: The job's exit status.
 *
 * On the host this is shmem_global_exit(). In a kernel, the thread leaves a note and stops, and a
 * thread of the library then ends the job. The call does not return.
 *
 * See: nvshmem(3), nvshmem_finalize(), docs/gpu.md
 */

SHMEMDEV_ANYWHERE void nvshmem_global_exit(int status)
{ SHMEMDEV_EITHER(SHMEMDEV_NV::end_job(shmemdev_gpu_state.reports, SHMEMX_GPU_EXIT, __func__, "", status, 0, 0), shmem_global_exit(status)); }

/**
 * DOC: nvshmem_quiet(3) - order and complete puts to GPU memory
 *
 * Routines: nvshmem_{fence,quiet}, nvshmemx_quiet_on_stream
 *
 * `fence` and `quiet` are the same here: a memory fence of system scope. Other PEs see the calling
 * thread's earlier puts and atomics before its later ones. On the host, neither waits for kernels
 * or streams.
 *
 * `quiet_on_stream` adds nothing to the stream, which completes each operation before it starts the
 * next.
 *
 * See: nvshmem(3), nvshmem_put(), nvshmem_barrier_all(), docs/gpu.md
 */

/* A kernel's puts are stores, and the host's are complete on return. */
SHMEMDEV_ANYWHERE void nvshmem_fence(void) { shmemdev::system_fence(); }
SHMEMDEV_ANYWHERE void nvshmem_quiet(void) { shmemdev::system_fence(); }

/**
 * DOC: nvshmem_barrier_all(3) - wait for all PEs of an NVSHMEM job or team
 *
 * Routines: nvshmem_{barrier,sync}[_all], nvshmem_team_sync,
 * nvshmemx_{barrier,sync}[_all]_{warp,block,on_stream}, nvshmemx_team_sync_{warp,block,on_stream}
 *
 * These wait until every member of @team has called, or with `_all` every PE. A barrier and a sync
 * are the same here: after either, the members see what the callers put before it.
 *
 * Members may mix the forms for threads, warps, blocks and streams. The host's form cannot be mixed
 * with those, and does not wait for kernels or streams. Only that form serves a team on several
 * machines.
 *
 * Return: Those that take a team return 0.
 *
 * Errors: The job ends if @team does not exist. A wait obeys SHMEMDEV_TIMEOUT.
 *
 * See: nvshmem(3), nvshmem_quiet(), nvshmemx_collective_launch(), docs/gpu.md
 */

SHMEMDEV_ANYWHERE void nvshmem_barrier_all(void)
{ SHMEMDEV_NV::either::run_collective(__func__, SHMEMDEV_NV::sync_of(NVSHMEM_TEAM_WORLD)); }
SHMEMDEV_ANYWHERE void nvshmem_sync_all(void)
{ SHMEMDEV_NV::either::run_collective(__func__, SHMEMDEV_NV::sync_of(NVSHMEM_TEAM_WORLD)); }

/**
 * DOC: nvshmem_put(3) - copy data to or from another PE's GPU memory
 *
 * Routines: nvshmem_{TYPE_put,putSIZE,putmem,TYPE_get,getSIZE,getmem}[_nbi],
 * nvshmemx_{TYPE_put,putSIZE,putmem,TYPE_get,getSIZE,getmem}[_nbi]_{warp,block,on_stream}
 *
 * @dest: Where to write. For a put it is in the heap, and on PE @pe.
 * @source: Where to read. For a get it is in the heap, and on PE @pe.
 * @nelems: The number of elements, or for `putmem` and `getmem` of bytes.
 *
 * In a kernel, the calling threads copy by loads and stores, and the local buffer is any memory
 * that they can address. From the host or on a stream, CUDA copies, and the local buffer can also
 * be pageable memory. A call on a stream may then block the host. The `_nbi` routines are the same
 * as the others.
 *
 * Completion: From the host, the copy is complete on return, and is not ordered with any stream. In
 * a kernel, a get is complete on return. After a put there, @source may be changed, and the data
 * has arrived once nvshmem_quiet() or a barrier has returned. On a stream, the copy is complete
 * before the stream's next work starts.
 *
 * Errors: The job ends if @pe is out of range or out of reach, the remote buffer is not in the
 * heap, or the local one is NULL.
 *
 * See: nvshmem(3), nvshmem_iput(3), nvshmem_p(3), nvshmem_put_signal(3), docs/gpu.md
 */

/**
 * DOC: nvshmem_iput(3) - copy evenly spaced elements to or from another PE's GPU memory
 *
 * Routines: nvshmem_{TYPE_iput,iputSIZE,TYPE_iget,igetSIZE},
 * nvshmemx_{TYPE_iput,iputSIZE,TYPE_iget,igetSIZE}_{warp,block,on_stream}
 *
 * @dest: The first element to write. For a put it is in the heap, and on PE @pe.
 * @source: The first element to read. For a get it is in the heap, and on PE @pe.
 * @dst, @sst: The steps in @dest and in @source, in elements.
 * @nelems: The number of elements.
 *
 * For each i below @nelems, these do dest[i * dst] = source[i * sst]. On a stream a kernel does
 * that, so the local buffer must be memory that kernels can address.
 *
 * Completion: As for nvshmem_put(3).
 *
 * Errors: As for nvshmem_put(3). The job also ends if a step is less than 1.
 *
 * See: nvshmem(3), docs/gpu.md
 */

/**
 * DOC: nvshmem_p(3) - write or read one element of another PE's GPU memory
 *
 * Routines: nvshmem_TYPE_{p,g}, nvshmemx_TYPE_{p,g}_on_stream
 *
 * @dest, @source: The element, in the heap, on PE @pe.
 * @value: What `p` writes.
 *
 * In a kernel, each is one volatile access, so a loop can poll with `g`. The library does not time
 * such a loop. `g_on_stream` blocks the host until the stream has read the element.
 *
 * Return: `g` returns the element.
 *
 * Completion: As for nvshmem_put(3).
 *
 * Errors: As for nvshmem_put(3). In a kernel, and for `p_on_stream`, the job also ends if the
 * element is not aligned to its size.
 *
 * See: nvshmem(3), nvshmem_atomic(3), docs/gpu.md
 */

/**
 * DOC: nvshmem_put_signal(3) - copy data to another PE's GPU memory, and tell it
 *
 * Routines: nvshmem_{TYPE_put,putSIZE,putmem}_signal[_nbi],
 * nvshmemx_{TYPE_put,putSIZE,putmem}_signal[_nbi]_{warp,block,on_stream},
 * nvshmemx_signal_op[_on_stream]
 *
 * @dest: Where to write, in the heap, on PE @pe.
 * @source: The local data, as for nvshmem_put(3).
 * @nelems: The number of elements, or for `putmem` of bytes.
 *
 * These do a put, and then update the signal. Of a warp or a block, one thread updates it.
 * `signal_op` only updates the signal. The `_nbi` routines are the same as the others.
 *
 * Completion: A PE whose wait has seen the signal also sees the data. Otherwise as for
 * nvshmem_put(3).
 *
 * Errors: As for nvshmem_put(3). The job also ends if the signal is misaligned or not in the heap,
 * or @sig_op is neither constant. NVSHMEM_SIGNAL_ADD is refused where the GPUs have no atomics to
 * each other's memory.
 *
 * See: nvshmem(3), nvshmem_signal_wait_until(), nvshmem_signal_fetch(), docs/gpu.md
 */

/**
 * DOC: nvshmem_broadcast(3) - copy GPU memory among the members of a team
 *
 * Routines: nvshmem_TYPE_{broadcast,fcollect,alltoall}, nvshmem_{broadcast,fcollect,alltoall}mem,
 * nvshmemx_TYPE_{broadcast,fcollect,alltoall}_{warp,block,on_stream},
 * nvshmemx_{broadcast,fcollect,alltoall}mem_{warp,block,on_stream}
 *
 * @dest, @source: The buffers, which are both in the heap.
 * @nelems: The number of elements in one block of data, or for the `mem` routines of bytes.
 * @root: The member that sends, by its number in @team.
 *
 * - `broadcast` copies the root's @source to @dest on every member, the root included. The two
 *   buffers may be the same.
 * - `fcollect` copies the @source of member i to block i of every member's @dest. @source may be
 *   the caller's own block of @dest.
 * - `alltoall` copies block j of member i's @source to block i of member j's @dest.
 *
 * Each starts with a barrier, so the program needs none before it. Members may use different forms.
 * The host's form runs a kernel on a stream of its own, and is not ordered with the program's
 * streams. A team on several machines must use the host's form on all members, and its data passes
 * through host memory.
 *
 * Return: 0.
 *
 * Completion: On return, or before the stream's next work starts, @dest has the result and @source
 * may be changed.
 *
 * Errors: The job ends if the members' calls differ, @team does not exist, @root is no member, or a
 * buffer is not in the heap. It also ends if the buffers overlap in any other way than those above.
 *
 * See: nvshmem(3), nvshmem_reduce(3), nvshmem_barrier(), docs/gpu.md
 */

/**
 * DOC: nvshmem_reduce(3) - combine arrays in the GPU memory of a team's members
 *
 * Routines: nvshmem_TYPE_OP_reduce[scatter],
 * nvshmemx_TYPE_OP_reduce[scatter]_{warp,block,on_stream}
 *
 * @dest, @source: The buffers, which are both in the heap.
 * @nelems: The number of elements in @dest.
 *
 * `reduce` combines element i of every member's @source by @OP, and gives all members the result as
 * element i of @dest. The two buffers may be the same.
 *
 * For `reducescatter`, @source has a block of @nelems elements for each member, and member i gets
 * only the result for block i. @dest may be the caller's own block of @source.
 *
 * On one machine, operands are combined in the order of the members, and 16-bit floating types as
 * float, so all forms give the same bits. What nvshmem_broadcast(3) says of forms, completion and
 * errors holds here too.
 *
 * Return: 0.
 *
 * See: nvshmem(3), docs/gpu.md
 */

#define SHMEMDEV_NV_PLAIN(R, name, params, verb, ...) \
	SHMEMDEV_ANYWHERE R nvshmem_##name params { return SHMEMDEV_NV::either::verb(__func__, __VA_ARGS__); }
#define SHMEMDEV_NV_SCALARS(F, N, T) \
	F(void, N##p, (T *dest, T value, int pe), store, dest, value, pe) \
	F(T, N##g, (const T *source, int pe), load, source, pe)

SHMEMDEV_NV_FORM(SHMEMDEV_NV_PLAIN)
SHMEMDEV_NV_TYPES(SHMEMDEV_NV_SCALARS, SHMEMDEV_NV_PLAIN)

/**
 * DOC: nvshmem_atomic(3) - read or update a word of a PE's GPU memory, atomically
 *
 * Routines: nvshmem_TYPE_atomic_{fetch,set,swap,compare_swap},
 * nvshmem_TYPE_atomic_[fetch_]{inc,add,and,or,xor}, nvshmem_signal_fetch
 *
 * @dest: The word, in the heap, on PE @pe.
 * @value: What to store, or the other operand.
 * @cond: `compare_swap` stores only if the word equals this.
 * @sig_addr: A signal in the caller's own heap.
 *
 * `fetch` and `signal_fetch` read the word, `set` writes it, and `swap` does both. `inc` adds 1.
 * `add`, `and`, `or` and `xor` combine the word with @value.
 *
 * In a kernel, an atomic has system scope, and is not ordered after earlier puts without
 * nvshmem_fence(). From the host, each call runs a kernel of one thread, and is complete on return.
 *
 * Return: Those that have a result return the word as it was before the call.
 *
 * Errors: The job ends if @pe is out of range or out of reach, or the word is misaligned or not in
 * the heap. Where the GPUs have no atomics to each other's memory, all but `fetch`, `signal_fetch`
 * and `set` are refused.
 *
 * See: nvshmem(3), nvshmem_wait_until(3), docs/gpu.md
 */

#define SHMEMDEV_NV_AMO(R, name, T, params, op, operand, cond) \
	SHMEMDEV_ANYWHERE R nvshmem_##name params \
	{ return (R)SHMEMDEV_NV::either::atomic<T>(__func__, SHMEMDEV_NV::op, dest, operand, cond, pe); }
#define SHMEMDEV_NV_AMO_PAIR(N, T, name, op) \
	SHMEMDEV_NV_AMO(void, N##atomic##name, T, (T *dest, T value, int pe), op, value, 0) \
	SHMEMDEV_NV_AMO(T, N##atomic_fetch##name, T, (T *dest, T value, int pe), op, value, 0)
#define SHMEMDEV_NV_SWAPS(unused, N, T) \
	SHMEMDEV_NV_AMO(T, N##atomic_fetch, T, (const T *dest, int pe), AMO_FETCH, 0, 0) \
	SHMEMDEV_NV_AMO(void, N##atomic_set, T, (T *dest, T value, int pe), AMO_SET, value, 0) \
	SHMEMDEV_NV_AMO(T, N##atomic_swap, T, (T *dest, T value, int pe), AMO_SWAP, value, 0)
#define SHMEMDEV_NV_ARITHMETIC(unused, N, T) \
	SHMEMDEV_NV_AMO_PAIR(N, T, _add, AMO_ADD) \
	SHMEMDEV_NV_AMO(void, N##atomic_inc, T, (T *dest, int pe), AMO_ADD, 1, 0) \
	SHMEMDEV_NV_AMO(T, N##atomic_fetch_inc, T, (T *dest, int pe), AMO_ADD, 1, 0) \
	SHMEMDEV_NV_AMO(T, N##atomic_compare_swap, T, (T *dest, T cond, T value, int pe), \
			AMO_COMPARE_SWAP, value, cond)
#define SHMEMDEV_NV_BITS(unused, N, T) \
	SHMEMDEV_NV_AMO_PAIR(N, T, _and, AMO_AND) SHMEMDEV_NV_AMO_PAIR(N, T, _or, AMO_OR) \
	SHMEMDEV_NV_AMO_PAIR(N, T, _xor, AMO_XOR)

SHMEMDEV_NV_SWAP_TYPES(SHMEMDEV_NV_SWAPS, )
SHMEMDEV_NV_AMO_TYPES(SHMEMDEV_NV_ARITHMETIC, )
SHMEMDEV_NV_BITWISE_AMO_TYPES(SHMEMDEV_NV_BITS, )

SHMEMDEV_ANYWHERE uint64_t nvshmem_signal_fetch(const uint64_t *sig_addr)
{
	return SHMEMDEV_NV::either::atomic<uint64_t>(__func__, SHMEMDEV_NV::AMO_FETCH, sig_addr, 0, 0,
						     SHMEMDEV_NV::current(__func__).me);
}

/**
 * DOC: nvshmem_wait_until(3) - wait until words of this PE's GPU memory meet a condition
 *
 * Routines: nvshmem_TYPE_{wait_until,test}, nvshmem_TYPE_{wait_until,test}_{all,any,some}[_vector],
 * nvshmem_signal_wait_until, nvshmemx_TYPE_wait_until[_all,_all_vector]_on_stream,
 * nvshmemx_signal_wait_until_on_stream
 *
 * @ivars: A word, or an array of them, in the caller's own heap.
 * @cmp: How a word must compare with its value: NVSHMEM_CMP_EQ, NVSHMEM_CMP_NE, NVSHMEM_CMP_LT,
 *       NVSHMEM_CMP_LE, NVSHMEM_CMP_GT or NVSHMEM_CMP_GE.
 * @value: The right side of the comparison.
 * @values: A right side for each word.
 * @nelems: The number of words.
 * @status: NULL, or an array in which a non-zero entry leaves that word out.
 * @indices: Receives the index of each word that meets the condition. It needs room for @nelems.
 *
 * `wait_until` spins until the condition holds, and `test` looks once. With `_all` every word must
 * meet it, and with `_any` or `_some` at least one. If all words are left out, a wait returns at
 * once.
 *
 * On a stream, a kernel of one thread waits, and holds back the stream's later work. That kernel
 * reads @status and @values, so they must last until then, in memory that it can address.
 *
 * A kernel that spins can keep the kernel that it waits for from starting. docs/gpu.md says how to
 * avoid that.
 *
 * Return: `test` and `test_all` return 1 if the condition holds, and otherwise 0. The `_any`
 * routines return the index of a word that meets it, or SIZE_MAX if there is none. The `_some`
 * routines return how many indices they have stored. nvshmem_signal_wait_until() returns the value
 * that has ended the wait.
 *
 * Errors: The job ends if @cmp is no comparison, or the words are misaligned or not in the heap. A
 * wait obeys SHMEMDEV_TIMEOUT and shows in the hang report. A loop on `test` does neither.
 *
 * See: nvshmem(3), nvshmem_put_signal(3), nvshmemx_collective_launch(), docs/gpu.md
 */

#ifdef __CUDACC__

#define SHMEMDEV_NV_SEARCHES(N, T, verb, waits, form, last, value, values) \
	__device__ inline size_t nvshmem_##N##verb##_any##form(T *ivars, size_t nelems, \
		const int *status, int cmp, last) \
	{ return SHMEMDEV_NV::find_any(__func__, SHMEMDEV_NV_UNTIL(T, nelems, status, value, values), waits); } \
	__device__ inline size_t nvshmem_##N##verb##_some##form(T *ivars, size_t nelems, size_t *indices, \
		const int *status, int cmp, last) \
	{ return SHMEMDEV_NV::search(__func__, SHMEMDEV_NV_UNTIL(T, nelems, status, value, values), waits, \
				     0, nelems, indices); }
#define SHMEMDEV_NV_SETS(N, T, form, last, value, values) \
	__device__ inline void nvshmem_##N##wait_until_all##form(T *ivars, size_t nelems, \
		const int *status, int cmp, last) \
	{ SHMEMDEV_NV::wait_all(__func__, SHMEMDEV_NV_UNTIL(T, nelems, status, value, values)); } \
	__device__ inline int nvshmem_##N##test_all##form(T *ivars, size_t nelems, const int *status, \
		int cmp, last) \
	{ return SHMEMDEV_NV::test_all(__func__, SHMEMDEV_NV_UNTIL(T, nelems, status, value, values)); } \
	SHMEMDEV_NV_SEARCHES(N, T, wait_until, true, form, last, value, values) \
	SHMEMDEV_NV_SEARCHES(N, T, test, false, form, last, value, values)
#define SHMEMDEV_NV_WAITS(unused, N, T) \
	__device__ inline void nvshmem_##N##wait_until(T *ivars, int cmp, T value) \
	{ SHMEMDEV_NV::wait_all(__func__, SHMEMDEV_NV_UNTIL(T, 1, nullptr, value, nullptr)); } \
	__device__ inline int nvshmem_##N##test(T *ivars, int cmp, T value) \
	{ return SHMEMDEV_NV::test_all(__func__, SHMEMDEV_NV_UNTIL(T, 1, nullptr, value, nullptr)); } \
	SHMEMDEV_NV_SETS(N, T, , T value, value, nullptr) \
	SHMEMDEV_NV_SETS(N, T, _vector, const T *values, 0, values)

SHMEMDEV_NV_WAIT_TYPES(SHMEMDEV_NV_WAITS, )

__device__ inline uint64_t nvshmem_signal_wait_until(uint64_t *ivars, int cmp, uint64_t value)
{ return SHMEMDEV_NV::wait_all(__func__, SHMEMDEV_NV_UNTIL(uint64_t, 1, nullptr, value, nullptr)); }

#endif
/* clang-format on */

#include "nvshmemx.h"

#endif
