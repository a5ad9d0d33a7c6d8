// SPDX-License-Identifier: MIT
/*
 * The watchdog. The log takes ten lines of a kind in five seconds, so the module is loaded afresh,
 * and the tests that make more events than that come last.
 */
#include <kselftest_harness.h>
#include <poll.h>

#include "genl.h"
#include "rings.h"
#include "witness.h"

#define SHORT (30 * MS)
#define HOUR (3600000 * MS)

static const struct {
	const char *counter, *traced;
} kinds[] = {
	[SHMEMDEV_EVENT_PE_DIED] = { "deaths", "pe_died" },
	[SHMEMDEV_EVENT_JOIN_TIMEOUT] = { "join_timeouts", "join_timeout" },
	[SHMEMDEV_EVENT_DESC_TIMEOUT] = { "timeouts", "desc_timeout" },
	[SHMEMDEV_EVENT_WAIT_TIMEOUT] = { "wait_timeouts", "wait_timeout" },
};

/* Rank 0 of a job of four, and what it needs to tell an event from what went before. */
struct observer {
	int fd, log;
	struct shmemdev_job_create job;
	uint64_t began;
	long counts[ARRAY_SIZE(kinds)];
};

/* A limit that leaves the test time to act before it passes */
static uint64_t room(void)
{
	return 60 * MS * strtoul(getenv("SLOW") ?: "10", NULL, 10);
}

static struct observer observe(uint64_t join_timeout)
{
	struct observer observer = {
		.fd = open_device(),
		.log = open_log(),
		.job = { .size = sizeof(observer.job), .nr_pes = 4, .heap_stride = CHUNK },
		.began = now(),
	};

	for (size_t type = SHMEMDEV_EVENT_PE_DIED; type < ARRAY_SIZE(kinds); type++)
		observer.counts[type] = statistic(kinds[type].counter);
	observer.job.join_timeout_ns = join_timeout;
	require(!call(observer.fd, SHMEMDEV_JOB_CREATE, &observer.job));
	return observer;
}

static int join_as(const struct observer *observer, uint32_t rank)
{
	int fd = open("/dev/shmem0", O_RDWR);

	require(fd >= 0 && !join(fd, &observer->job, rank));
	return fd;
}

static int poll_for(int fd, uint64_t ns)
{
	struct pollfd entry = { .fd = fd, .events = POLLIN };

	require(poll(&entry, 1, ns / MS) >= 0);
	return entry.revents;
}

static int read_event(int fd, struct shmemdev_event *event)
{
	ssize_t length = read(fd, event, sizeof(*event));

	require(length < 0 || length == sizeof(*event));
	return length < 0 ? -errno : 0;
}

/* Awaits the job's only event, finds it in the counter, the log and the trace, and returns it. */
static struct shmemdev_event reported(const struct observer *observer, uint32_t type, uint32_t rank,
				      const char *words)
{
	struct shmemdev_event event;
	char line[128];

	require(poll_for(observer->fd, 20000 * MS) == POLLIN && !read_event(observer->fd, &event));
	require(event.type == type && event.rank == rank && event.sequence == 0);
	require(event.time >= observer->began && event.time <= now());
	require(!poll_for(observer->fd, 0));
	require(statistic(kinds[type].counter) == observer->counts[type] + 1);
	snprintf(line, sizeof(line), "shmem0: job %llu: %s", observer->job.job_id, words);
	require(is_logged(observer->log, line));
	require(!has_tracing() || traced("shmemdev_watchdog: job=%llu rank=%u event=%s",
					 observer->job.job_id, rank, kinds[type].traced) == 1);
	return event;
}

static bool stays_quiet(const struct observer *observer)
{
	bool quiet = !poll_for(observer->fd, 4 * SHORT);

	for (size_t type = SHMEMDEV_EVENT_PE_DIED; type < ARRAY_SIZE(kinds); type++)
		quiet &= statistic(kinds[type].counter) == observer->counts[type];
	return quiet && !is_logged(observer->log, "shmem0: job");
}

static void end_wait(int fd)
{
	struct shmemdev_wait cmd = { .size = sizeof(cmd), .flags = SHMEMDEV_WAIT_OVER };

	require(!call(fd, SHMEMDEV_WATCH_WAIT, &cmd));
}

/* Leaves a process that holds the caller's descriptors until @pipe is closed everywhere else. */
static void leak_descriptors(const int pipe[2])
{
	char byte;

	if (spawn())
		return;
	close(pipe[1]);
	_exit(read(pipe[0], &byte, 1));
}

enum ending {
	KILL,
	EXIT,
	EXEC,
	CLOSE
};

static void end_by(enum ending ending, int fd)
{
	if (ending == KILL)
		raise(SIGKILL);
	if (ending == EXIT)
		_exit(0);
	if (ending == EXEC)
		execlp("sleep", "sleep", "100", NULL);
	require(ending == CLOSE && !close(fd));
	pause();
}

FIXTURE(death)
{
	struct observer observer;
	int pipe[2];
};

FIXTURE_VARIANT(death)
{
	enum ending ending;
	bool leaked;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(death, kill) { KILL, false };
FIXTURE_VARIANT_ADD(death, kill_leaked) { KILL, true };
FIXTURE_VARIANT_ADD(death, exit) { EXIT, false };
FIXTURE_VARIANT_ADD(death, exit_leaked) { EXIT, true };
FIXTURE_VARIANT_ADD(death, exec) { EXEC, false };
FIXTURE_VARIANT_ADD(death, exec_leaked) { EXEC, true };
FIXTURE_VARIANT_ADD(death, close) { CLOSE, false };
/* clang-format on */

FIXTURE_SETUP(death)
{
	self->observer = observe(0);
	require(!pipe(self->pipe));
}

FIXTURE_TEARDOWN(death)
{
	leave(self->observer.fd);
}

TEST_F(death, is_reported)
{
	pid_t child = spawn_tied();

	if (!child) {
		int fd = join_as(&self->observer, 2);

		if (variant->leaked)
			leak_descriptors(self->pipe);
		else
			fcntl(fd, F_SETFD, FD_CLOEXEC);
		end_by(variant->ending, fd);
	}
	EXPECT_EQ(0, reported(&self->observer, SHMEMDEV_EVENT_PE_DIED, 2, "PE 2 died").value);
	kill(child, SIGKILL);
	reap(child);
}

FIXTURE(job)
{
	struct observer observer;
};

FIXTURE_SETUP(job)
{
	self->observer = observe(0);
}

FIXTURE_TEARDOWN(job)
{
	leave(self->observer.fd);
	change_setting(SHMEMDEV_SETTING_WAIT_TIMEOUT, 0);
}

TEST_F(job, leaving_is_no_death)
{
	struct shmemdev_job_leave later = { sizeof(later), SHMEMDEV_LEAVE_AT_EXIT };
	pid_t child = spawn();

	if (!child) {
		int fd = join_as(&self->observer, 1);

		require(!leave(join_as(&self->observer, 2)));
		require(!call(fd, SHMEMDEV_JOB_LEAVE, &later));
		_exit(try_map(fd, MAP_SHARED, 0, PAGE));
	}
	EXPECT_EQ(0, reap(child));
	EXPECT_TRUE(stays_quiet(&self->observer));
}

TEST_F(job, late_joiner_reads_earlier_events)
{
	struct shmemdev_event event;
	int late;

	close(join_as(&self->observer, 1));
	late = join_as(&self->observer, 2);
	ASSERT_EQ(0, read_event(late, &event));
	EXPECT_EQ(1, event.rank);
	EXPECT_EQ(event.time,
		  reported(&self->observer, SHMEMDEV_EVENT_PE_DIED, 1, "PE 1 died").time);
	leave(late);
}

TEST_F(job, descriptor_deadline)
{
	struct engine engine = engine_of(join_as(&self->observer, 3), 4);
	const char *words = "a descriptor of PE 3 timed out";

	EXPECT_EQ(0, execute(&engine.normal, due(now() + HOUR, fence())));
	EXPECT_EQ(-ETIMEDOUT, execute(&engine.normal, due(1, copy(zeros(8), zeros(8), 8))));
	EXPECT_EQ(~1ULL, reported(&self->observer, SHMEMDEV_EVENT_DESC_TIMEOUT, 3, words).value);
	leave(engine.device);
}

TEST_F(job, wait_limit_gives_one_event)
{
	const char *words = "PE 0 has waited ";
	struct shmemdev_event event;

	ASSERT_EQ(0, watch_wait(self->observer.fd, HOUR, HOUR + SHORT, "shmem_barrier_all"));
	event = reported(&self->observer, SHMEMDEV_EVENT_WAIT_TIMEOUT, 0, words);
	EXPECT_LE(HOUR + SHORT, event.value);
	EXPECT_GE(HOUR + now() - self->observer.began, event.value);

	ASSERT_EQ(0, watch_wait(self->observer.fd, HOUR, 1, "shmem_barrier_all"));
	EXPECT_EQ(0, poll_for(self->observer.fd, 0));
	end_wait(self->observer.fd);
	ASSERT_EQ(0, watch_wait(self->observer.fd, HOUR, 1, "a\033[2J\n\x9b"));
	EXPECT_EQ(POLLIN, poll_for(self->observer.fd, 0));
	EXPECT_TRUE(is_logged(self->observer.log, " ms in a?[2J??\n"));
}

TEST_F(job, wait_that_ends_or_has_no_limit_gives_none)
{
	int ended = join_as(&self->observer, 1), left = join_as(&self->observer, 2);

	ASSERT_EQ(0, watch_wait(self->observer.fd, HOUR, 0, "unlimited"));
	ASSERT_EQ(0, watch_wait(ended, 0, room(), "ended"));
	end_wait(ended);
	ASSERT_EQ(0, watch_wait(left, 0, room(), "left"));
	leave(left);
	EXPECT_EQ(0, poll_for(self->observer.fd, room()));
	EXPECT_TRUE(stays_quiet(&self->observer));
	EXPECT_EQ(-ENOTCONN, watch_wait(left, 0, 0, "left"));
	leave(ended);
}

TEST_F(job, shorter_limit_of_the_device_applies)
{
	change_setting(SHMEMDEV_SETTING_WAIT_TIMEOUT, SHORT / MS);
	ASSERT_EQ(0, watch_wait(self->observer.fd, 0, HOUR, "shmem_quiet"));
	EXPECT_LE(SHORT, reported(&self->observer, SHMEMDEV_EVENT_WAIT_TIMEOUT, 0, "PE 0").value);
}

TEST_F(job, stopped_thread_is_not_overdue)
{
	pid_t child = spawn_tied();

	if (!child) {
		int fd = join_as(&self->observer, 1);

		require(!watch_wait(fd, 0, room(), "shmem_barrier_all"));
		raise(SIGSTOP);
		require(!watch_wait(fd, 0, SHORT, "shmem_barrier_all"));
		_exit(poll_for(fd, 20000 * MS) != POLLIN || leave(fd));
	}
	await_stop(child);
	EXPECT_EQ(0, poll_for(self->observer.fd, room()));
	EXPECT_TRUE(stays_quiet(&self->observer));
	kill(child, SIGCONT);
	reported(&self->observer, SHMEMDEV_EVENT_WAIT_TIMEOUT, 1, "PE 1 has waited ");
	EXPECT_EQ(0, reap(child));
}

TEST(join_timeout_names_the_lowest_missing_rank)
{
	struct observer observer = observe(room());
	const char *words = "PE 2 has not joined (2 of 4 missing)";
	struct shmemdev_event event;

	leave(join_as(&observer, 1));
	event = reported(&observer, SHMEMDEV_EVENT_JOIN_TIMEOUT, 2, words);
	EXPECT_EQ(2, event.value);
	EXPECT_LE(observer.began + room(), event.time);
	leave(observer.fd);
}

TEST(join_timeout_of_the_device_spares_a_whole_job)
{
	struct observer missing, whole;

	change_setting(SHMEMDEV_SETTING_JOIN_TIMEOUT, room() / MS);
	whole = observe(0);
	for (int rank = 1; rank < 4; rank++)
		leave(join_as(&whole, rank));
	missing = observe(0);
	change_setting(SHMEMDEV_SETTING_JOIN_TIMEOUT, 60000);
	EXPECT_EQ(3, reported(&missing, SHMEMDEV_EVENT_JOIN_TIMEOUT, 1, "PE 1 has not").value);
	EXPECT_EQ(0, poll_for(whole.fd, SHORT));
	leave(missing.fd);
	leave(whole.fd);
}

TEST(tracepoints_follow_a_job_and_its_descriptors)
{
	struct observer observer;
	struct engine engine;
	__u64 id;

	if (!has_tracing())
		SKIP(return, "this kernel has no tracing, so no test has looked for a tracepoint");
	observer = observe(0);
	id = observer.job.job_id;
	engine = engine_of(observer.fd, 4);
	EXPECT_EQ(0, execute(&engine.high, copy(zeros(PAGE), zeros(PAGE), 100)));
	expose(observer.fd, zeros(PAGE), 200, READ_WRITE);
	leave(observer.fd);
	munmap(engine.memory, engine.created.mmap_size);
	close(engine.created.fd);
	close(observer.fd);

	EXPECT_EQ(1, traced("job_create: job=%llu device=0 nr_pes=4 heap_stride=%zu", id, CHUNK));
	EXPECT_EQ(1, traced("rank: job=%llu rank=0 state=member", id));
	EXPECT_EQ(1, traced("start: job=%llu rank=0 priority=1 index=0 op=copy length=100", id));
	EXPECT_EQ(1, traced("done: job=%llu rank=0 priority=1 index=0 result=0", id));
	EXPECT_EQ(1, traced("region_create: job=%llu rank=0 region=1 length=200 rights=3", id));
	EXPECT_EQ(1, traced("region_end: job=%llu rank=0 region=1 ", id));
	EXPECT_EQ(1, traced("rank: job=%llu rank=0 state=left", id));
	eventually(traced("job_end: job=%llu ", id) == 1);
}

FIXTURE(reader)
{
	struct observer observer;
};

FIXTURE_SETUP(reader)
{
	self->observer = observe(0);
}

FIXTURE_TEARDOWN(reader)
{
}

TEST_F(reader, is_refused_unless_a_member)
{
	struct shmemdev_event event;
	int fd = open_device();
	pid_t child = spawn();

	if (!child)
		_exit(read_event(self->observer.fd, &event) != -EPERM);
	EXPECT_EQ(0, reap(child));
	EXPECT_EQ(-ENOTCONN, read_event(fd, &event));
	EXPECT_EQ(POLLERR, poll_for(fd, 0));
	leave(self->observer.fd);
	EXPECT_EQ(-ENOTCONN, read_event(self->observer.fd, &event));
	EXPECT_EQ(POLLERR, poll_for(self->observer.fd, 0));
}

TEST_F(reader, gets_whole_events_and_loses_none_to_a_bad_buffer)
{
	char *unwritable = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct shmemdev_event events[3];
	int fd = self->observer.fd;

	ASSERT_EQ(0, fcntl(fd, F_SETFL, O_NONBLOCK));
	EXPECT_EQ(-EAGAIN, read_event(fd, events));
	for (int rank = 1; rank < 4; rank++)
		close(join_as(&self->observer, rank));
	EXPECT_EQ(-1, read(fd, events, sizeof(*events) - 1));
	EXPECT_EQ(EINVAL, errno);
	EXPECT_EQ(-EFAULT, read_event(fd, (void *)unwritable));
	EXPECT_EQ(2 * sizeof(*events), read(fd, events, sizeof(events) - 1));
	EXPECT_EQ(1, events[0].rank);
	EXPECT_EQ(2, events[1].rank);
	EXPECT_EQ(sizeof(*events), read(fd, events, sizeof(events)));
}

static void *read_to_the_end(void *fd)
{
	struct shmemdev_event event;

	require(!read_event(*(int *)fd, &event) && event.rank == 1);
	require(read_event(*(int *)fd, &event) == -ENOTCONN);
	return NULL;
}

TEST_F(reader, sleeps_until_an_event_or_its_own_leaving)
{
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, read_to_the_end, &self->observer.fd));
	usleep(SHORT / 1000);
	close(join_as(&self->observer, 1));
	eventually(!poll_for(self->observer.fd, 0));
	usleep(SHORT / 1000);
	leave(self->observer.fd);
	EXPECT_EQ(0, pthread_join(thread, NULL));
}

TEST_F(reader, sees_a_gap_after_an_overflow)
{
	static struct shmemdev_event events[300];
	const long made = ARRAY_SIZE(events);
	long kept;

	for (long i = 0; i < made; i++) {
		ASSERT_EQ(0, watch_wait(self->observer.fd, 1, 1, "flood"));
		end_wait(self->observer.fd);
	}
	kept = read(self->observer.fd, events, sizeof(events)) / (long)sizeof(*events);
	ASSERT_LE(4 + 64, kept);
	ASSERT_GT(made, kept);
	for (long i = 0; i < kept; i++)
		ASSERT_EQ(made - kept + i, events[i].sequence);
	EXPECT_EQ(self->observer.counts[SHMEMDEV_EVENT_WAIT_TIMEOUT] + made,
		  statistic("wait_timeouts"));
}

int main(int argc, char **argv)
{
	pid_t child = spawn();
	int status;

	if (!child)
		_exit(execl("selftests/dma/provider.sh", "provider.sh", "unload", NULL));
	require(!reap(child));
	set_tracing(true);
	status = test_harness_run(argc, argv);
	set_tracing(false);
	return status;
}
