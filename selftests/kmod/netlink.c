// SPDX-License-Identifier: MIT
/* The generic netlink family. selftests/shmemtool/ shows what each setting does to a job. */
#include <kselftest_harness.h>
#include <sched.h>

#include "genl.h"
#include "rings.h"

#define MANY 300

static uint64_t device_value(struct genl *genl, int nest, int type)
{
	struct message request = device_request(genl, SHMEMDEV_MSG_DEVICE_GET, 0), reply = {};

	require(!ask(genl, &request, &reply));
	return number_in(find_attr(attrs_of(&reply), nest), type);
}

static uint64_t get_setting(struct genl *genl, int type)
{
	return device_value(genl, SHMEMDEV_A_SETTINGS, type);
}

/* Counts a dump's messages about @job, and copies the first @room of them to @found. */
static int dump_job(struct genl *genl, uint8_t cmd, uint64_t job, struct message *found, int room)
{
	const struct message *message;
	int count = 0;

	start_dump(genl, cmd);
	while ((message = next_message(genl, 0))) {
		require(message->genl.cmd == cmd);
		if (number(message, SHMEMDEV_A_JOB) == job && count++ < room)
			memcpy(found++, message, message->header.nlmsg_len);
	}
	require(!genl->error);
	return count;
}

static const uint8_t job_dumps[] = { SHMEMDEV_MSG_JOB_GET, SHMEMDEV_MSG_PE_GET,
				     SHMEMDEV_MSG_ENGINE_GET, SHMEMDEV_MSG_EVENT_GET,
				     SHMEMDEV_MSG_REGION_GET };

/* How many of those dumps mention @job */
static int dumps_with(struct genl *genl, uint64_t job)
{
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(job_dumps); i++)
		count += !!dump_job(genl, job_dumps[i], job, NULL, 0);
	return count;
}

static bool any_dump_holds(struct genl *genl, const void *bytes, size_t size)
{
	const struct message *message;
	bool found = false;

	for (size_t i = 0; i < ARRAY_SIZE(job_dumps); i++) {
		start_dump(genl, job_dumps[i]);
		while ((message = next_message(genl, 0)))
			found |= !!memmem(message, message->header.nlmsg_len, bytes, size);
	}
	return found;
}

/* A job that every dump has something to say about */
static struct pe busy_job(void)
{
	struct pe pe = new_job(2, 0, CHUNK);
	struct engine engine = engine_of(pe.fd, 4);

	expose(pe.fd, pe.heap, PAGE, READ_WRITE);
	engine.normal.descs[0] = due(1, copy(pe.heap, pe.heap + PAGE, 8));
	engine.normal.descs[0].cookie = (uintptr_t)pe.heap;
	publish(&engine.normal, &engine.normal.shared->sq_tail, 1);
	require(!run(engine.created.fd) && engine.normal.completions[0].result == -ETIMEDOUT);
	return pe;
}

FIXTURE(family)
{
	struct genl genl;
};

FIXTURE_SETUP(family)
{
	open_genl(&self->genl);
}

FIXTURE_TEARDOWN(family)
{
	require(!seteuid(0));
	change_setting(SHMEMDEV_SETTING_RING_ENTRIES, 1024);
	change_setting(SHMEMDEV_SETTING_PINNING, 1);
}

TEST_F(family, anyone_reads_a_device)
{
	struct genl *genl = &self->genl;
	const struct message *device;

	close(new_job(1, 0, CHUNK).fd);
	become(ALICE);
	EXPECT_EQ(statistic("jobs"), device_value(genl, SHMEMDEV_A_STATS, SHMEMDEV_STAT_JOBS));
	EXPECT_EQ(1024, get_setting(genl, SHMEMDEV_SETTING_RING_ENTRIES));
	start_dump(genl, SHMEMDEV_MSG_DEVICE_GET);
	device = next_message(genl, 0);
	ASSERT_NE(NULL, device);
	EXPECT_EQ(0, number(device, SHMEMDEV_A_DEVICE));
	EXPECT_STREQ(SHMEMDEV_VERSION, text_in(attrs_of(device), SHMEMDEV_A_VERSION));
	EXPECT_EQ(NULL, next_message(genl, 0));
}

TEST_F(family, setting_needs_privilege)
{
	pid_t child = spawn();

	/* Being root of a user namespace and its network is not enough. */
	if (!child) {
		require(!unshare(CLONE_NEWUSER | CLONE_NEWNET));
		open_genl(&self->genl);
		require(get_setting(&self->genl, SHMEMDEV_SETTING_PINNING) == 1);
		_exit(try_setting(&self->genl, SHMEMDEV_SETTING_PINNING, 0) != -EPERM);
	}
	EXPECT_EQ(0, reap(child));
	become(ALICE);
	EXPECT_EQ(-EPERM, try_setting(&self->genl, SHMEMDEV_SETTING_PINNING, 0));
	EXPECT_EQ(1, get_setting(&self->genl, SHMEMDEV_SETTING_PINNING));
}

TEST_F(family, refusal_says_why_and_where)
{
	struct genl *genl = &self->genl;
	struct message request = device_request(genl, SHMEMDEV_MSG_DEVICE_GET, 7);

	EXPECT_EQ(-ENODEV, ask(genl, &request, NULL));
	EXPECT_NE(NULL, strstr(text_in(genl->ack, NLMSGERR_ATTR_MSG), "no such device"));
	EXPECT_EQ(offsetof(struct message, attrs), number_in(genl->ack, NLMSGERR_ATTR_OFFS));

	request = device_request(genl, SHMEMDEV_MSG_DEVICE_SET, 0);
	EXPECT_EQ(-EINVAL, ask(genl, &request, NULL));
	/* Before Linux 6.1, an ack can only say so in words. */
	EXPECT_TRUE(number_in(genl->ack, NLMSGERR_ATTR_MISS_TYPE) == SHMEMDEV_A_SETTINGS ||
		    strstr(text_in(genl->ack, NLMSGERR_ATTR_MSG), "missing"));

	for (uint32_t entries = 128; entries <= 32768; entries *= 256) {
		EXPECT_EQ(-EINVAL, try_setting(genl, SHMEMDEV_SETTING_RING_ENTRIES, entries));
		EXPECT_NE(NULL, strstr(text_in(genl->ack, NLMSGERR_ATTR_MSG), "power of two"));
	}
	EXPECT_EQ(-EINVAL, try_setting(genl, SHMEMDEV_SETTING_DMA_CHANNELS, 1));
	EXPECT_NE(NULL, strstr(text_in(genl->ack, NLMSGERR_ATTR_MSG), "fewer channels"));
	EXPECT_EQ(-ERANGE, try_setting(genl, SHMEMDEV_SETTING_DMA, 2));
	EXPECT_EQ(-EINVAL, try_setting(genl, 0, 0));
	EXPECT_EQ(-EINVAL, try_setting(genl, 99, 0));
	EXPECT_STRNE("", text_in(genl->ack, NLMSGERR_ATTR_MSG));
}

TEST_F(family, set_is_all_or_nothing)
{
	struct setting settings[] = {
		setting(SHMEMDEV_SETTING_PINNING, 0),
		setting(SHMEMDEV_SETTING_RING_ENTRIES, 512),
		setting(SHMEMDEV_SETTING_DMA_CHANNELS, 9),
	};
	struct pe pe = new_job(1, 0, CHUNK);

	EXPECT_EQ(-EINVAL, try_settings(&self->genl, settings, 3));
	EXPECT_EQ(0, pin(pe.fd, pe.heap, CHUNK));
	EXPECT_EQ(1024, engine_of(pe.fd, 0).created.entries);

	EXPECT_EQ(0, try_settings(&self->genl, settings, 2));
	EXPECT_EQ(0, unpin(pe.fd, pe.heap, CHUNK));
	EXPECT_EQ(-EOPNOTSUPP, pin(pe.fd, pe.heap, CHUNK));
	EXPECT_EQ(0, get_info(pe.fd).features & SHMEMDEV_FEATURE_PIN);
	EXPECT_EQ(512, engine_of(pe.fd, 0).created.entries);
}

TEST_F(family, anyone_hears_of_a_change_but_not_of_a_refusal)
{
	const struct message *notice;
	struct genl listener;

	become(ALICE);
	open_genl(&listener);
	ASSERT_EQ(0, join_group(&listener, listener.config_group));
	ASSERT_EQ(0, seteuid(0));
	EXPECT_EQ(-EINVAL, try_setting(&self->genl, SHMEMDEV_SETTING_RING_ENTRIES, 300));
	EXPECT_EQ(0, try_setting(&self->genl, SHMEMDEV_SETTING_RING_ENTRIES, 256));
	notice = next_message(&listener, MSG_DONTWAIT);
	ASSERT_NE(NULL, notice);
	EXPECT_EQ(SHMEMDEV_MSG_DEVICE_NTF, notice->genl.cmd);
	EXPECT_EQ(256, number_in(find_attr(attrs_of(notice), SHMEMDEV_A_SETTINGS),
				 SHMEMDEV_SETTING_RING_ENTRIES));
	EXPECT_EQ(NULL, next_message(&listener, MSG_DONTWAIT));
}

TEST_F(family, only_privilege_hears_events)
{
	const struct message *event;
	char longest[SHMEMDEV_CALL_SIZE] = {};
	struct genl listener;
	struct pe pe;

	ASSERT_EQ(0, join_group(&self->genl, self->genl.events_group));
	become(ALICE);
	open_genl(&listener);
	EXPECT_EQ(-EPERM, join_group(&listener, listener.events_group));
	pe = new_job(3, 2, CHUNK);
	memset(longest, 'x', sizeof(longest) - 1);
	ASSERT_EQ(0, watch_wait(pe.fd, 9 * MS, 1, longest));

	event = next_message(&self->genl, MSG_DONTWAIT);
	ASSERT_NE(NULL, event);
	EXPECT_EQ(SHMEMDEV_MSG_EVENT_NTF, event->genl.cmd);
	EXPECT_EQ(pe.job.job_id, number(event, SHMEMDEV_A_JOB));
	EXPECT_EQ(ALICE, number(event, SHMEMDEV_A_UID));
	EXPECT_EQ(2, number(event, SHMEMDEV_A_RANK));
	EXPECT_EQ(SHMEMDEV_EVENT_WAIT_TIMEOUT, number(event, SHMEMDEV_A_EVENT));
	EXPECT_LE(9 * MS, number(event, SHMEMDEV_A_VALUE));
	EXPECT_STREQ(longest, text_in(attrs_of(event), SHMEMDEV_A_CALL));
	EXPECT_EQ(NULL, next_message(&listener, MSG_DONTWAIT));
}

TEST_F(family, user_sees_only_own_jobs)
{
	uint64_t alices, bobs;
	struct message job;
	pid_t child;

	become(ALICE);
	alices = busy_job().job.job_id;
	become(BOB);
	bobs = busy_job().job.job_id;
	EXPECT_EQ(0, dumps_with(&self->genl, alices));
	EXPECT_EQ(ARRAY_SIZE(job_dumps), dumps_with(&self->genl, bobs));

	ASSERT_EQ(0, seteuid(0));
	EXPECT_EQ(ARRAY_SIZE(job_dumps), dumps_with(&self->genl, alices));
	ASSERT_EQ(1, dump_job(&self->genl, SHMEMDEV_MSG_JOB_GET, alices, &job, 1));
	EXPECT_EQ(ALICE, number(&job, SHMEMDEV_A_UID));
	EXPECT_EQ(2, number(&job, SHMEMDEV_A_NR_PES));
	EXPECT_EQ(CHUNK, number(&job, SHMEMDEV_A_HEAP_STRIDE));

	child = spawn();
	if (!child)
		_exit(unshare(CLONE_NEWUSER) || dumps_with(&self->genl, alices));
	EXPECT_EQ(0, reap(child));
}

TEST_F(family, no_token_and_no_address)
{
	struct pe pe = busy_job();

	EXPECT_TRUE(any_dump_holds(&self->genl, &pe.job.job_id, sizeof(pe.job.job_id)));
	EXPECT_FALSE(any_dump_holds(&self->genl, pe.job.token, 8));
	EXPECT_FALSE(any_dump_holds(&self->genl, pe.job.token + 8, 8));
	EXPECT_FALSE(any_dump_holds(&self->genl, &pe.heap, sizeof(pe.heap)));
}

TEST_F(family, ranks_show_their_state_pins_and_wait)
{
	struct pe pe = new_job(4, SHMEMDEV_RANK_MEMBER, CHUNK);
	struct message ranks[4], *member = &ranks[SHMEMDEV_RANK_MEMBER];

	leave(new_peer(&pe, SHMEMDEV_RANK_LEFT).fd);
	close(new_peer(&pe, SHMEMDEV_RANK_DEAD).fd);
	ASSERT_EQ(0, pin(pe.fd, pe.heap, CHUNK));
	ASSERT_EQ(0, watch_wait(pe.fd, 5000 * MS, 0, "shmem_quiet"));

	ASSERT_EQ(4, dump_job(&self->genl, SHMEMDEV_MSG_PE_GET, pe.job.job_id, ranks, 4));
	for (int rank = 0; rank < 4; rank++)
		EXPECT_EQ(rank, number(&ranks[rank], SHMEMDEV_A_STATE));
	EXPECT_EQ(CHUNK, number(member, SHMEMDEV_A_PINNED));
	EXPECT_STREQ("shmem_quiet", text_in(attrs_of(member), SHMEMDEV_A_CALL));
	EXPECT_LE(5000 * MS, number(member, SHMEMDEV_A_WAITED));
}

TEST_F(family, regions_show_once_each_and_without_their_keys)
{
	static struct message found[MANY];
	struct pe pe = new_job(2, 1, CHUNK);
	struct engine engine = engine_of(pe.fd, 1);
	char *bytes = zeros(2 * PAGE);
	uint64_t key = expose(pe.fd, bytes, 100, SHMEMDEV_REGION_READ);

	for (int i = 1; i < MANY; i++)
		expose(pe.fd, bytes + PAGE, i, READ_WRITE);
	ASSERT_EQ(0, execute(&engine.normal, region_read(pe.heap, key, 1, 42)));
	ASSERT_EQ(0, munmap(bytes, PAGE));

	ASSERT_EQ(MANY, dump_job(&self->genl, SHMEMDEV_MSG_REGION_GET, pe.job.job_id, found, MANY));
	EXPECT_EQ(1, number(found, SHMEMDEV_A_RANK));
	EXPECT_EQ((uint32_t)key, number(found, SHMEMDEV_A_REGION));
	EXPECT_EQ(100, number(found, SHMEMDEV_A_LENGTH));
	EXPECT_EQ(SHMEMDEV_REGION_READ, number(found, SHMEMDEV_A_RIGHTS));
	EXPECT_EQ(42, number(found, SHMEMDEV_A_COPIED));
	for (int i = 0; i < MANY; i++) {
		EXPECT_EQ(!i, number(&found[i], SHMEMDEV_A_UNMAPPED));
		EXPECT_EQ(i ?: 100, number(&found[i], SHMEMDEV_A_LENGTH));
	}
	EXPECT_FALSE(any_dump_holds(&self->genl, &key, sizeof(key)));
}

TEST_F(family, pids_are_the_readers)
{
	struct pe pe = new_job(2, 0, CHUNK);
	struct message ranks[2];
	pid_t child = spawn();

	if (!child) {
		require(!unshare(CLONE_NEWPID));
		child = spawn_tied();
		if (!child) {
			new_peer(&pe, 1);
			dump_job(&self->genl, SHMEMDEV_MSG_PE_GET, pe.job.job_id, ranks, 2);
			require(number(&ranks[0], SHMEMDEV_A_PID) == ABSENT);
			require(number(&ranks[1], SHMEMDEV_A_PID) == 1);
			pe.heap[0] = 1;
			pause();
		}
		eventually(*(volatile char *)pe.heap);
		dump_job(&self->genl, SHMEMDEV_MSG_PE_GET, pe.job.job_id, ranks, 2);
		kill_and_reap(child);
		require(number(&ranks[0], SHMEMDEV_A_PID) == getppid());
		_exit(number(&ranks[1], SHMEMDEV_A_PID) != child);
	}
	EXPECT_EQ(0, reap(child));
}

/* The rank numbers must come whole and in order, and likewise a PE's engines. */
TEST_F(family, one_job_spans_many_datagrams)
{
	static struct message found[MANY];
	struct pe pe = new_job(MANY, 0, CHUNK), peer = new_peer(&pe, 7);
	struct shmemdev_engine_create engine;
	unsigned int before = self->genl.datagrams;

	ASSERT_EQ(MANY, dump_job(&self->genl, SHMEMDEV_MSG_PE_GET, pe.job.job_id, found, MANY));
	EXPECT_LT(before + 3, self->genl.datagrams);
	for (int rank = 0; rank < MANY; rank++)
		ASSERT_EQ(rank, number(&found[rank], SHMEMDEV_A_RANK));

	for (int i = 0; i < 100; i++)
		ASSERT_EQ(0, create_engine(i < 50 ? pe.fd : peer.fd, &engine, 2));
	ASSERT_EQ(100, dump_job(&self->genl, SHMEMDEV_MSG_ENGINE_GET, pe.job.job_id, found, MANY));
	for (int i = 0; i < 100; i++) {
		ASSERT_EQ(i < 50 ? 0 : 7, number(&found[i], SHMEMDEV_A_RANK));
		ASSERT_EQ(i % 50, number(&found[i], SHMEMDEV_A_ENGINE));
	}
}

/* Of three ranks, so that datagrams end in the middle of a job. Returns its id. */
static uint64_t small_job(int *fd)
{
	struct shmemdev_job_create job;

	*fd = open_device();
	require(!create(*fd, &job, 3, 0, CHUNK));
	return job.job_id;
}

TEST_F(family, dump_survives_jobs_coming_and_going)
{
	int fds[MANY], seen[MANY] = {};
	const struct message *message;
	uint64_t first = small_job(&fds[0]), last = 0;

	for (int i = 1; i < MANY; i++)
		ASSERT_EQ(first + i, small_job(&fds[i]));
	start_dump(&self->genl, SHMEMDEV_MSG_PE_GET);
	/* Odd jobs are replaced from the top down, and so both ahead of the dump and behind it. */
	for (int count = 0, odd = MANY - 1; (message = next_message(&self->genl, 0)); count++) {
		uint64_t id = number(message, SHMEMDEV_A_JOB);
		uint64_t place = id * 3 + number(message, SHMEMDEV_A_RANK);

		ASSERT_LT(last, place);
		last = place;
		if (id - first < MANY)
			seen[id - first]++;
		if (odd > 0 && count % 4 == 0) {
			close(fds[odd]);
			small_job(&fds[odd]);
			odd -= 2;
		}
	}
	EXPECT_EQ(0, self->genl.error);
	EXPECT_LT(10, self->genl.datagrams);
	for (int i = 0; i < MANY; i += 2)
		ASSERT_EQ(3, seen[i]);
	EXPECT_EQ(0, seen[MANY - 1]);
}

TEST_F(family, history_outlives_jobs_and_another_users_flood)
{
	static struct message found[1024];
	struct shmemdev_wait over = { .size = sizeof(over), .flags = SHMEMDEV_WAIT_OVER };
	uint64_t quiet, loud;
	int fd, count;

	become(ALICE);
	quiet = small_job(&fd);
	close(fd);
	become(BOB);
	loud = small_job(&fd);
	for (int i = 0; i < 1100; i++)
		ASSERT_EQ(0, watch_wait(fd, 1, 1, "flood") | call(fd, SHMEMDEV_WATCH_WAIT, &over));
	close(fd);
	count = dump_job(&self->genl, SHMEMDEV_MSG_EVENT_GET, loud, found, 1024);
	ASSERT_LE(256, count);
	EXPECT_EQ(number(found, SHMEMDEV_A_SEQUENCE) + count - 1,
		  number(&found[count - 1], SHMEMDEV_A_SEQUENCE));
	EXPECT_EQ(SHMEMDEV_EVENT_PE_DIED, number(&found[count - 1], SHMEMDEV_A_EVENT));
	become(ALICE);
	EXPECT_EQ(1, dump_job(&self->genl, SHMEMDEV_MSG_EVENT_GET, quiet, found, 1024));
}

TEST_F(family, a_socket_shows_no_more_than_its_opener_may_see)
{
	struct message found[1];
	struct genl bobs;
	uint64_t id;
	int fd;

	become(ALICE);
	id = small_job(&fd);
	become(BOB);
	open_genl(&bobs);
	ASSERT_EQ(0, seteuid(0));
	EXPECT_EQ(0, dump_job(&bobs, SHMEMDEV_MSG_JOB_GET, id, found, 1));
	EXPECT_EQ(1, dump_job(&self->genl, SHMEMDEV_MSG_JOB_GET, id, found, 1));
}

TEST_HARNESS_MAIN
