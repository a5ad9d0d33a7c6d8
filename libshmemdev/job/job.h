/* SPDX-License-Identifier: MIT */
/*
 * A job is a set of PEs with their memory, teams and requests. A process can be in any number of
 * them; that of shmem_init() is one static instance. Every layer keeps its state here, or behind
 * a pointer here, and reaches it from a context or a group.
 *
 * A job's first error is sticky. Code below api/ records it with job_fail() and returns JOB_FAILED,
 * and from then on every wait of the job returns that too. Only closing the job remains.
 */
#ifndef SHMEMDEV_JOB_JOB_H
#define SHMEMDEV_JOB_JOB_H

#include <pthread.h>
#include <signal.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/tuning.h"
#include "base/vars.h"
#include "job/segment.h"
#include "shmemdev/comm.h"
#include "shmemdev/resilience.h"
#include "status/jobfile.h"

/* After the other SHMEMX_ERR_ codes, the job goes on. */
#define JOB_FAILED SHMEMX_ERR_COMM

struct job;

enum phase {
	PHASE_FRESH,
	PHASE_STARTING,
	PHASE_RUNNING,
	PHASE_FINALIZED,
	PHASE_FORKED, /* in the child of a PE, which is no member of the job */
};

/* How a PE has gone from a communicator */
enum departure {
	PE_PRESENT,
	PE_LEFT,
	PE_DIED,
	PE_UNREACHABLE, /* and so it may yet be running */
};

/* A breach of the standard that other libraries let pass */
enum lapse {
	LAPSE_INNER_FREE,
	LAPSE_LONE_FREE,
	LAPSE_UNEVEN_SIZES,
	LAPSE_ODD_ALIGNMENT,
	LAPSE_LATE_QUERY,
	LAPSE_MPI_LEFT,
	SAFE_LAPSES, /* Those above have a safe reading. The rest may spoil a result. */
	LAPSE_OVERLAP = SAFE_LAPSES,
	LAPSES
};

/* How the PEs reach each other before there is a heap */
struct boot_ops {
	/*
	 * Gives each PE everyone's @bytes, in rank order, unless its @all is NULL. With no bytes it is a
	 * barrier of the living.
	 */
	int (*allgather)(struct job *job, const char *call, const void *mine, void *all,
			 size_t bytes);
	void (*leave)(struct job *job); /* or NULL */
	void (*part)(struct job *job,
		     bool failed); /* or NULL: tells the launcher that the job ends */
};

/* The module's watchdog. See SHMEMDEV_WATCH_WAIT. */
struct watchdog_ops {
	void (*watch)(struct job *job, const char *call, uint64_t waited, uint64_t limit);
	void (*unwatch)(struct job *job);
	/* The process is about to end with its job, which is no death. */
	void (*farewell)(struct job *job);
};

/* What waits and reports need of the network */
struct network_ops {
	/* A thread that waits drives it. Returns false if that thread should yield the CPU. */
	bool (*poll)(struct job *job);
	void (*doze)(struct job *job, bool asleep);
	/* Calls @read on a job file with the other hosts' records filled in, as far as they answer. */
	void (*read_status)(struct job *job, void (*read)(const struct jobfile *, void *),
			    void *arg);
	void (*announce_end)(struct job *job, enum shmemdev_end_kind kind, int status);
	/* Tells the other hosts of the departure of @pe. */
	void (*announce_departure)(struct job *job, int pe, enum departure how);
	/* Compares our clock with that of @pe, and leaves @reading alone if that does not answer. */
	void (*read_clock)(struct job *job, int pe, struct clock_reading *reading);
};

struct op;

/* A put, get or atomic that has come from another host */
struct space_request {
	int kind; /* an enum op_kind */
	size_t offset, bytes;
	const void *data; /* of a put */
	void *result; /* a get's buffer; NULL, or 8 bytes for an atomic's old value */
	uint64_t operands[2];
};

/* A communicator's space, if that is not its heap: see gpu/space.h. */
struct space_ops {
	/* A put, get or atomic of any of its contexts, which is complete on return */
	int (*apply)(struct job *job, int pe, struct op *op);
	/* Under the network's lock, so it waits for no PE */
	int (*serve)(struct job *job, int from, const struct space_request *request);
	/* The first ends its threads, and the second follows the end of all the job's others. */
	void (*stop)(struct job *job);
	void (*close)(struct job *job);
};

/*
 * Which PEs share memory. A PE's number counts through the whole job. Its local rank counts within
 * its host, and places its heap and sync blocks in that host's window.
 */
struct hosts {
	int count;
	int neighbours; /* PEs under our kernel, with which we share CPUs and memory */
	struct host {
		int first, size; /* the PE of local rank 0, and how many there are */
	} * host; /* in the order of their first PEs */
	struct host_member {
		int host, local_rank;
	} * of; /* each PE */
};

struct job_error {
	bool claimed; /* a thread is filling this in, or has */
	bool first; /* no other PE had ended the job, so it is for this one to say why */
	char message[JOBFILE_ERROR_BYTES];
	char report[12 * KIB]; /* further lines, each with its newline */
};

/* The thread that sleeps for as long as the PE is in the job: see monitor.c. */
struct monitor {
	pthread_t thread;
	struct life_list life;
	bool started, stopping;
	bool finds_deaths; /* no launcher of ours does */
	uint32_t alerts, heard;
	uint32_t departures; /* that it has acted on */
	bool takes_requests; /* for the hang report */
	bool has_hosts; /* they, and the network, are final */
};

/* What a communicator has beyond any job. Its members leave one by one, with no barrier. */
struct comm {
	shmemx_comm_config_t config;
	bool inherits_timeout; /* from a communicator, so 0 in @config means no limit */
	struct job *owner; /* NULL, or a job whose error ours is too */
	const struct job *launched; /* the process's own job, which need not run */
	int *launched_pes; /* each member's number in that, or -1 */
	/* NULL, or during a shrink: whether to give up this start */
	int (*spoilt)(void *arg);
	void *spoilt_arg;
};

struct job {
	enum phase phase;
	int rank, npes; /* @rank is -1 until it is known */
	int failed; /* 0 or JOB_FAILED. Set last, when @error is complete. */
	unsigned int spins; /* of a wait, before it first yields */
	unsigned int cpus; /* for all its PEs on this machine, by their binding and quota */
	bool checked; /* SHMEMDEV_CHECK is set on some PE */
	bool oversubscribed; /* PEs outnumber their CPUs */
	bool survives; /* the job may outlive a PE */
	bool by_quorum; /* it survives, and its PEs declare the deaths: see core/survival.c */
	bool threaded; /* threads of some PE may be in collectives at once */
	bool stores_expected; /* the program has had a pointer into another PE */
	bool batches; /* all its contexts do, as this PE has SHMEMDEV_BATCH */
	bool detours; /* route_slow() must look for a @profiler and for @space */
	uint32_t deaths; /* how many of the job's the PEs have agreed on */
	struct jobfile_pe *shared; /* our record in @file, once the rank is ours */
	struct profiler *profiler; /* NULL unless this PE is being profiled */
	struct group *world;
	struct group *living; /* the world less the dead, who allocate and finalize */
	struct ctx *ctx; /* the default context */
	struct jobfile file;
	struct segment segments[SEGMENTS];
	int user_segments; /* how many of them, from the first, the program can name */
	struct hosts hosts;
	shmemx_level_t reach; /* payloads for PEs further away take the ring */
	size_t offload_bytes; /* and so do non-blocking transfers of this size and up */
	struct tuning tuning; /* the same on all PEs */
	uint64_t timeout; /* of a wait, or 0. Any thread may change it. */
	int threads, most_threads; /* in our crew, and in the largest of the job's */
	cpu_set_t spare; /* CPUs to which no PE is bound, for our threads; there may be none */

	/* Chosen when the job is made */
	struct comm *comm; /* NULL for the process's own job */
	const struct crew *crew; /* NULL, or the caller's threads for large reductions */
	const struct boot_ops *boot;
	const struct boot_ops *first_boot; /* what @boot was before the quorum took over */
	const struct lock_ops *locks;
	const struct watchdog_ops *watchdog; /* or NULL */
	const struct network_ops *network; /* or NULL */
	/*
	 * Set by the job's maker if the job owns the process. Only the monitor calls it, once the job
	 * has failed or is over, and it does not return.
	 */
	void (*terminate)(void);

	/* Each is private to its layer. */
	void *boot_state;
	struct window *window;
	struct statics *statics;
	struct allocator *allocator;
	uint64_t empty_allocations; /* how often this PE has asked for 0 bytes */
	struct alloc_check *alloc_check;
	struct rings *rings;
	struct net *net; /* NULL on one host */
	struct teams *teams;
	struct queue *backlogs;
	struct hierarchy *set_hierarchies;
	struct messages *messages;
	struct streams *streams;
	struct progress *progress;
	void *held_locks;
	struct hold *holds;

	/* See progress/ */
	struct waiter *watched; /* the module times one wait of each PE */
	struct shmemdev_status_more_waits *more_waits;
	uint64_t attention; /* grows whenever the program posts, tests or waits for a request */

	pthread_mutex_t lock; /* for short, rare updates; nothing is taken under it */
	shmemx_error_handler_t handler;
	void *handler_arg;
	struct monitor monitor;
	struct vars vars;
	char tuning_source[TUNING_PATH_BYTES]; /* on PE 0, for SHMEM_INFO */
	struct job_error error;
	bool warned[LAPSES];
	const struct space_ops *space; /* or NULL */
	struct gpu_space *gpu;
};

/* 0 or JOB_FAILED. Pairs with record() in error.c. */
ALWAYS_INLINE int job_error(const struct job *job)
{
	return load_acquire(&job->failed);
}

/*
 * Records the job's error, as "PE 2: call: text", unless it has one, and returns JOB_FAILED. On the
 * first PE to fail, @explain may add lines by job_report_line() while all are as they were.
 */
COLD int job_fail_with(struct job *job, void (*explain)(struct job *job, const void *arg),
		       const void *arg, const char *call, const char *format, ...) PRINTF(5, 6);
#define job_fail(job, ...)                                   \
	({                                                   \
		job_fail_with(job, NULL, NULL, __VA_ARGS__); \
		JOB_FAILED;                                  \
	})
void job_report_line(struct job *job, const char *format, ...) PRINTF(2, 3);

/* job_error(), which first notes whether another PE has ended the job. */
int job_check_end(struct job *job, const char *call);

/* The same, but it also notes an end that the other PE has only begun to tell of. */
int job_check_claim(struct job *job, const char *call);

/* Asks a communicator's caller whether a wait is to stop, and if so fails the job. */
int job_check_interruption(struct job *job, const char *call);

/* Makes the job fail on this PE alone and in silence, so that closing it waits for nobody. */
void job_retire(struct job *job);

/* Lets the other PEs know that this one has ended the job, which it must have claimed. */
void job_release(struct job *job, enum shmemdev_end_kind kind, int status);

/* These ask the program's error handler, and return 0 if it says to go on. @pe may be -1. */
COLD int job_timed_out(struct job *job, const char *call, int pe, uint64_t waited,
		       const char *message);
COLD int job_lost_pe(struct job *job, const char *call, int pe, uint64_t waited);

static inline uint64_t job_timeout(const struct job *job)
{
	return load_relaxed(&job->timeout);
}

/* How long a wait lasts before it is reported, or 0 */
static inline uint64_t job_report_after(const struct job *job)
{
	return job->vars.report_after.set ? job->vars.report_after.value : 60 * SEC;
}

/* The limit and where it is from, as in "SHMEMDEV_TIMEOUT=2s" */
struct timeout_words {
	char text[160];
} timeout_words(const struct job *job);

/* Reads the variables, and lets a communicator's configuration override them. */
int job_load_settings(struct job *job, const char *call);
void job_set_timeout(struct job *job, double seconds);

/* Prints "shmemdev: PE 2: call: text". */
void job_warn(const struct job *job, const char *call, const char *format, ...) PRINTF(3, 4);
#define job_debug(job, ...) \
	(unlikely((job)->vars.debug.value) ? job_warn(job, __VA_ARGS__) : (void)0)

/* A communicator has no older programs to be lenient with. */
static inline bool job_is_tolerant(const struct job *job)
{
	return !job->checked && !job->comm;
}

/*
 * Fails a job that is not tolerant. Otherwise it returns 0, and the first time for each @lapse PE 0
 * warns of the mistake and says what @reading it gets. If the lapse is not a safe one, any PE does.
 */
COLD int job_tolerate(struct job *job, enum lapse lapse, const char *reading, const char *call,
		      const char *format, ...) PRINTF(5, 6);

/* Calls @read on the records of all PEs. Across hosts it may take a second. */
void job_read_status(struct job *job, void (*read)(const struct jobfile *, void *), void *arg);
void job_print_report(struct job *job);

/* Zeroed memory for free(); NULL after an error. The second starts on a pair of cache lines. */
void *job_alloc(struct job *job, const char *call, size_t count, size_t size);
void *job_alloc_aligned(struct job *job, const char *call, size_t size);

/* Every PE's @bytes, for free(); NULL after an error. */
void *job_allgather(struct job *job, const char *call, const void *mine, size_t bytes);
int job_boot_barrier(struct job *job, const char *call);

/* Raises ulimit -n for @wanted more open files, and fails if there is no room for @needed. */
int job_require_descriptors(struct job *job, const char *call, const char *why, int needed,
			    int wanted);

#define THREAD_REFUSED "cannot start a thread: %s; check ulimit -u"

/* Starts a thread of the library, which takes none of the program's signals. Returns an errno. */
int thread_create(pthread_t *thread, const char *name, void *(*run)(void *), void *arg);
bool thread_is_ours(void);
/* Threads that another library starts between these two take none either, and count as ours below. */
void threads_adopt_begin(sigset_t *saved);
void threads_adopt_end(const sigset_t *saved);
/* From a thread of ours. Threads that @function starts are the program's. */
void thread_call_program(void (*function)(void *arg), void *arg);
/* Whether the program has no thread left, but for the caller */
bool threads_are_all_ours(void);
bool thread_is_being_joined(void);

/* thread_create() for a thread of @job */
int thread_start(struct job *job, pthread_t *thread, const char *name, void *(*run)(void *),
		 void *arg);
/* The same for one that the job cannot do without. Returns 0 or JOB_FAILED. */
int thread_require(struct job *job, const char *call, pthread_t *thread, const char *name,
		   void *(*run)(void *), void *arg);

int monitor_start(struct job *job, const char *call, bool finds_deaths);
/* Returns once the other PEs would notice our death. */
void monitor_expect_departures(struct job *job);
/* Between these two, that of PE 0 prints the hang report when oshrun asks by REPORT_SIGNAL. */
void monitor_take_requests(struct job *job);
void monitor_refuse_requests(struct job *job);
/* From now on the quorum looks for deaths. */
void monitor_ignore_deaths(struct job *job);
/* Returns once the monitor has ended all that it began before it could see our earlier stores. */
void monitor_synchronize(struct job *job);
void monitor_stop(struct job *job);
/* The job has failed. */
void monitor_alert(struct job *job);

/* PEs with equal @ids share a host. With NULL, all do. */
int hosts_assign(struct job *job, const char *call, const uint64_t *ids);
void hosts_forget(struct job *job);

static inline int host_of(const struct job *job, int pe)
{
	return job->hosts.of[pe].host;
}

static inline int local_rank_of(const struct job *job, int pe)
{
	return job->hosts.of[pe].local_rank;
}

static inline struct host host_around(const struct job *job, int pe)
{
	return job->hosts.host[host_of(job, pe)];
}

/* How many PEs this host has */
static inline size_t local_size(const struct job *job)
{
	return (size_t)host_around(job, job->rank).size;
}

static inline bool job_leads_host(const struct job *job)
{
	return !local_rank_of(job, job->rank);
}

static inline bool pe_is_remote(const struct job *job, int pe)
{
	return host_of(job, pe) != host_of(job, job->rank);
}

/* The PEs of other job files have none here, and all share one that stands in. */
static inline struct jobfile_pe *record_of(const struct job *job, int pe)
{
	return jobfile_record(&job->file, pe);
}

/* Whether @pe has another job file */
static inline bool pe_is_elsewhere(const struct job *job, int pe)
{
	return job->file.places[pe].host != job->file.places[job->rank].host;
}

/* For messages */
static inline const char *host_name(const struct job *job, int pe)
{
	const char *name = job->file.names[job->file.places[pe].host];

	return *name ? name : "this host";
}

static inline uint32_t *death_word(const struct job *job, int pe)
{
	return pe_is_elsewhere(job, pe) ? &job->file.places[pe].death :
					  &record_of(job, pe)->status.death;
}

/* The bootstrap rounds that @pe has entered, as far as this host has heard */
static inline uint64_t rounds_of(const struct job *job, int pe)
{
	return pe_is_elsewhere(job, pe) ? load_ordered(&job->file.places[pe].rounds) :
					  load_ordered(&record_of(job, pe)->rounds);
}

/*
 * In a job that outlives its PEs, oshrun or the quorum declares deaths, and numbers them, so all PEs
 * see one order. A death is "settled" once the PEs have agreed on it, in shmemx_shrink().
 *
 * Returns 0, or the death's number. Pairs with declare_death(); the PE's memory is then final.
 */
static inline uint32_t death_of(const struct job *job, int pe)
{
	return load_acquire(death_word(job, pe));
}

static inline bool death_is_settled(const struct job *job, int pe)
{
	return job->deaths && death_of(job, pe) - 1 < job->deaths;
}

static inline bool deaths_are_pending(const struct job *job)
{
	return load_acquire(&job->file.head->status.deaths) > job->deaths;
}

/* The PE of death @number, or -1. */
int death_victim(const struct job *job, uint32_t number);

/* Whether @pe will enter no collective any more: it is dead, or waits for us in a recovery. */
static inline bool pe_is_lost(const struct job *job, int pe)
{
	return job->survives &&
	       (death_of(job, pe) || rounds_of(job, pe) > load_relaxed(&job->shared->rounds));
}

/*
 * Ask before looking for what @pe has sent: one that has sent it may go afterwards. If that look is
 * in vain too, job_fail_without() is due.
 */
static inline enum departure departure_of(const struct job *job, int pe)
{
	return (enum departure)load_acquire(&job->file.places[pe].departure);
}

static inline bool job_has_departures(const struct job *job)
{
	return unlikely(load_acquire(&job->file.head->departures));
}

void departure_note(struct job *job, int pe, enum departure how);
COLD int job_fail_without(struct job *job, const char *call, int pe);
/* The PE that speaks and listens for @host, or -1 if all have gone */
int first_present_on(const struct job *job, int host);

/* OFFSET_NONE if the range is not symmetric and writable. */
ALWAYS_INLINE uint64_t symmetric_offset(const struct job *job, const void *address, size_t bytes)
{
	size_t offset = (uintptr_t)address - (uintptr_t)job->segments[SEGMENT_HEAP].start;

	if (range_admits(offset, bytes, job->segments[SEGMENT_HEAP].size))
		return offset;
	return segments_find(job->segments, job->user_segments, address, bytes);
}

static inline char *symmetric_address(const struct job *job, uint64_t offset)
{
	return load_relaxed(&job->segments[segment_of(offset)].start) + offset_within(offset);
}

#endif
