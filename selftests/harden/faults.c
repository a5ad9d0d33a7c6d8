// SPDX-License-Identifier: MIT
/*
 * Makes each call again and again, while its first allocation or user copy fails, then its second,
 * and so on to its last. faults.sh runs this, with a DMA channel and the test importer.
 */
#include <kselftest_harness.h>

#include "../dmabuf/importer/importer.h"
#include "../kmod/genl.h"
#include "../kmod/inbox.h"
#include "../kmod/rings.h"
#include "fail_nth.h"

#define STRIDE (2 * CHUNK)
/* Enough for a dump of them to take several datagrams */
#define NR_PES 128
#define ENTRIES 64
#define LENGTH (5 * PAGE)
/* With nothing near, a mapping there needs page tables of its own. */
#define FAR ((char *)0x300000000000)

/**
 * struct trial - a call under test
 * @prepare: optional; comes before each attempt
 * @attempt: returns 0 or a negative errno
 * @confirm: optional; checks what a successful attempt has done, and undoes it
 * @argument: for those three
 * @maps_dma: see spare_radix_trees()
 * @privileged: the caller stays root
 * @netlink: it is a request on a socket, and so may give ENOBUFS besides ENOMEM and EFAULT
 */
struct trial {
	void (*prepare)(long argument);
	int (*attempt)(long argument);
	void (*confirm)(long argument);
	long argument;
	bool maps_dma, privileged, netlink;
};

/* What the calls work on. Each test has a process of its own. */
static struct pe pe;
static struct engine engine;
static struct genl genl;
static struct shmemdev_job_create job;
static struct shmemdev_info info;
static struct shmemdev_engine_create created;
static struct shmemdev_event event;
static struct inbox inbox;
static int fd, dmabuf, memfd, sock, nr_replies;
static uint32_t next_rank = 1;
static char *source;
static uint64_t key;

static int checked(long ret)
{
	return ret < 0 ? -errno : 0;
}

static void open_another(long unused)
{
	fd = open_device();
}

static int try_open(long unused)
{
	fd = open(DEVICE, O_RDWR);
	return checked(fd);
}

static void confirm_open(long unused)
{
	require(get_info(fd).abi_version == SHMEMDEV_ABI_VERSION && !close(fd));
}

static int try_info(long unused)
{
	info = (struct shmemdev_info){ .size = sizeof(info) };
	return call(pe.fd, SHMEMDEV_GET_INFO, &info);
}

static void confirm_info(long unused)
{
	require(info.abi_version == SHMEMDEV_ABI_VERSION);
}

static int try_create(long nr_pes)
{
	return create(fd, &job, nr_pes, 0, CHUNK);
}

static int try_join(long unused)
{
	return join(fd, &pe.job, next_rank);
}

static void confirm_member(long unused)
{
	require(!try_map(fd, MAP_SHARED, 0, CHUNK) && !leave(fd) && !close(fd));
	next_rank++;
}

static void join_another(long unused)
{
	fd = open_device();
	require(!join(fd, &pe.job, next_rank++));
}

static int try_leave(long unused)
{
	return leave(fd);
}

static void confirm_leave(long unused)
{
	require(leave(fd) == -ENOTCONN && !close(fd));
}

static int try_pin(long unused)
{
	return pin(pe.fd, pe.heap, STRIDE);
}

static void empty_heap(long unused)
{
	require(!madvise(pe.heap, STRIDE, MADV_REMOVE));
}

static void confirm_pin(long unused)
{
	require(pinned_pages() == STRIDE / PAGE && !unpin(pe.fd, pe.heap, STRIDE));
}

static void pin_heap(long unused)
{
	require(!pin(pe.fd, pe.heap, STRIDE));
}

static int try_unpin(long unused)
{
	return unpin(pe.fd, pe.heap, STRIDE);
}

static int try_export(long unused)
{
	dmabuf = export_range(pe.fd, pe.heap, STRIDE);
	return dmabuf < 0 ? dmabuf : 0;
}

static void confirm_export(long unused)
{
	require(pinned_pages() == STRIDE / PAGE && !close(dmabuf));
}

static void export_pages(long unused)
{
	memcpy(pe.heap, source, LENGTH);
	dmabuf = export_range(pe.fd, pe.heap, LENGTH);
	require(dmabuf >= 0 && !seteuid(0));
	fd = open(IMPORTER_DEVICE, O_RDWR);
	require(fd >= 0 && !seteuid(ALICE));
}

static int try_import(long unused)
{
	return checked(ioctl(fd, IMPORTER_ATTACH, dmabuf));
}

static void confirm_import(long unused)
{
	static char back[LENGTH];

	require(pread(fd, back, LENGTH, 0) == LENGTH && !memcmp(back, source, LENGTH));
	require(!close(fd) && !close(dmabuf));
}

static int try_engine(long unused)
{
	return create_engine(pe.fd, &created, ENTRIES);
}

static void confirm_engine(long unused)
{
	require(!kick(created.fd, SHMEMDEV_KICK_RETURN) && !run(created.fd) && !close(created.fd));
}

static int try_kick(long unused)
{
	return kick(engine.created.fd, SHMEMDEV_KICK_RETURN);
}

static void ask_for_return(long unused)
{
	require(!try_kick(0));
}

static int try_run(long unused)
{
	return run(engine.created.fd);
}

static void confirm_kick(long unused)
{
	require(!try_run(0));
}

static int try_wait(long unused)
{
	return watch_wait(pe.fd, 2, 1, "overdue");
}

static int try_read(long unused)
{
	return checked(read(pe.fd, &event, sizeof(event)));
}

static void end_wait(void)
{
	struct shmemdev_wait over = { .size = sizeof(over), .flags = SHMEMDEV_WAIT_OVER };

	require(!call(pe.fd, SHMEMDEV_WATCH_WAIT, &over));
}

static void cause_event(long unused)
{
	require(!try_wait(0));
	end_wait();
}

/* No event is lost or doubled. */
static void confirm_read(long unused)
{
	static uint64_t sequence;

	require(event.type == SHMEMDEV_EVENT_WAIT_TIMEOUT && event.sequence == sequence++);
	require(try_read(0) == -EAGAIN);
}

static void confirm_wait(long unused)
{
	end_wait();
	require(!try_read(0));
	confirm_read(0);
}

static int map_far(int file)
{
	return checked((long)mmap(FAR, 2 * PAGE, PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_FIXED_NOREPLACE, file, 0));
}

static void confirm_alias(char *original)
{
	original[PAGE]++;
	require(FAR[PAGE] == original[PAGE] && !munmap(FAR, 2 * PAGE));
}

static int try_map_window(long unused)
{
	return map_far(pe.fd);
}

static void confirm_window(long unused)
{
	confirm_alias(pe.window);
}

static int try_map_rings(long unused)
{
	return map_far(engine.created.fd);
}

static void confirm_rings(long unused)
{
	confirm_alias(engine.memory);
}

static int try_map_dmabuf(long unused)
{
	return map_far(dmabuf);
}

static void confirm_dmabuf(long unused)
{
	confirm_alias(pe.heap);
	require(!close(fd) && !close(dmabuf));
}

/* A run that fails has taken nothing, or loses nothing. */
static int try_descriptor(struct shmemdev_desc desc)
{
	const struct ring *ring = &engine.normal;

	submit(ring, flagged(SHMEMDEV_DESC_RETURN, desc));
	while (completed(ring) == ring->shared->cq_head) {
		int ret = try_run(0);

		require(!ret || ret == -EFAULT);
	}
	return result(ring);
}

/* Neither side is mapped in, so the engine has to fault both. */
static void unmap_both_sides(long unused)
{
	empty_heap(0);
	require(!madvise(source, LENGTH, MADV_DONTNEED));
}

static int try_copy(long length)
{
	return try_descriptor(copy(pe.heap, source, length));
}

static void confirm_copy(long length)
{
	require(!memcmp(pe.heap, source, length) && is_zero(pe.heap + length, PAGE));
}

static int try_expose(long unused)
{
	return create_region(pe.fd, source, LENGTH, READ_WRITE, &key);
}

static int try_revoke(long unused)
{
	return revoke_region(pe.fd, key);
}

static void confirm_expose(long unused)
{
	require(!try_revoke(0));
}

static void expose_source(long unused)
{
	unmap_both_sides(0);
	require(!try_expose(0));
}

static void confirm_revoke(long unused)
{
	require(try_revoke(0) == -ENOKEY);
}

static int try_region_read(long length)
{
	return try_descriptor(region_read(pe.heap, key, 0, length));
}

static void confirm_region_read(long length)
{
	confirm_copy(length);
	confirm_expose(0);
}

static int try_inbox(long unused)
{
	inbox.fd = fd;
	return create_inbox(fd, &inbox.made);
}

/* The limit has room for one inbox and one file, so neither can have been left over. */
static void confirm_inbox(long unused)
{
	require(receive_file(inbox.fd) == -EAGAIN && !probe_inbox(pe.fd, inbox.made));
	require(!close(inbox.fd));
}

static void open_inbox(long unused)
{
	inbox = new_inbox();
	memfd = new_memfd();
}

static int try_send(long unused)
{
	return send_file(pe.fd, inbox.made, memfd);
}

static void fill_inbox(long unused)
{
	open_inbox(0);
	require(!try_send(0));
}

static int try_receive(long unused)
{
	fd = receive_file(inbox.fd);
	return fd < 0 ? fd : 0;
}

static void confirm_receive(long unused)
{
	require(same_file(fd, memfd) && !close(fd) && !close(memfd));
	confirm_inbox(0);
}

static void confirm_send(long unused)
{
	require(!try_receive(0));
	confirm_receive(0);
}

static int try_signal(long unused)
{
	return try_descriptor(signal_op(SHMEMDEV_OP_SIGNAL_ADD, pe.heap, 7, sizeof(uint64_t)));
}

static void confirm_signal(long unused)
{
	require(*(uint64_t *)pe.heap == 7);
}

static void open_socket(long unused)
{
	sock = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK, NETLINK_GENERIC);
	require(sock >= 0);
}

/* A dump that the netlink core could not continue blocks its socket, so each request has its own. */
static int converse(const struct message *request)
{
	bool ended = false;
	int ret;

	nr_replies = 0;
	ret = checked(send(sock, request, request->header.nlmsg_len, 0));
	while (!ret && !ended) {
		long length = recv(sock, genl.buffer, sizeof(genl.buffer), 0);
		const struct nlmsghdr *header = (const void *)genl.buffer;

		ret = checked(length);
		for (; !ret && NLMSG_OK(header, length); header = NLMSG_NEXT(header, length)) {
			ended = header->nlmsg_type < NLMSG_MIN_TYPE;
			ret = ended ? *(const int *)NLMSG_DATA(header) : 0;
			nr_replies += !ended;
		}
	}
	return ret;
}

static int try_get(long unused)
{
	struct message request = device_request(&genl, SHMEMDEV_MSG_DEVICE_GET, 0);

	return converse(&request);
}

static int try_dump(long cmd)
{
	struct message request = new_message(genl.family, cmd, NLM_F_DUMP);

	return converse(&request);
}

/* The wait goes on, and so gives only one event in all. */
static void prepare_dump(long unused)
{
	open_socket(0);
	require(!try_wait(0));
}

/* The first attempt is made with no failure. */
static void confirm_replies(long unused)
{
	static int expected;

	expected = expected ?: nr_replies;
	require(nr_replies && nr_replies == expected && !close(sock));
}

static void prepare_region_dump(long unused)
{
	open_socket(0);
	require(key || !try_expose(0));
}

static int try_set(long unused)
{
	struct message request = device_request(&genl, SHMEMDEV_MSG_DEVICE_SET, 0);
	struct setting off = setting(SHMEMDEV_SETTING_PINNING, false);

	put_attr(&request, SHMEMDEV_A_SETTINGS | NLA_F_NESTED, &off, sizeof(off));
	return converse(&request);
}

static void confirm_set(long unused)
{
	require(!close(sock));
	require(try_pin(0) == -EOPNOTSUPP && !try_setting(&genl, SHMEMDEV_SETTING_PINNING, true));
}

/* Returns whether the failure was reached, and counts the attempts that it made fail. */
static bool try_once(const struct trial *trial, int control, int nth, int *refusals)
{
	long pinned;
	bool reached;
	int ret;

	if (trial->prepare)
		trial->prepare(trial->argument);
	pinned = pinned_pages();
	fail_nth(control, nth);
	ret = trial->attempt(trial->argument);
	reached = stop_failing(control);

	if (ret) {
		errno = -ret;
		require(ret == -ENOMEM || ret == -EFAULT || (trial->netlink && ret == -ENOBUFS));
		require(nth && reached && pinned_pages() == pinned);
		if (trial->netlink) {
			close(sock);
			open_socket(0);
		}
		require(!trial->attempt(trial->argument));
		++*refusals;
	}
	if (trial->confirm)
		trial->confirm(trial->argument);
	require(!pinned_pages());
	return reached;
}

/* What a leak would change, even one that kmemleak cannot see since a table still points to it */
struct resources {
	long module_users;
	int free_descriptor, engine_room, jobs;
};

static struct resources count_resources(void)
{
	struct resources found = {
		.engine_room = room_for_engines(pe.fd, 4 * ENTRIES),
		.module_users = module_users(),
		.free_descriptor = dup(0),
	};

	close(found.free_descriptor);
	open_socket(0);
	require(!try_dump(SHMEMDEV_MSG_JOB_GET) && !close(sock));
	found.jobs = nr_replies;
	return found;
}

static void set_scene(const struct trial *trial)
{
	static struct genl listener;

	spare_radix_trees(trial->maps_dma);
	change_setting(SHMEMDEV_SETTING_DMA, trial->maps_dma);
	change_setting(SHMEMDEV_SETTING_JOIN_TIMEOUT, 0);
	open_genl(&listener);
	require(!join_group(&listener, listener.events_group));

	/* Tight, so that a charge that is not returned shows. */
	write_number(PARAMETERS "max_user_ring_mib", 1);
	write_number(PARAMETERS "max_user_regions", 1);
	write_number(PARAMETERS "max_user_files", 2);
	set_limit(RLIMIT_MEMLOCK, STRIDE);
	if (!trial->privileged)
		become(ALICE);

	open_genl(&genl);
	pe = new_job(NR_PES, 0, STRIDE);
	require(!fcntl(pe.fd, F_SETFL, O_NONBLOCK));
	engine = engine_of(pe.fd, ENTRIES);
	source = memcpy(pe.window + STRIDE, pattern(LENGTH), LENGTH);
}

FIXTURE(failing){};
FIXTURE_SETUP(failing)
{
}

FIXTURE_TEARDOWN(failing)
{
}

FIXTURE_VARIANT(failing)
{
	struct trial trial;
};

#define TRIAL(name, ...)                   \
	FIXTURE_VARIANT_ADD(failing, name) \
	{                                  \
		.trial = { __VA_ARGS__ }   \
	}
#define DUMP(name, cmd) \
	TRIAL(name, prepare_dump, try_dump, confirm_replies, SHMEMDEV_MSG_##cmd, .netlink = true)

TRIAL(open, NULL, try_open, confirm_open, 0);
TRIAL(get_info, NULL, try_info, confirm_info, 0);
TRIAL(job_create, open_another, try_create, confirm_member, 2);
TRIAL(job_create_large, open_another, try_create, confirm_member, 4096);
TRIAL(job_join, open_another, try_join, confirm_member, 0);
TRIAL(job_leave, join_another, try_leave, confirm_leave, 0);
TRIAL(heap_pin, empty_heap, try_pin, confirm_pin, 0);
TRIAL(heap_unpin, pin_heap, try_unpin, NULL, 0);
TRIAL(heap_export, empty_heap, try_export, confirm_export, 0);
TRIAL(import, export_pages, try_import, confirm_import, .maps_dma = true);
TRIAL(engine_create, NULL, try_engine, confirm_engine, 0);
TRIAL(engine_run, ask_for_return, try_run, NULL, 0);
TRIAL(engine_kick, NULL, try_kick, confirm_kick, 0);
TRIAL(watch_wait, NULL, try_wait, confirm_wait, 0);
TRIAL(read, cause_event, try_read, confirm_read, 0);
TRIAL(map_window, NULL, try_map_window, confirm_window, 0);
TRIAL(map_rings, NULL, try_map_rings, confirm_rings, 0);
TRIAL(map_dmabuf, export_pages, try_map_dmabuf, confirm_dmabuf, 0);
TRIAL(copy_a_word, unmap_both_sides, try_copy, confirm_copy, sizeof(uint64_t));
TRIAL(copy_by_cpu, unmap_both_sides, try_copy, confirm_copy, LENGTH);
TRIAL(copy_by_dma, unmap_both_sides, try_copy, confirm_copy, LENGTH, .maps_dma = true);
TRIAL(region_create, NULL, try_expose, confirm_expose, 0);
TRIAL(region_revoke, expose_source, try_revoke, confirm_revoke, 0);
TRIAL(region_by_cpu, expose_source, try_region_read, confirm_region_read, LENGTH);
TRIAL(region_by_dma, expose_source, try_region_read, confirm_region_read, LENGTH, .maps_dma = true);
TRIAL(region_dump, prepare_region_dump, try_dump, confirm_replies, SHMEMDEV_MSG_REGION_GET,
      .netlink = true);
TRIAL(inbox_create, open_another, try_inbox, confirm_inbox, 0);
TRIAL(inbox_send, open_inbox, try_send, confirm_send, 0);
TRIAL(inbox_receive, fill_inbox, try_receive, confirm_receive, 0);
TRIAL(signal, empty_heap, try_signal, confirm_signal, 0);
TRIAL(device_get, open_socket, try_get, confirm_replies, .netlink = true);
TRIAL(device_set, open_socket, try_set, confirm_set, .privileged = true, .netlink = true);
DUMP(device_dump, DEVICE_GET);
DUMP(job_dump, JOB_GET);
DUMP(pe_dump, PE_GET);
DUMP(engine_dump, ENGINE_GET);
DUMP(event_dump, EVENT_GET);

TEST_F(failing, in_turn)
{
	const struct trial *trial = &variant->trial;
	int control = open_fail_nth(), injected = 0, refusals = 0;
	long dma_bytes = statistic("dma_bytes"), cpu_bytes = statistic("cpu_bytes");
	struct resources before, after;

	set_scene(trial);
	before = count_resources();
	try_once(trial, control, 0, &refusals);
	/* The count varies with what the allocators have in hand, so one miss is not the end. */
	for (int nth = 1, misses = 0; misses < 3; nth++) {
		bool reached = try_once(trial, control, nth, &refusals);

		injected += reached;
		misses = reached ? 0 : misses + 1;
	}
	printf("# %d failures injected, %d of which failed the call\n", injected, refusals);
	fflush(stdout);

	after = count_resources();
	EXPECT_EQ(before.module_users, after.module_users);
	EXPECT_EQ(before.free_descriptor, after.free_descriptor);
	EXPECT_EQ(before.engine_room, after.engine_room);
	EXPECT_EQ(before.jobs, after.jobs);
	EXPECT_EQ(0, try_pin(0));
	if (trial->attempt != try_import && trial->maps_dma) {
		/* The CPU takes over, so these copies need not fail. */
		EXPECT_LT(dma_bytes, statistic("dma_bytes"));
		EXPECT_LT(cpu_bytes, statistic("cpu_bytes"));
	} else {
		EXPECT_LT(0, refusals);
	}
}

/* An address space's first notifier needs an allocation that later ones do not. */
TEST(first_job_of_a_process)
{
	enum {
		REACHED = 1,
		REFUSED = 2
	};
	const struct trial trial = { open_another, try_create, confirm_member, .argument = 1 };
	int outcome = REACHED, refusals = 0;

	spare_radix_trees(false);
	for (int nth = 1; outcome & REACHED; nth++) {
		pid_t child = spawn();
		int refused = 0;

		if (!child) {
			outcome = try_once(&trial, open_fail_nth(), nth, &refused) ? REACHED : 0;
			_exit(outcome | (refused ? REFUSED : 0));
		}
		outcome = reap(child);
		ASSERT_TRUE(WIFEXITED(outcome));
		outcome = WEXITSTATUS(outcome);
		refusals += !!(outcome & REFUSED);
	}
	EXPECT_LT(0, refusals);
	EXPECT_EQ(0, module_users());
}

TEST_HARNESS_MAIN
