// SPDX-License-Identifier: MIT
/*
 * A collective on GPU memory runs on a mirror: a copy of its buffers in private host memory. Its steps
 * copy the source there, run the ordinary collective, and copy back just what that has written. So no
 * algorithm knows of GPUs, and every form, team and layout of hosts works.
 *
 * All of it happens in steps, as a stream may write the buffers and tables after the call. One
 * collective of a group runs at a time, so the mirror is the group's.
 */
#include "coll/mirror.h"

#include <stdlib.h>

#include "coll/planner.h"

/* The bits of a collective's @aux: which buffers were in a GPU space when it was called */
#define DEST_ON_GPU 1
#define SOURCE_ON_GPU 2

struct mirror {
	struct coll inner;
	char *dest, *source; /* NULL where the caller's is in host memory, or has no bytes */
	size_t counts[]; /* of a collect, in bytes */
};

struct extents {
	size_t dest, source;
};

struct table {
	const char *name;
	const void *start;
};

/* Gives the first of the tables of @coll that is in a GPU space, or one with no name. */
static struct table table_on_gpu(const struct coll *coll)
{
	bool varies = coll->op == COLL_ALLTOALLV || coll->op == COLL_ALLGATHERV;

	if (coll->op == COLL_REDUCE_SCATTERV && gpu_range_room(coll->counts))
		return (struct table){ "counts", coll->counts };
	if (varies && gpu_range_room(coll->varying.counts))
		return (struct table){ "counts", coll->varying.counts };
	if (varies && gpu_range_room(coll->varying.offsets))
		return (struct table){ "offsets", coll->varying.offsets };
	if (varies && gpu_range_room(coll->varying.received))
		return (struct table){ "received", coll->varying.received };
	return (struct table){ 0 };
}

void mirror_release(struct group *group)
{
	if (!group->mirror)
		return;
	free(group->mirror->dest);
	free(group->mirror->source);
	free(group->mirror);
	group->mirror = NULL;
}

/* Where the last of the blocks with offsets ends */
static size_t end_of_blocks(const struct coll *coll)
{
	const struct varying *varying = &coll->varying;
	size_t end = 0;

	for (int rank = 0; rank < coll->group->size; rank++)
		if (varying->counts[rank])
			end = max_u64(end, size_add(varying->offsets[rank], varying->counts[rank]));
	return size_mul(end, coll->bytes);
}

static size_t strided_extent(const struct coll *coll, ptrdiff_t stride)
{
	size_t elements = size_mul(coll->strides.blocks, (size_t)coll->group->size);

	/* The collective itself refuses such a stride. */
	if (!elements || stride < 1)
		return 0;
	return size_mul(size_add(size_mul(elements - 1, (size_t)stride), 1), coll->bytes);
}

static int measure_varying(const struct coll *coll, struct extents *extents)
{
	const struct varying *varying = &coll->varying;
	struct tally tally;

	if (require_counts(coll, coll->op == COLL_REDUCE_SCATTERV ? coll->counts : varying->counts,
			   &tally))
		return JOB_FAILED;
	if (coll->op == COLL_REDUCE_SCATTERV)
		*extents = (struct extents){ tally.ours.bytes, tally.total };
	else if (coll->op == COLL_ALLGATHERV)
		*extents = (struct extents){ varying->offsets ? end_of_blocks(coll) : tally.total,
					     tally.ours.bytes };
	else
		*extents = (struct extents){ size_mul(varying->capacity, coll->bytes),
					     varying->offsets ? end_of_blocks(coll) : 0 };
	return 0;
}

/* How far this member's use of each buffer goes */
static int measure(const struct coll *coll, struct extents *extents)
{
	size_t one = coll->bytes, all = size_mul(one, (size_t)coll->group->size);
	int rank = coll->group->rank;

	*extents = (struct extents){ one, one };
	switch (coll->op) {
	case COLL_BROADCAST:
		extents->source = rank == coll->root ? one : 0;
		break;
	case COLL_FCOLLECT:
		extents->dest = all;
		break;
	case COLL_GATHER:
		extents->dest = rank == coll->root ? all : 0;
		break;
	case COLL_SCATTER:
		extents->source = rank == coll->root ? all : 0;
		break;
	case COLL_ALLTOALL:
		*extents = (struct extents){ all, all };
		break;
	case COLL_ALLTOALLS:
		*extents = (struct extents){ strided_extent(coll, coll->strides.dest),
					     strided_extent(coll, coll->strides.source) };
		break;
	case COLL_REDUCE_ROOT:
		extents->dest = rank == coll->root ? one : 0;
		break;
	case COLL_REDUCE_SCATTER:
		extents->source = all;
		break;
	case COLL_ALLTOALLV:
	case COLL_ALLGATHERV:
	case COLL_REDUCE_SCATTERV:
		return measure_varying(coll, extents);
	default:
		break;
	}
	return 0;
}

static int reserve(const struct coll *coll, const void *buffer, size_t bytes, char **copy)
{
	size_t room = gpu_range_room(buffer);
	struct job *job = coll->group->job;

	if (!room)
		return job_fail(job, coll->call, "the GPU space of the buffer at %p was destroyed",
				buffer);
	if (bytes > room)
		return job_fail(job, coll->call,
				"the %zu bytes at address %p are not in the GPU space", bytes,
				buffer);
	*copy = bytes ? job_alloc(job, coll->call, 1, bytes) : NULL;
	return bytes && !*copy ? JOB_FAILED : 0;
}

/* Gives the inner collective of @coll, which is described, buffers in host memory, and initialises it. */
static int load(const struct coll *coll)
{
	struct group *group = coll->group;
	struct mirror *mirror = group->mirror;
	struct coll *inner = &mirror->inner;
	struct extents extents;

	if (measure(inner, &extents))
		return JOB_FAILED;
	if (coll->aux & DEST_ON_GPU) {
		if (reserve(inner, inner->dest, extents.dest, &mirror->dest))
			return JOB_FAILED;
		inner->dest = mirror->dest;
	}
	if (coll->aux & SOURCE_ON_GPU) {
		if (reserve(inner, inner->source, extents.source, &mirror->source) ||
		    gpu_range_copy(
			    group->job, inner->call, inner->source,
			    &(struct gpu_copy){ mirror->source, inner->source, extents.source, 1 }))
			return JOB_FAILED;
		inner->source = mirror->source;
	}
	return coll_init(inner, group);
}

/* Copies back @rows runs of @bytes, which are @pitch apart from @offset on. */
static int store_rows(const struct coll *coll, size_t offset, size_t bytes, size_t rows,
		      ptrdiff_t pitch)
{
	if (!bytes)
		return 0;
	return gpu_range_copy(coll->group->job, coll->call, coll->dest,
			      &(struct gpu_copy){ coll->dest + offset,
						  coll->group->mirror->dest + offset, bytes, rows,
						  pitch, pitch });
}

/* The gaps of dest are not ours to write: a kernel or a peer may be using them. */
static int store(const struct coll *coll, const struct coll *inner)
{
	const struct varying *varying = &inner->varying;
	int size = coll->group->size, err = 0;
	struct extents extents;
	size_t total = 0;

	if (inner->op == COLL_ALLTOALLS)
		return store_rows(coll, 0, coll->bytes, coll->strides.blocks * (size_t)size,
				  coll->strides.dest * (ptrdiff_t)coll->bytes);
	if (inner->op == COLL_ALLTOALLV) {
		for (int rank = 0; rank < size; rank++)
			total = size_add(total, varying->received[rank]);
		return store_rows(coll, 0, total > varying->capacity ? 0 : total * coll->bytes, 1,
				  0);
	}
	if (inner->op != COLL_ALLGATHERV || !varying->offsets)
		return measure(inner, &extents) ?: store_rows(coll, 0, extents.dest, 1, 0);
	for (int rank = 0; !err && rank < size; rank++)
		err = store_rows(coll, varying->offsets[rank] * coll->bytes,
				 varying->counts[rank] * coll->bytes, 1, 0);
	return err;
}

static bool conclude(struct coll *coll, int err)
{
	return !err || group_break(coll->group, err);
}

static bool step_open(struct coll *coll)
{
	struct group *group = coll->group;
	size_t counts = coll->op == COLL_COLLECT ? sizeof(size_t) * (size_t)group->size : 0;

	mirror_release(group);
	group->mirror = job_alloc(group->job, coll->call, 1, sizeof(struct mirror) + counts);
	return conclude(coll, group->mirror ? 0 : JOB_FAILED);
}

static bool step_load(struct coll *coll)
{
	coll->group->mirror->inner = *coll;
	return conclude(coll, load(coll));
}

/* Only a collect does not say how long its dest is. So it becomes two collectives that do. */
static bool step_ask_counts(struct coll *coll)
{
	struct mirror *mirror = coll->group->mirror;

	coll_describe(&mirror->inner, coll->call, COLL_FCOLLECT, mirror->counts, &coll->bytes,
		      sizeof(coll->bytes));
	return conclude(coll, coll_init(&mirror->inner, coll->group));
}

static bool step_load_counted(struct coll *coll)
{
	struct mirror *mirror = coll->group->mirror;

	coll_describe(&mirror->inner, coll->call, COLL_ALLGATHERV, coll->dest, coll->source, 1);
	mirror->inner.varying = (struct varying){ .counts = mirror->counts };
	return conclude(coll, load(coll));
}

/* Runs one inner step, and comes again for the next. So each wait is timed and reported by itself. */
static bool step_run(struct coll *coll)
{
	struct coll *inner = &coll->group->mirror->inner;
	bool done;

	inner->spinning = coll->spinning;
	inner->deadline = coll->deadline;
	done = (*inner->step)(inner);
	/* For the hang report */
	coll->signal = inner->signal;
	coll->detail = inner->detail;
	coll->result = inner->result;
	if (done && *++inner->step)
		coll->step--;
	return done;
}

static bool step_store(struct coll *coll)
{
	struct mirror *mirror = coll->group->mirror;
	int err = mirror->dest ? store(coll, &mirror->inner) : 0;

	mirror_release(coll->group);
	return conclude(coll, err);
}

static int plan_mirrored(struct coll *coll)
{
	static coll_step *const plain[] = { step_open, step_load, step_run, step_store, NULL };
	static coll_step *const counted[] = {
		step_open, step_ask_counts, step_run, step_load_counted, step_run, step_store, NULL
	};
	struct table table = table_on_gpu(coll);
	struct job *job = coll->group->job;

	coll->aux = (gpu_range_room(coll->dest) ? DEST_ON_GPU : 0) |
		    (gpu_range_room(coll->source) ? SOURCE_ON_GPU : 0);
	if (!coll->aux && !table.name)
		return ordinary_planner.plans[coll->op](coll);
	if (table.name && require_host_memory(job, coll->call, table.name, table.start))
		return JOB_FAILED;
	if (coll->group->psync)
		return job_fail(job, coll->call,
				"an active set cannot use memory of a GPU space; use a team");
	coll->crew = NULL;
	return coll_choose(coll,
			   coll->op == COLL_COLLECT && (coll->aux & DEST_ON_GPU) ? counted : plain,
			   coll->bytes, 0, 0);
}

/* Keeps the planner in step with the ranges, when threads make and destroy spaces at once. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void mirror_follow_ranges(void)
{
	static const struct planner mirroring = {
		{ [COLL_BARRIER] = plan_barrier, [COLL_BROADCAST... COLL_EXSCAN] = plan_mirrored }
	};

	pthread_mutex_lock(&lock);
	/* Whatever hands an address of a new space to another thread orders this store too. */
	store_relaxed(&planner, gpu_ranges_exist() ? &mirroring : &ordinary_planner);
	pthread_mutex_unlock(&lock);
}

void mirror_forget_parent(void)
{
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	planner = &ordinary_planner;
}
