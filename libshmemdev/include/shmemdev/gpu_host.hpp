/* SPDX-License-Identifier: MIT */
/*
 * The host's side of <nvshmem.h>: the job is that of shmem_init(), and the heap a GPU space of its
 * world. It calls CUDA's runtime only through the program's CUDA files, so that a program with none
 * need not link it. Include <nvshmem.h>, not this file.
 */
#ifndef SHMEMDEV_GPU_HOST_HPP
#define SHMEMDEV_GPU_HOST_HPP

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "gpu_state.hpp"

namespace shmemdev
{
namespace gpu
{

/* The world; our host, under two names; and the PEs that have our rank on their hosts */
enum {
	TEAM_WORLD,
	TEAM_SHARED,
	TEAM_NODE,
	TEAM_SAME_RANK,
	PREDEFINED_TEAMS
};

struct request;

/* A file that nvcc has compiled: see gpu_streams.hpp. */
struct cuda_file {
	void (*update)(const char *call, const state &fresh);
	/* With no @stream, it takes one of its own and waits. */
	void (*submit)(const request &work, const cudaStream_t *stream);
	void (*drain)();
	bool is_current;
	cuda_file *next;
};

struct host_team {
	shape members;
	shmem_team_t handle;
	int contexts;
};

struct registration {
	void *address;
	bool is_ours; /* we have registered it with CUDA */
	registration *next;
};

struct runtime {
	int starts;
	shmem_team_t space;
	shmem_ctx_t ctx;
	shmemx_gpu_view_t view;
	state kernels;
	host_team teams[MAX_TEAMS];
	pthread_mutex_t lock; /* for what follows */
	cuda_file *files;
	registration *registrations;
};

/* It is never freed. The first call is from a constructor, or starts the job, and so has no rival. */
inline runtime &host()
{
	void **anchor = shmemx_gpu_anchor();

	if (!*anchor) {
		runtime *fresh = new runtime();

		pthread_mutex_init(&fresh->lock, nullptr);
		*anchor = fresh;
	}
	return *static_cast<runtime *>(*anchor);
}

struct locked {
	locked()
	{
		pthread_mutex_lock(&host().lock);
	}
	~locked()
	{
		pthread_mutex_unlock(&host().lock);
	}
};

inline runtime &started(const char *call)
{
	if (!host().starts)
		refuse(call, "called before nvshmem_init, or after nvshmem_finalize");
	return host();
}

inline const state &host_state(const char *call)
{
	if (!started(call).kernels.npes)
		refuse(call, "there is no symmetric heap yet; allocate first");
	return host().kernels;
}

inline shape host_shape(int team)
{
	return host().teams[team].members;
}

/* Tells of the heap the files that have not heard, and returns any one file, or NULL. */
inline cuda_file *update_files(const char *call)
{
	locked held;

	for (cuda_file *file = host().files; file; file = file->next) {
		if (!file->is_current)
			file->update(call, host().kernels);
		file->is_current = true;
	}
	return host().files;
}

/* No kernel uses the team, on any PE, until a barrier that follows. */
inline void show_team(int team)
{
	runtime &r = host();
	team_block block = {};

	block.members = r.teams[team].members;
	shmem_ctx_putmem(r.ctx, &r.kernels.control->teams[team], &block, sizeof(block), r.view.me);
}

inline size_t symmetric_size(const char *call)
{
	static const char units[] = "kKmMgGtT";
	const char *text = getenv("NVSHMEM_SYMMETRIC_SIZE"), *unit_found;
	char *end;
	double size;

	if (!text || !*text)
		return 0;
	size = strtod(text, &end);
	unit_found = *end ? strchr(units, *end) : nullptr;
	if (unit_found)
		size *= static_cast<double>(1024ULL << (unit_found - units) / 2 * 10);
	if (end == text || (*end && !unit_found) || !(size >= 0 && size < 1e18))
		refuse(call, "NVSHMEM_SYMMETRIC_SIZE is no size, such as 512M or 2.5G");
	/* The program is to have all that it has asked for. */
	return static_cast<size_t>(size) + sizeof(control_block) + 256;
}

/* If there is no heap yet, all PEs must be calling this. */
inline runtime &with_heap(const char *call)
{
	runtime &r = started(call);
	bool is_new = !r.kernels.npes;

	if (is_new) {
		void *control = nullptr;

		if (!shmemx_space_create_gpu(SHMEM_TEAM_WORLD, symmetric_size(call), &r.space) &&
		    !shmemx_gpu_view(r.space, &r.view) &&
		    !shmem_team_create_ctx(r.space, 0, &r.ctx))
			control = shmemx_space_calloc(r.space, 1, sizeof(control_block));
		if (!control)
			refuse(call, "cannot make the symmetric heap");
		r.kernels.window = r.view.window;
		r.kernels.own = r.view.window + r.view.me * r.view.stride;
		r.kernels.stride = r.view.stride;
		r.kernels.control = static_cast<control_block *>(control);
		r.kernels.reports = reporter{ r.view.notes, &r.kernels.control->claims };
		for (int pe = 0; pe < r.view.npes; pe++)
			r.kernels.neighbours |=
				shmemx_gpu_ptr(r.space, control, pe) ? 1ULL << pe : 0;
		r.kernels.me = r.view.me;
		r.kernels.npes = r.view.npes;
		r.kernels.has_atomics = r.view.has_atomics;
		for (int team = 0; team < PREDEFINED_TEAMS; team++)
			show_team(team);
	}
	update_files(call);
	if (is_new)
		shmem_barrier_all();
	return r;
}

/* Programs choose their GPU after the start, by their PE's number. So the heap waits for all to. */
inline void make_heap_if_chosen(const char *call)
{
	int mine = shmemx_gpu_is_chosen(call), all = 0;

	shmem_int_min_reduce(SHMEM_TEAM_WORLD, &all, &mine, 1);
	if (all)
		with_heap(call);
}

/* Its size is 0 if the PEs of @handle are not at one stride. */
inline host_team team_from(shmem_team_t handle, int contexts)
{
	int size = shmem_team_n_pes(handle);
	int first = shmem_team_translate_pe(handle, 0, SHMEM_TEAM_WORLD);
	int stride = size > 1 ? shmem_team_translate_pe(handle, 1, SHMEM_TEAM_WORLD) - first : 1;

	for (int rank = 2; rank < size; rank++)
		if (shmem_team_translate_pe(handle, rank, SHMEM_TEAM_WORLD) !=
		    first + rank * stride)
			size = 0;
	return host_team{ { first, stride, size, shmem_team_my_pe(handle) }, handle, contexts };
}

inline host_team team_of_color(int color)
{
	shmem_team_t handle;

	shmemx_team_split_color(SHMEM_TEAM_WORLD, color, shmem_my_pe(), &handle);
	return team_from(handle, 0);
}

inline int start(const char *call, unsigned int flags, const shmemx_init_attr_t *attr)
{
	runtime &r = host();

	if (r.starts++)
		return 0;
	shmemx_init_attr(flags | SHMEMX_INIT_THREAD_MULTIPLE, attr);

	int leader = 0;

	while (shmemx_pe_distance(leader) == SHMEMX_LEVEL_NETWORK)
		leader++;
	r.teams[TEAM_WORLD] = team_from(SHMEM_TEAM_WORLD, 0);
	r.teams[TEAM_SHARED] = r.teams[TEAM_NODE] = team_of_color(leader);
	if (!r.teams[TEAM_NODE].members.size)
		refuse(call,
		       "the PEs of this host are not at one stride; place PEs in blocks, or in turn");
	r.teams[TEAM_SAME_RANK] = team_of_color(r.teams[TEAM_NODE].members.rank);
	make_heap_if_chosen(call);
	return 0;
}

/* An id for one host needs neither UCX nor a port. */
inline int make_id(const char *call, shmemx_uniqueid_t *id, bool spans_hosts = false)
{
	if (shmemx_comm_get_uniqueid(id, spans_hosts ? SHMEMX_COMM_ANY_HOST : 0))
		refuse(call, shmemx_comm_error(SHMEM_TEAM_INVALID));
	return 0;
}

inline int start_from_id(const char *call, const shmemx_uniqueid_t *id, int rank, int npes)
{
	shmemx_init_attr_t attr;

	if (!id)
		refuse(call, "attr has no id; call nvshmemx_set_attr_uniqueid_args first");
	shmemx_set_attr_uniqueid_args(rank, npes, id, &attr);
	return start(call, SHMEMX_INIT_WITH_UNIQUEID, &attr);
}

template <typename Handle>
inline int start_by_broadcast(const char *call, const void *pointer, Handle byte_type)
{
	typedef int query(Handle, int *);
	typedef int broadcast(void *, int, Handle, int, Handle);
	query *get_rank = reinterpret_cast<query *>(dlsym(RTLD_DEFAULT, "MPI_Comm_rank"));
	query *get_size = reinterpret_cast<query *>(dlsym(RTLD_DEFAULT, "MPI_Comm_size"));
	broadcast *send = reinterpret_cast<broadcast *>(dlsym(RTLD_DEFAULT, "MPI_Bcast"));
	Handle comm = *static_cast<const Handle *>(pointer);
	shmemx_uniqueid_t id;
	char ours[256] = "", theirs[sizeof(ours)];
	int rank = 0, npes = 0;
	bool spans_hosts = false;
	bool failed =
		!get_rank || !get_size || !send || get_rank(comm, &rank) || get_size(comm, &npes);

	/* The datatype of bytes is the only constant that we know, so this cannot be a reduction. */
	gethostname(ours, sizeof(ours) - 1);
	for (int root = 1; !failed && root < npes; root++) {
		failed = send(memcpy(theirs, ours, sizeof(ours)), sizeof(ours), byte_type, root,
			      comm);
		spans_hosts |= strcmp(ours, theirs) != 0;
	}
	if (failed || (!rank && make_id(call, &id, spans_hosts)) ||
	    send(&id, sizeof(id), byte_type, 0, comm))
		refuse(call, "cannot use the MPI communicator");
	return start_from_id(call, &id, rank, npes);
}

/* The program's MPI is found as it runs. Open MPI's handles are pointers, and MPICH's are numbers. */
inline int start_from_mpi(const char *call, const void *comm)
{
	const int mpich_byte = 0x4c00010d;
	void *open_mpi_byte = dlsym(RTLD_DEFAULT, "ompi_mpi_byte");

	if (!comm)
		refuse(call, "attr has no mpi_comm");
	if (host().starts)
		return start(call, 0, nullptr);
	if (open_mpi_byte)
		return start_by_broadcast(call, comm, open_mpi_byte);
	if (!dlsym(RTLD_DEFAULT, "MPIR_Dup_fn"))
		refuse(call, "the program has loaded neither Open MPI nor an MPI with MPICH's ABI");
	return start_by_broadcast(call, comm, mpich_byte);
}

inline void drop_heap(const char *call)
{
	runtime &r = host();
	cuda_file *file = update_files(call);

	if (file)
		file->drain();
	shmem_barrier_all();
	r.kernels = state();
	for (file = r.files; file; file = file->next) {
		file->update(call, r.kernels);
		file->is_current = false;
	}
	shmemx_comm_destroy(r.space);
}

inline void finish(const char *call)
{
	runtime &r = started(call);

	if (r.starts == 1 && r.kernels.npes)
		drop_heap(call);
	if (--r.starts)
		return;
	for (int team = 0; team < MAX_TEAMS; team++) {
		if (team >= TEAM_NODE && (team < PREDEFINED_TEAMS || r.teams[team].members.size))
			shmem_team_destroy(r.teams[team].handle);
		r.teams[team] = host_team();
	}
	shmem_finalize();
}

/* The host's puts are complete on return, so this need not wait for the GPU. */
inline int barrier_on_host(const char *call, int team)
{
	runtime &r = started(call);

	require_team(call, team);
	if (r.kernels.npes)
		update_files(call);
	else if (r.teams[team].members.size == shmem_n_pes())
		make_heap_if_chosen(call);
	return shmem_team_sync(r.teams[team].handle);
}

/* Gives a number that is free on all PEs of @parent to the team @handle, if this PE is in that. */
inline int adopt(int parent, shmem_team_t handle, int contexts, int *team)
{
	runtime &r = host();
	unsigned char mine[MAX_TEAMS], used[MAX_TEAMS];
	int number = PREDEFINED_TEAMS;

	for (int i = 0; i < MAX_TEAMS; i++)
		mine[i] = !!r.teams[i].members.size;
	shmem_uchar_or_reduce(r.teams[parent].handle, used, mine, MAX_TEAMS);
	while (number < MAX_TEAMS && used[number])
		number++;
	if (handle != SHMEM_TEAM_INVALID && number == MAX_TEAMS) {
		shmem_team_destroy(handle);
	} else if (handle != SHMEM_TEAM_INVALID) {
		r.teams[number] = team_from(handle, contexts);
		show_team(number);
		*team = number;
	}
	shmem_team_sync(r.teams[parent].handle);
	return number == MAX_TEAMS;
}

inline void destroy_team(const char *call, int team)
{
	if (team == -1)
		return;
	require_team(call, team);
	if (team < PREDEFINED_TEAMS)
		refuse(call, "team %d is predefined", team);
	shmem_team_destroy(host().teams[team].handle);
	host().teams[team] = host_team();
	show_team(team);
}

inline int split_strided(const char *call, int parent, int first, int stride, int size,
			 int contexts, int *team)
{
	shmem_team_t handle;

	*team = -1;
	if (team_size(call, parent) < 0 ||
	    shmem_team_split_strided(with_heap(call).teams[parent].handle, first, stride, size,
				     nullptr, 0, &handle))
		return 1;
	return adopt(parent, handle, contexts, team);
}

inline int split_2d(const char *call, int parent, int width, int row_contexts, int *row,
		    int column_contexts, int *column)
{
	shmem_team_t x, y;

	*row = *column = -1;
	if (team_size(call, parent) < 0 ||
	    shmem_team_split_2d(with_heap(call).teams[parent].handle, width, nullptr, 0, &x,
				nullptr, 0, &y))
		return 1;
	/* If there is no number for the rows, there is none for the columns. */
	adopt(parent, x, row_contexts, row);
	if (!adopt(parent, y, column_contexts, column))
		return 0;
	destroy_team(call, *row);
	*row = -1;
	return 1;
}

/* For a team on several hosts. @c has been checked, and is no barrier. */
inline int collective_by_library(const collective &c)
{
	static const shmemx_op_t ops[] = { SHMEMX_OP_SUM, SHMEMX_OP_PROD, SHMEMX_OP_MAX,
					   SHMEMX_OP_MIN, SHMEMX_OP_AND,  SHMEMX_OP_OR,
					   SHMEMX_OP_XOR };
	shmem_team_t team = host().teams[c.team].handle;
	size_t bytes = c.count * c.size;
	int type = SHMEMX_TYPE_INT8 + 2 * __builtin_ctzl(c.size) + (c.kind == UNSIGNED_INTEGER);

	if (c.what == COLL_BROADCAST)
		return shmem_broadcastmem(team, c.dest, c.source, bytes, c.root);
	if (c.what == COLL_FCOLLECT)
		return shmem_fcollectmem(team, c.dest, c.source, bytes);
	if (c.what == COLL_ALLTOALL)
		return shmem_alltoallmem(team, c.dest, c.source, bytes);
	if (c.kind == REAL)
		type = c.size == 8 ? SHMEMX_TYPE_DOUBLE : SHMEMX_TYPE_FLOAT;
	else if (c.kind > REAL)
		type = c.kind == REAL_HALF ? SHMEMX_TYPE_HALF : SHMEMX_TYPE_BFLOAT16;
	return (c.what == COLL_REDUCE ? shmemx_reduce : shmemx_reducescatter)(
		team, c.dest, c.source, c.count, static_cast<shmemx_type_t>(type),
		ops[c.op - FOLD_SUM]);
}

/* The host reaches the PEs of other hosts too. For the checks, this PE stands in for those. */
inline int stand_in(const char *call, int pe)
{
	const state &s = host_state(call);

	return pe >= 0 && pe < s.npes ? s.me : pe;
}

/* These check first, so that an error has the name of the program's call. */

inline void move_on_host(const char *call, const transfer &t)
{
	ptrdiff_t size = static_cast<ptrdiff_t>(t.size);
	transfer checked = t;

	checked.pe = stand_in(call, t.pe);
	resolve(call, checked);
	if (is_contiguous(t))
		(t.is_get ? shmem_ctx_getmem : shmem_ctx_putmem)(host().ctx, t.dest, t.source,
								 t.count * t.size, t.pe);
	else
		(t.is_get ? shmem_ctx_ibget8 :
			    shmem_ctx_ibput8)(host().ctx, t.dest, t.source, t.dest_stride * size,
					      t.source_stride * size, t.size, t.count, t.pe);
}

#define SHMEMDEV_APPLY(N, T)                                                                    \
	switch (op) {                                                                           \
	case AMO_FETCH:                                                                         \
		return shmem_ctx_##N##_atomic_fetch(ctx, (T *)word, pe);                        \
	case AMO_SET:                                                                           \
		return shmem_ctx_##N##_atomic_set(ctx, (T *)word, (T)operand, pe), 0;           \
	case AMO_SWAP:                                                                          \
		return shmem_ctx_##N##_atomic_swap(ctx, (T *)word, (T)operand, pe);             \
	case AMO_COMPARE_SWAP:                                                                  \
		return shmem_ctx_##N##_atomic_compare_swap(ctx, (T *)word, (T)cond, (T)operand, \
							   pe);                                 \
	case AMO_ADD:                                                                           \
		return shmem_ctx_##N##_atomic_fetch_add(ctx, (T *)word, (T)operand, pe);        \
	case AMO_AND:                                                                           \
		return shmem_ctx_##N##_atomic_fetch_and(ctx, (T *)word, (T)operand, pe);        \
	case AMO_OR:                                                                            \
		return shmem_ctx_##N##_atomic_fetch_or(ctx, (T *)word, (T)operand, pe);         \
	default:                                                                                \
		return shmem_ctx_##N##_atomic_fetch_xor(ctx, (T *)word, (T)operand, pe);        \
	}

inline uint64_t atomic_on_host(const char *call, atomic_op op, const void *word, size_t size,
			       uint64_t operand, uint64_t cond, int pe)
{
	shmem_ctx_t ctx = host().ctx;

	locate_atomic(call, op, word, size, stand_in(call, pe));
	if (size == 4)
		SHMEMDEV_APPLY(uint32, uint32_t)
	SHMEMDEV_APPLY(uint64, uint64_t)
}

#undef SHMEMDEV_APPLY

inline void signal_on_host(const char *call, const signal_update &signal, int pe)
{
	locate_signal(call, signal, stand_in(call, pe));
	atomic_on_host(call, signal.op == SHMEM_SIGNAL_ADD ? AMO_ADD : AMO_SET, signal.word,
		       sizeof(uint64_t), signal.value, 0, pe);
}

} // namespace gpu
} // namespace shmemdev

#endif
