// SPDX-License-Identifier: MIT
/*
 * A worker of the stress test. Its threads share a few slots, each with a PE, an engine, a dma-buf,
 * an inbox and their mappings, and take no lock: any of these can go or be replaced during any call.
 *
 * Each has a fixed descriptor number and a fixed address, and copies write only to those addresses,
 * so no race can reach the worker's own files or memory.
 */
#include <linux/dma-buf.h>
#include <poll.h>
#include <setjmp.h>
#include <sys/syscall.h>

#include "../kmod/genl.h"
#include "../kmod/rings.h"
#include "stress_worker.h"

#define ENTRIES 16
#define LONGEST_COPY (2 * STEP)

unsigned int user;
__thread unsigned int random_state, slot_index;
__thread struct slot *slot;

static struct slot slots[NR_SLOTS];
static bool forked;
static struct shmemdev_ring_offsets layout[SHMEMDEV_PRIORITIES];

static __thread sigjmp_buf *on_fault;
static __thread timer_t timer;
static __thread struct genl genl;

static char *heap(void)
{
	return address_of(PE) + slot->rank * STRIDE;
}

static int op_open(void)
{
	int fd = open(DEVICE, rarely() ? O_RDONLY : O_RDWR);

	return fd < 0 ? -errno : close(fd);
}

static int op_info(void)
{
	struct shmemdev_info cmd = {};

	return SEND(fd_of(PE), GET_INFO, cmd);
}

static int bind_pe(unsigned long number, void *cmd, size_t size, uint32_t rank)
{
	int ret, fd;

	/* Both threads may try to bind one descriptor, or one that is bound. */
	if (rarely())
		return send_cmd(fd_of(PE), number, cmd, size);
	fd = open(DEVICE, O_RDWR | O_NONBLOCK);
	if (fd < 0)
		return -errno;
	ret = send_cmd(fd, number, cmd, size);
	if (ret) {
		close(fd);
		return ret;
	}
	install(PE, fd);
	slot->rank = rank;
	slot->member = true;
	slot->has[ENGINE] = false;
	return 0;
}

static int op_create(void)
{
	struct shmemdev_job_create cmd = {
		.nr_pes = mostly(NR_PES),
		.rank = mostly(below(NR_PES)),
		.heap_stride = mostly(STRIDE),
		.join_timeout_ns = mostly(below(100) * MS),
	};
	int ret = bind_pe(SHMEMDEV_JOB_CREATE, &cmd, sizeof(cmd), cmd.rank);

	if (ret)
		return ret;
	slot->job_id = cmd.job_id;
	board->jobs[user][below(NR_TOKENS)] = cmd;
	return 0;
}

static int op_join(void)
{
	unsigned int owner = below(4) ? user : below(3);
	struct shmemdev_job_join cmd = { .rank = mostly(below(NR_PES)) };
	int ret;

	memcpy(cmd.token, board->jobs[owner][below(NR_TOKENS)].token, sizeof(cmd.token));
	ret = bind_pe(SHMEMDEV_JOB_JOIN, &cmd, sizeof(cmd), cmd.rank);
	require(ret || owner == user);
	if (!ret)
		slot->job_id = cmd.job_id;
	return ret;
}

static int op_leave(void)
{
	struct shmemdev_job_leave cmd = { .flags = below(2) ? SHMEMDEV_LEAVE_AT_EXIT : 0 };

	slot->member = slot->member && cmd.flags;
	return SEND(fd_of(PE), JOB_LEAVE, cmd);
}

static struct shmemdev_heap_range some_chunks(void)
{
	return (struct shmemdev_heap_range){
		.addr = mostly((uintptr_t)heap() + below(2) * CHUNK),
		.length = mostly(rarely() ? 2 * CHUNK : CHUNK),
	};
}

static int op_pin(void)
{
	struct shmemdev_heap_range cmd = some_chunks();

	return SEND(fd_of(PE), HEAP_PIN, cmd);
}

static int op_unpin(void)
{
	struct shmemdev_heap_range cmd = some_chunks();

	return SEND(fd_of(PE), HEAP_UNPIN, cmd);
}

static int op_export(void)
{
	struct shmemdev_heap_export cmd = {
		.addr = mostly((uintptr_t)heap() + below(STRIDE / PAGE) * PAGE),
		.length = mostly((1 + below(8)) * PAGE),
	};
	int ret = SEND(fd_of(PE), HEAP_EXPORT, cmd);

	if (!ret)
		install(DMABUF, cmd.fd);
	return ret;
}

static int op_sync(void)
{
	struct dma_buf_sync sync = { (below(2) ? DMA_BUF_SYNC_END : 0) | DMA_BUF_SYNC_RW };

	return call(fd_of(DMABUF), DMA_BUF_IOCTL_SYNC, &sync);
}

static int op_engine(void)
{
	struct shmemdev_engine_create cmd = { .entries = mostly(ENTRIES) };
	int ret = SEND(fd_of(PE), ENGINE_CREATE, cmd);

	if (ret || cmd.entries != ENTRIES)
		return ret ?: close(cmd.fd);
	memcpy(layout, cmd.offsets, sizeof(layout));
	install(ENGINE, cmd.fd);
	return 0;
}

static int op_kick(void)
{
	struct shmemdev_engine_kick cmd = { .flags = rarely() ? SHMEMDEV_KICK_RETURN : 0 };

	return SEND(fd_of(ENGINE), ENGINE_KICK, cmd);
}

static int op_wait(void)
{
	struct shmemdev_wait cmd = {
		.flags = below(3) ? 0 : SHMEMDEV_WAIT_OVER,
		.waited_ns = mostly(below(2) * MS),
		.limit_ns = mostly(below(50) * MS),
	};

	memset(cmd.call, (int)below(256), below(sizeof(cmd.call) + 1));
	return SEND(fd_of(PE), WATCH_WAIT, cmd);
}

static int op_read(void)
{
	struct shmemdev_event events[4];

	return checked(
		syscall(SYS_read, fd_of(PE), rarely() ? NULL : events, below(sizeof(events))));
}

static int op_poll(void)
{
	struct pollfd fds[] = { { fd_of(PE), POLLIN, 0 },
				{ fd_of(ENGINE), POLLIN, 0 },
				{ fd_of(INBOX), POLLIN, 0 } };

	return checked(poll(fds, 3, 0)) ?: (fds[0].revents & POLLERR ? -ENOTCONN : 0);
}

/* Random bytes behind a plausible header. With no flag, a run could sleep and a leave would work. */
static int op_noise(void)
{
	unsigned int number = below(SHMEMDEV_CMD_INBOX_RECEIVE + 3);
	uint32_t words[32];

	for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++)
		words[i] = rand_r(&random_state);
	words[0] = below(sizeof(words));
	if (number != SHMEMDEV_CMD_ENGINE_RUN && number != SHMEMDEV_CMD_JOB_LEAVE)
		words[1] = 0;
	return call(fd_of(below(2)), _IO(SHMEMDEV_IOCTL_TYPE, number), words);
}

static int map_part(enum part part, size_t length)
{
	int ret = checked((long)mmap(address_of(part), length, PROT_READ | PROT_WRITE,
				     (rarely() ? MAP_PRIVATE : MAP_SHARED) | MAP_FIXED, fd_of(part),
				     rarely() ? below(4) * (off_t)STRIDE : 0));

	if (!ret)
		slot->mapped[part] = true;
	return ret;
}

static int op_map_window(void)
{
	int ret = map_part(PE, WINDOW);

	/* Clearing a huge page takes an emulator as long as a hundred other operations. */
	if (!ret && below(4))
		madvise(address_of(PE), WINDOW, MADV_NOHUGEPAGE);
	return ret;
}

static int op_map_rings(void)
{
	return map_part(ENGINE, rarely() ? 2 * PAGE : PAGE);
}

static int op_map_dmabuf(void)
{
	return map_part(DMABUF, PAGE);
}

static int unmap_part(enum part part)
{
	slot->mapped[part] = false;
	return checked(munmap(address_of(part), WINDOW));
}

static char *some_page(void)
{
	return (char *)((uintptr_t)somewhere() & -PAGE);
}

static int op_unmap(void)
{
	return below(4) ? unmap_part(below(NR_PARTS)) : checked(munmap(some_page(), PAGE));
}

static int op_advise(void)
{
	static const int advice[] = { MADV_REMOVE, MADV_DONTNEED, MADV_POPULATE_WRITE, MADV_COLD };

	if (rarely())
		return checked(mprotect(some_page(), PAGE, PROT_READ));
	return checked(madvise(some_page(), (1 + below(8)) * PAGE, advice[below(4)]));
}

static int op_touch(void)
{
	++*(volatile char *)(below(8) ? somewhere() : address_of(DMABUF));
	return 0;
}

static int close_part(enum part part)
{
	slot->has[part] = false;
	return checked(close(fd_of(part)));
}

static int op_close(void)
{
	return close_part(below(NR_PARTS));
}

static struct shmemdev_desc some_descriptor(void)
{
	size_t length = below(8) ? below(512) : below(rarely() ? LONGEST_COPY : 8 * PAGE);
	struct shmemdev_desc desc = copy(somewhere(), somewhere(), length);

	if (!below(3))
		desc = signal_op(SHMEMDEV_OP_SIGNAL_SET + below(2), some_page(), 1, 4 << below(2));
	else if (!below(8))
		desc = fence();
	else if (!below(3))
		desc = some_region_copy();
	desc.cookie = !!desc.region;
	desc.opcode = mostly(desc.opcode);
	desc.flags = mostly(below(4) ? 0 : SHMEMDEV_DESC_LINK);
	desc.dest = mostly(desc.dest);
	desc.length = mostly(desc.length);
	desc.deadline = rarely() ? now() + below(4) * MS : 0;
	desc.reserved[below(2)] ^= !below(128);
	return desc;
}

static void count_completion(struct shmemdev_completion completion)
{
	int result = completion.result;

	require(!result || result == -EOPNOTSUPP || result == -EINVAL || result == -EFAULT ||
		result == -ECANCELED || result == -ETIMEDOUT || result == -EIO ||
		result == -ERANGE || result == -ENOMEM || result == -ENOKEY || result == -EACCES ||
		result == -ENXIO);
	count(completion.cookie ? &board->region_copies : &board->descriptors, !result);
}

/* The other thread may take the return that was meant for this one, so signals end a sleep. */
static int run_briefly(void)
{
	struct itimerspec ticking = { .it_interval.tv_nsec = 10 * MS, .it_value.tv_nsec = 10 * MS };
	struct shmemdev_engine_run cmd = { .spin_ns = mostly(below(1000)) };
	int ret;

	require(!timer_settime(timer, 0, &ticking, NULL));
	ret = SEND(fd_of(ENGINE), ENGINE_RUN, cmd);
	require(!timer_settime(timer, 0, &(struct itimerspec){}, NULL));
	return ret;
}

static int op_run(void)
{
	const struct shmemdev_ring_offsets *at = &layout[below(SHMEMDEV_PRIORITIES)];
	volatile struct shmemdev_ring *ring = (void *)(address_of(ENGINE) + at->ring);
	struct shmemdev_completion *completions = (void *)(address_of(ENGINE) + at->completions);
	struct shmemdev_desc *descs = (void *)(address_of(ENGINE) + at->descs);
	uint32_t tail = ring->sq_tail, head = ring->cq_head, done = ring->cq_tail;

	for (; done - head - 1 < ENTRIES; head++)
		count_completion(completions[head % ENTRIES]);
	ring->cq_head = below(128) ? done : below(-1U);

	if (tail - done > ENTRIES)
		tail = done + 1;
	for (unsigned int left = 1 + below(6); left && tail - done < ENTRIES; left--)
		descs[tail++ % ENTRIES] = some_descriptor();
	descs[(tail - 1) % ENTRIES].flags |= SHMEMDEV_DESC_RETURN;
	ring->sleepers = rarely();
	atomic_thread_fence(memory_order_release);
	ring->sq_tail = below(128) ? tail : below(-1U);
	return run_briefly();
}

/* Reads a request's answer to its end, as an unfinished dump would hold the module. */
static int converse(struct message *request)
{
	size_t length = request->header.nlmsg_len - sizeof(request->header);
	const struct message *reply;

	if (rarely())
		((char *)&request->genl)[below(length)] ^= (char)(1 << below(8));
	send_message(&genl, request);
	while ((reply = next_message(&genl, 0))) {
		uint64_t owner = number(reply, SHMEMDEV_A_UID);

		require(!user || owner == ABSENT || owner == users[user]);
	}
	return genl.error;
}

static int op_get(void)
{
	struct message request = device_request(&genl, SHMEMDEV_MSG_DEVICE_GET, mostly(0));

	return converse(&request);
}

static int op_dump(void)
{
	static const uint8_t cheap[] = { SHMEMDEV_MSG_DEVICE_GET, SHMEMDEV_MSG_JOB_GET,
					 SHMEMDEV_MSG_PE_GET, SHMEMDEV_MSG_ENGINE_GET,
					 SHMEMDEV_MSG_REGION_GET };
	uint8_t cmd = rarely() ? below(SHMEMDEV_MSG_REGION_GET + 2) : cheap[below(sizeof(cheap))];
	struct message request = new_message(genl.family, cmd, NLM_F_DUMP);

	return converse(&request);
}

static int op_set(void)
{
	const struct setting choices[] = {
		setting(SHMEMDEV_SETTING_RING_ENTRIES, 256 << below(2)),
		setting(SHMEMDEV_SETTING_DMA_CHANNELS, 1 + below(2)),
		setting(SHMEMDEV_SETTING_DMA, !rarely()),
		setting(SHMEMDEV_SETTING_HUGE_PAGES, below(2)),
		setting(SHMEMDEV_SETTING_PINNING, !rarely()),
		setting(SHMEMDEV_SETTING_DMA_TIMEOUT, below(100)),
		setting(SHMEMDEV_SETTING_JOIN_TIMEOUT, below(100)),
		setting(SHMEMDEV_SETTING_WAIT_TIMEOUT, below(100)),
	};
	struct message request = device_request(&genl, SHMEMDEV_MSG_DEVICE_SET, 0);
	int ret;

	put_attr(&request, SHMEMDEV_A_SETTINGS | NLA_F_NESTED, &choices[below(8)],
		 sizeof(*choices));
	ret = converse(&request);
	require(ret || !user || request.genl.cmd != SHMEMDEV_MSG_DEVICE_SET);
	return ret;
}

static void start_thread(void);
static void step(void);

/* The child uses what it has inherited, and goes while the other thread carries on. */
static int op_fork(void)
{
	pid_t child;

	if (forked)
		return -EAGAIN;
	child = spawn();
	if (!child) {
		forked = true;
		start_thread();
		for (unsigned int steps = below(20); steps; steps--)
			step();
		_exit(0);
	}
	require(!reap(child));
	return 0;
}

/* EBADF and EFAULT also stand for a descriptor or a mapping that the other thread has taken away. */
#define IOCTL EBADF, EFAULT, EINVAL, E2BIG, EOPNOTSUPP
#define MEMBER IOCTL, ENOTCONN, EPERM
#define MMAP EBADF, EINVAL, ENXIO, ENOTCONN, EPERM
#define NETLINK ENOENT, EINVAL, EOPNOTSUPP, EPERM, ENODEV, ERANGE
/* Netlink's own answer to a dump that begins while the module unloads */
#define DUMP NETLINK, EPROTONOSUPPORT
/* Also while the module is away, or its new device has no group yet */
#define OPEN EACCES, ENOENT, ENODEV, ENXIO

const struct operation operations[] = {
	{ "open", op_open, 100, { OPEN } },
	{ "close", op_close, 4, { EBADF } },
	{ "GET_INFO", op_info, 600, { IOCTL } },
	{ "JOB_CREATE", op_create, 6, { IOCTL, OPEN, EISCONN } },
	{ "JOB_JOIN", op_join, 20, { IOCTL, OPEN, EISCONN, EBUSY } },
	{ "JOB_LEAVE", op_leave, 6, { MEMBER } },
	{ "HEAP_PIN", op_pin, 15, { MEMBER, EDQUOT } },
	{ "HEAP_UNPIN", op_unpin, 200, { MEMBER } },
	{ "HEAP_EXPORT", op_export, 60, { MEMBER, EDQUOT } },
	{ "REGION_CREATE", op_expose, 500, { MEMBER } },
	{ "REGION_REVOKE", op_revoke, 100, { MEMBER, ENOKEY, ETIMEDOUT } },
	{ "INBOX_CREATE", op_inbox, 30, { IOCTL, OPEN, EISCONN } },
	{ "INBOX_SEND", op_send, 200, { IOCTL, ENOENT } },
	{ "INBOX_RECEIVE", op_receive, 100, { IOCTL, EAGAIN, ENOTCONN } },
	{ "JOB_LEAVE, inbox", op_shut, 10, { IOCTL, ENOTCONN } },
	{ "ENGINE_CREATE", op_engine, 30, { MEMBER, EDQUOT } },
	{ "ENGINE_RUN", op_run, 1200, { MEMBER, EBUSY, EINTR } },
	{ "ENGINE_KICK", op_kick, 800, { MEMBER } },
	{ "WATCH_WAIT", op_wait, 800, { MEMBER } },
	{ "random ioctl", op_noise, 400, { MEMBER, ENOTTY, EISCONN, ENOENT, ENOKEY } },
	{ "dma-buf sync", op_sync, 100, { EBADF } },
	{ "read", op_read, 200, { MEMBER, EAGAIN } },
	{ "poll", op_poll, 400, { ENOTCONN } },
	{ "mmap window", op_map_window, 20, { MMAP } },
	{ "mmap rings", op_map_rings, 40, { MMAP } },
	{ "mmap dma-buf", op_map_dmabuf, 40, { MMAP } },
	{ "mmap over regions", op_remap, 20, {} },
	{ "munmap", op_unmap, 30, {} },
	{ "madvise, mprotect", op_advise, 60, { ENOMEM, EINVAL, EFAULT, EACCES } },
	{ "store", op_touch, 300, { EFAULT } },
	{ "netlink get", op_get, 100, { NETLINK } },
	{ "netlink dump", op_dump, 60, { DUMP } },
	{ "netlink set", op_set, 60, { NETLINK } },
	{ "fork", op_fork, 2, { EAGAIN } },
};

const size_t nr_operations = sizeof(operations) / sizeof(*operations);
_Static_assert(sizeof(operations) / sizeof(*operations) <= MAX_OPERATIONS, "room on the board");

static const struct operation *find(int (*run_it)(void))
{
	const struct operation *op = operations;

	while (op->run != run_it)
		op++;
	return op;
}

/* What the slot lacks, or most calls would get no further than their first check */
static const struct operation *repair(void)
{
	if (!slot->has[PE] || !slot->member)
		return find(below(3) ? op_join : op_create);
	if (!slot->mapped[PE])
		return find(op_map_window);
	if (!slot->has[INBOX])
		return find(op_inbox);
	if (!slot->has[ENGINE])
		return find(op_engine);
	return slot->mapped[ENGINE] ? NULL : find(op_map_rings);
}

static const struct operation *draw(void)
{
	const struct operation *op;
	unsigned int sum = 0, dice;

	for (op = operations; op < operations + nr_operations; op++)
		sum += op->weight;
	for (op = operations, dice = below(sum); dice >= op->weight; op++)
		dice -= op->weight;
	return op;
}

static int run_guarded(const struct operation *op)
{
	sigjmp_buf here;
	int ret;

	on_fault = &here;
	ret = sigsetjmp(here, 0) ? -EFAULT : op->run();
	on_fault = NULL;
	return ret;
}

/* Returns whether it succeeded. */
static bool perform(const struct operation *op)
{
	const int *error = op->errors;
	int ret = run_guarded(op);

	while (*error && *error != -ret)
		error++;
	if (ret && !*error)
		fprintf(stderr, "# %s gives: %s\n", op->name, strerror(-ret));
	require(!ret || *error);
	return !ret;
}

/* Windows stay mapped: they must outlive the module. */
static void let_go(void)
{
	for (enum part part = PE; part < NR_PARTS; part++) {
		close_part(part);
		if (part != PE)
			unmap_part(part);
	}
	usleep(20000);
}

static void step(void)
{
	const struct operation *op = draw();

	slot_index = below(NR_SLOTS);
	slot = &slots[slot_index];
	genl.family = board->family;
	if (board->let_go) {
		let_go();
		op = find(below(2) ? op_open : below(2) ? op_dump : op_touch);
		count_apart(&board->around_unloads, perform(op));
		return;
	}
	if (below(2))
		op = repair() ?: op;
	count(&board->operations[op - operations], perform(op));
}

static void handle(int signal, siginfo_t *info, void *context)
{
	(void)context;
	if (signal == SIGALRM)
		return;
	require(on_fault && (uintptr_t)info->si_addr >> 32 == (uintptr_t)address_of(PE) >> 32);
	siglongjmp(*on_fault, 1);
}

static void start_thread(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM };

	event._sigev_un._tid = gettid();
	require(!timer_create(CLOCK_MONOTONIC, &event, &timer));
	genl = (struct genl){ .fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC) };
	require(genl.fd >= 0);
}

static void *__attribute__((noreturn)) thread(void *seed)
{
	random_state = (uintptr_t)seed;
	start_thread();
	for (;;)
		step();
}

void work_as(unsigned int who, unsigned int seed)
{
	struct sigaction action = { .sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_NODEFER };
	pthread_t second;

	user = who;
	become(users[user]);
	for (slot_index = 0; slot_index < NR_SLOTS; slot_index++)
		require(!op_remap());
	require(!sigaction(SIGSEGV, &action, NULL) && !sigaction(SIGBUS, &action, NULL));
	require(!sigaction(SIGALRM, &action, NULL));
	require(!pthread_create(&second, NULL, thread, (void *)(uintptr_t)~seed));
	thread((void *)(uintptr_t)seed);
}
