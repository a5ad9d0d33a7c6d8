// SPDX-License-Identifier: MIT
/*
 * Random ioctls, valid and not, against a model of the ABI: every result and the count of pinned
 * pages must be what the model says. SEED in the environment picks another sequence.
 */
#include <kselftest_harness.h>

#include "device.h"

enum {
	STEPS = 4000,
	NR_FILES = 4,
	NR_PES = 4,
	HEAP_CHUNKS = 4,
	MEMLOCK_CHUNKS = 6,
};

#define STRIDE (HEAP_CHUNKS * CHUNK)

struct model_job {
	struct shmemdev_job_create created;
	unsigned int ranks_taken;
	int nr_files;
};

struct model_file {
	int fd;
	struct model_job *job;
	bool member;
	uint32_t rank;
	char *window;
	unsigned int pins;
};

static struct model_file files[NR_FILES];
static struct model_job jobs[STEPS];
static unsigned int nr_jobs;

static unsigned int below(unsigned int bound)
{
	return random() % bound;
}

static int pinned_chunks(void)
{
	int count = 0;

	for (int i = 0; i < NR_FILES; i++)
		count += __builtin_popcount(files[i].pins);
	return count;
}

static bool agree(int expected, int actual)
{
	if (expected != actual)
		fprintf(stderr, "# expected %d, got %d\n", expected, actual);
	require(expected == actual);
	return !actual;
}

static void bind_file(struct model_file *file, struct model_job *job, uint32_t rank)
{
	file->job = job;
	file->member = true;
	file->rank = rank;
	file->window = map(file->fd, NULL, 0, NR_PES * STRIDE);
	job->ranks_taken |= 1U << rank;
	job->nr_files++;
}

static bool step_create(struct model_file *file)
{
	struct model_job *job = &jobs[nr_jobs];
	uint32_t rank = below(NR_PES + 1);
	int expected = rank < NR_PES ? 0 : -EINVAL;

	if (!agree(file->job ? -EISCONN : expected,
		   create(file->fd, &job->created, NR_PES, rank, STRIDE)))
		return false;
	nr_jobs++;
	bind_file(file, job, rank);
	return true;
}

static bool step_join(struct model_file *file)
{
	struct model_job *job = files[below(NR_FILES)].job ?: &jobs[below(nr_jobs + 1)];
	uint32_t rank = below(NR_PES + 1);
	int expected = 0;

	if (file->job)
		expected = -EISCONN;
	else if (!job->nr_files)
		expected = -ENOENT;
	else if (rank >= NR_PES)
		expected = -EINVAL;
	else if (job->ranks_taken & 1U << rank)
		expected = -EBUSY;

	if (!agree(expected, join(file->fd, &job->created, rank)))
		return false;
	bind_file(file, job, rank);
	return true;
}

static bool step_leave(struct model_file *file)
{
	if (!agree(file->member ? 0 : -ENOTCONN, leave(file->fd)))
		return false;
	file->member = false;
	file->pins = 0;
	return true;
}

static bool step_reopen(struct model_file *file)
{
	if (file->job) {
		file->job->nr_files--;
		munmap(file->window, NR_PES * STRIDE);
	}
	close(file->fd);
	*file = (struct model_file){ .fd = open_device() };
	return true;
}

static bool step_range(struct model_file *file, unsigned long cmd)
{
	unsigned int first = below(HEAP_CHUNKS), count = below(HEAP_CHUNKS);
	unsigned int chunks = ((1U << count) - 1) << first;
	char *addr = file->member ? file->window + file->rank * STRIDE + first * CHUNK : NULL;
	int nr_new = cmd == SHMEMDEV_HEAP_PIN ? __builtin_popcount(chunks & ~file->pins) : 0;
	int expected = 0;

	if (!file->member)
		expected = -ENOTCONN;
	else if (!count)
		expected = -EINVAL;
	else if (first + count > HEAP_CHUNKS)
		expected = -EFAULT;
	else if (pinned_chunks() + nr_new > MEMLOCK_CHUNKS)
		expected = -EDQUOT;

	if (!agree(expected, call_on_range(file->fd, cmd, addr, count * CHUNK)))
		return false;
	file->pins = cmd == SHMEMDEV_HEAP_PIN ? file->pins | chunks : file->pins & ~chunks;
	return true;
}

/* Noise behind a plausible header. Only the two ioctls that have no other input can accept it. */
static bool step_noise(struct model_file *file)
{
	unsigned int nr = below(SHMEMDEV_CMD_HEAP_UNPIN + 2);
	uint32_t words[16];
	int ret;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = random();
	words[0] = 8 * below(8);
	words[1] = below(8) ? 0 : 2;
	ret = call(file->fd, _IO(SHMEMDEV_IOCTL_TYPE, nr), words);
	if (!ret && nr == SHMEMDEV_CMD_JOB_LEAVE) {
		file->member = false;
		file->pins = 0;
	} else {
		require(ret || nr == SHMEMDEV_CMD_GET_INFO);
	}
	return !ret;
}

static bool step(struct model_file *file)
{
	unsigned int dice = below(40);

	if (dice < 3)
		return step_create(file);
	if (dice < 10)
		return step_join(file);
	if (dice < 11)
		return step_leave(file);
	if (dice < 13)
		return step_reopen(file);
	if (dice < 17)
		return step_noise(file);
	return step_range(file, dice < 33 ? SHMEMDEV_HEAP_PIN : SHMEMDEV_HEAP_UNPIN);
}

TEST(ioctls_follow_the_model)
{
	unsigned int seed = strtoul(getenv("SEED") ?: "1", NULL, 0);
	int granted = 0;

	srandom(seed);
	set_limit(RLIMIT_MEMLOCK, MEMLOCK_CHUNKS * CHUNK);
	become(ALICE);
	for (int i = 0; i < NR_FILES; i++)
		files[i].fd = open_device();

	for (int i = 0; i < STEPS; i++) {
		granted += step(&files[below(NR_FILES)]);
		if (i % 32 == 0)
			ASSERT_EQ(pinned_chunks() * CHUNK_PAGES, pinned_pages());
	}
	TH_LOG("seed %u: %d of %d calls succeeded", seed, granted, STEPS);
	EXPECT_GT(granted, STEPS / 8);
}

TEST_HARNESS_MAIN
