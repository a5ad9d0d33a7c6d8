// SPDX-License-Identifier: MIT
/* The engine on DMA channels that delay, reorder, fail and hang. */
#include <kselftest_harness.h>
#include <sched.h>

#include "../kmod/genl.h"
#include "../kmod/ring_model.h"
#include "provider.h"

/* The arguments of the provider that is loaded, shared by all tests, as loading is slow. */
static char *loaded;

static void __attribute__((constructor)) share_loaded(void)
{
	loaded = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	require(loaded != MAP_FAILED);
}

static void use_provider(const char *arguments)
{
	if (strcmp(loaded, arguments) != 0) {
		pid_t child = spawn();

		if (!child) {
			execl("/bin/sh", "sh", "-c", "exec selftests/dma/provider.sh load $0",
			      arguments, NULL);
			_exit(1);
		}
		require(!reap(child));
		snprintf(loaded, PAGE, "%s", arguments);
	}
	set_mode("normal");
	change_setting(SHMEMDEV_SETTING_DMA_TIMEOUT, 0);
	eventually(!module_users());
}

/* A deadline that leaves the worker time to submit */
static uint64_t soon(void)
{
	return now() + 60 * MS * strtoul(getenv("SLOW") ?: "10", NULL, 10);
}

static long count_of(const char *path, int channel)
{
	FILE *file = fopen(path, "r");
	char line[256], *at = line;

	require(file && fgets(line, sizeof(line), file));
	fclose(file);
	while (channel--)
		at = strchr(at, ',') + 1;
	return strtol(at, NULL, 10);
}

/* The bytes that the channel has been given */
static long submitted(int channel)
{
	return count_of(PROVIDER "submitted", channel);
}

static long interrupts(void)
{
	return count_of(PROVIDER "interrupts", 0);
}

/* Of the first channel */
static uint64_t channel_attribute(int type)
{
	struct message request, reply = {};
	struct genl genl;

	open_genl(&genl);
	request = device_request(&genl, SHMEMDEV_MSG_DEVICE_GET, 0);
	require(!ask(&genl, &request, &reply) && !close(genl.fd));
	return number_in(find_attr(attrs_of(&reply), SHMEMDEV_A_CHANNEL), type);
}

/* Memory of which every page is a segment */
static char *small_pages(size_t size)
{
	char *bytes = zeros(size);

	require(!madvise(bytes, size, MADV_NOHUGEPAGE));
	return bytes;
}

/* Returns once @desc, a copy of one chunk, is held on channel 0. */
static void submit_held(const struct ring *ring, struct shmemdev_desc desc)
{
	long before = submitted(0);

	set_mode("hold");
	submit(ring, desc);
	eventually(submitted(0) == before + (long)desc.length);
}

/* One channel, with a worker. */
FIXTURE(one)
{
	struct engine engine;
	struct ring *ring;
	char *source, *dest;
};

FIXTURE_VARIANT(one)
{
	bool terminates;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(one, terminate) { .terminates = true };
FIXTURE_VARIANT_ADD(one, no_terminate) { .terminates = false };
/* clang-format on */

FIXTURE_SETUP(one)
{
	use_provider(variant->terminates ? "1 ordered=1" : "1 no-terminate");
	self->engine = new_engine(16);
	self->ring = &self->engine.normal;
	self->source = pattern(STEP);
	self->dest = zeros(STEP);
	start_worker(&self->engine);
}

FIXTURE_TEARDOWN(one)
{
	set_mode("normal");
}

TEST_F(one, held_copy_holds_back_its_signal_but_not_the_high_ring)
{
	long bytes = statistic("dma_bytes");
	uint64_t flag = 0;

	submit_held(self->ring, copy(self->dest, self->source, STEP));
	submit(self->ring, signal_op(SHMEMDEV_OP_SIGNAL_SET, &flag, 1, 8));
	submit(&self->engine.high, copy(zeros(STEP), self->source, STEP));
	EXPECT_EQ(0, await(&self->engine.high));
	eventually(needs_kick(self->ring));
	EXPECT_EQ(0, completed(self->ring) | flag | self->dest[0]);

	set_mode("normal");
	EXPECT_EQ(0, await(self->ring));
	EXPECT_EQ(0, await(self->ring));
	EXPECT_EQ(1, flag);
	EXPECT_EQ(0, memcmp(self->dest, self->source, STEP));
	EXPECT_EQ(bytes + STEP, statistic("dma_bytes"));
}

TEST_F(one, failure_cancels_the_request)
{
	uint64_t flag = 0;

	set_mode("fail");
	submit(self->ring, flagged(SHMEMDEV_DESC_LINK, copy(self->dest, self->source, STEP)));
	submit(self->ring, signal_op(SHMEMDEV_OP_SIGNAL_SET, &flag, 1, 8));
	submit(self->ring, copy(self->dest + 8, self->source, 64));
	EXPECT_EQ(-EIO, await(self->ring));
	EXPECT_EQ(-ECANCELED, await(self->ring));
	EXPECT_EQ(0, await(self->ring));
	EXPECT_EQ(0, flag | self->dest[0]);
	EXPECT_EQ(0, pinned_pages());
}

TEST_F(one, refusal_fails_once_whenever_its_callback_comes)
{
	static const char *const modes[] = { "refuse", "refuse-late", "refuse-mute" };
	long references = module_users();

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		set_mode(modes[i]);
		submit(self->ring, copy(self->dest, self->source, STEP));
		EXPECT_EQ(-EIO, await(self->ring));
		EXPECT_EQ(0, pinned_pages() | statistic("quarantined") | self->dest[0]);
		eventually(module_users() == references);
	}
	set_mode("normal");
	submit(self->ring, copy(self->dest, self->source, STEP));
	EXPECT_EQ(0, await(self->ring));
	EXPECT_EQ(0, memcmp(self->dest, self->source, STEP));
}

TEST_F(one, hang_is_terminated_or_quarantined)
{
	long timeouts = statistic("timeouts");
	char *other = zeros(STEP);

	submit_held(self->ring, due(soon(), copy(self->dest, self->source, STEP)));
	EXPECT_EQ(-ETIMEDOUT, await(self->ring));
	EXPECT_EQ(timeouts + 1, statistic("timeouts"));
	EXPECT_EQ(!variant->terminates, statistic("quarantined"));
	EXPECT_EQ(variant->terminates, !pinned_pages());
	EXPECT_EQ(0, self->dest[0]);
	if (!variant->terminates) {
		submit(self->ring, copy(other, self->source, STEP));
		EXPECT_EQ(0, await(self->ring));
	}

	set_mode("normal");
	eventually(!statistic("quarantined") && !pinned_pages());
	EXPECT_EQ(variant->terminates ? 0 : self->source[0], self->dest[0]);
	submit_held(self->ring, copy(other, self->source, STEP));
	set_mode("normal");
	EXPECT_EQ(0, await(self->ring));
}

TEST_F(one, slow_submission_terminates_nothing)
{
	uint64_t limit = soon() - now();

	change_setting(SHMEMDEV_SETTING_DMA_TIMEOUT, limit / MS);
	set_mode("stall");
	submit(self->ring, copy(self->dest, self->source, STEP));
	usleep(2 * limit / 1000 + 200000);
	EXPECT_EQ(!variant->terminates, statistic("quarantined"));
	set_mode("hold");
	usleep(limit / 8000);
	set_mode("normal");
	EXPECT_EQ(variant->terminates ? 0 : -ETIMEDOUT, await(self->ring));
	eventually(!statistic("quarantined") && !pinned_pages());
	if (variant->terminates)
		EXPECT_EQ(0, memcmp(self->dest, self->source, STEP));
}

TEST_F(one, hang_does_not_hang_another_pe)
{
	struct engine other = new_engine(1);

	start_worker(&other);
	submit_held(&other.normal, copy(zeros(STEP), self->source, STEP));
	submit_held(self->ring, due(soon(), copy(self->dest, self->source, STEP)));
	EXPECT_EQ(-ETIMEDOUT, await(self->ring));
	if (!variant->terminates)
		change_setting(SHMEMDEV_SETTING_DMA_TIMEOUT, 100);
	EXPECT_EQ(variant->terminates ? -EIO : -ETIMEDOUT, await(&other.normal));
	stop_worker(&other);
}

TEST_F(one, killed_in_flight)
{
	long references = module_users();
	pid_t child = spawn();

	if (!child) {
		struct engine engine = new_engine(1);

		start_worker(&engine);
		submit_held(&engine.normal, copy(self->dest, self->source, STEP));
		raise(SIGSTOP);
	}
	await_stop(child);
	kill_and_reap(child);
	EXPECT_LT(0, pinned_pages());
	eventually(module_users() == references + 1);

	change_setting(SHMEMDEV_SETTING_DMA_TIMEOUT, 1);
	if (!variant->terminates) {
		eventually(statistic("quarantined") == 1);
		EXPECT_EQ(references + 1, module_users());
		set_mode("normal");
	}
	eventually(!pinned_pages() && module_users() == references);
}

TEST_F(one, region_is_copied_and_revoking_waits_for_the_channel)
{
	long bytes = statistic("dma_bytes"), region_bytes = statistic("region_bytes");
	uint64_t key = expose(self->engine.device, self->dest, STEP, READ_WRITE);
	char *back = zeros(STEP);
	pid_t releaser;

	submit(self->ring, region_write(key, 0, self->source, STEP));
	EXPECT_EQ(0, await(self->ring));
	submit_held(self->ring, region_read(back, key, 0, STEP));
	releaser = spawn();
	if (!releaser) {
		usleep(300000);
		set_mode("normal");
		_exit(0);
	}
	EXPECT_EQ(0, revoke_region(self->engine.device, key));
	EXPECT_EQ(0, memcmp(back, self->source, STEP));
	EXPECT_EQ(0, await(self->ring) | reap(releaser));
	EXPECT_EQ(bytes + 2 * STEP, statistic("dma_bytes"));
	EXPECT_EQ(region_bytes + 2 * STEP, statistic("region_bytes"));
}

TEST_F(one, revoking_tells_of_a_hang_that_may_still_write)
{
	uint64_t key = expose(self->engine.device, self->dest, STEP, READ_WRITE);

	submit_held(self->ring, due(soon(), region_write(key, 0, self->source, STEP)));
	EXPECT_EQ(variant->terminates ? 0 : -ETIMEDOUT, revoke_region(self->engine.device, key));
	EXPECT_EQ(-ETIMEDOUT, await(self->ring));
	set_mode("normal");
	eventually(!statistic("quarantined") && !pinned_pages());
	EXPECT_EQ(variant->terminates, is_zero(self->dest, STEP));
}

TEST_F(one, held_copy_does_not_delay_the_death_of_a_regions_owner)
{
	struct pe pe = new_job(2, 0, CHUNK);
	struct engine engine = engine_of(pe.fd, 1);
	uint64_t *key = (uint64_t *)pe.heap;
	struct shmemdev_event event;
	pid_t owner = spawn_tied();

	if (!owner) {
		*key = expose(new_peer(&pe, 1).fd, self->source, STEP, SHMEMDEV_REGION_READ);
		raise(SIGSTOP);
	}
	await_stop(owner);
	start_worker(&engine);
	submit_held(&engine.normal, region_read(self->dest, *key, 0, STEP));
	kill_and_reap(owner);
	ASSERT_EQ(0, fcntl(pe.fd, F_SETFL, O_NONBLOCK));
	EXPECT_EQ(sizeof(event), read(pe.fd, &event, sizeof(event)));
	set_mode("normal");
	EXPECT_EQ(0, await(&engine.normal));
	EXPECT_EQ(0, memcmp(self->dest, self->source, STEP));
	stop_worker(&engine);
}

TEST_F(one, unmapped_in_flight_with_pins_capped)
{
	char *source = zeros(64 * MIB), *dest = zeros(64 * MIB);
	long before = submitted(0);

	set_mode("hold");
	submit(self->ring, copy(dest, source, 64 * MIB));
	eventually(submitted(0) > before && needs_kick(self->ring));
	EXPECT_EQ(before + 4 * STEP, submitted(0));
	EXPECT_GE(8 * STEP / PAGE, pinned_pages());
	ASSERT_EQ(0, munmap(dest, 64 * MIB) | munmap(source, 64 * MIB));
	set_mode("normal");
	EXPECT_EQ(-EFAULT, await(self->ring));
	EXPECT_EQ(0, pinned_pages());
}

/* One channel with room for a few segments, on which a submitter sleeps. */
FIXTURE(full){};

FIXTURE_VARIANT(full)
{
	const char *provider;
	bool terminates, retires;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(full, terminate) { "1 blocking=1 depth=4 ordered=1", .terminates = true };
FIXTURE_VARIANT_ADD(full, retire) { "1 blocking=1 depth=4", .terminates = true, .retires = true };
FIXTURE_VARIANT_ADD(full, no_terminate) { "1 blocking=1 depth=4 no-terminate" };
/* clang-format on */

FIXTURE_SETUP(full)
{
	use_provider(variant->provider);
}

FIXTURE_TEARDOWN(full)
{
	set_mode("normal");
}

TEST_F(full, hang_times_out)
{
	char *source = pattern(STEP), *dest = small_pages(STEP), *other = small_pages(STEP);
	struct engine engine = new_engine(4);
	long before;

	change_setting(SHMEMDEV_SETTING_DMA_TIMEOUT, 100);
	set_mode("hold");
	start_worker(&engine);
	submit(&engine.normal, copy(dest, source, STEP));
	EXPECT_EQ(-ETIMEDOUT, await(&engine.normal));
	if (variant->terminates)
		eventually(!pinned_pages());
	change_setting(SHMEMDEV_SETTING_DMA_TIMEOUT, 0);
	set_mode("normal");
	eventually(!pinned_pages() && !statistic("quarantined"));
	EXPECT_EQ(variant->retires, channel_attribute(SHMEMDEV_A_RETIRED));

	before = submitted(0);
	submit(&engine.normal, copy(other, source, STEP));
	EXPECT_EQ(0, await(&engine.normal));
	EXPECT_EQ(0, memcmp(other, source, STEP));
	EXPECT_EQ(variant->retires, submitted(0) == before);
	stop_worker(&engine);
}

TEST(a_users_deadline_retires_no_channel)
{
	struct engine engine;

	use_provider("1");
	engine = new_engine(1);
	start_worker(&engine);
	submit_held(&engine.normal, due(soon(), copy(zeros(STEP), pattern(STEP), STEP)));
	EXPECT_EQ(-ETIMEDOUT, await(&engine.normal));
	usleep(300000);
	EXPECT_EQ(1, statistic("quarantined"));
	EXPECT_EQ(0, channel_attribute(SHMEMDEV_A_RETIRED));
	set_mode("normal");
	eventually(!pinned_pages());
	stop_worker(&engine);
}

/* Such a channel is terminated only once all its transfers are in quarantine. */
TEST(revoking_outlasts_no_stalled_submission_to_an_unordered_channel)
{
	struct engine engine;
	uint64_t key;

	use_provider("1");
	engine = new_engine(1);
	key = expose(engine.device, zeros(STEP), STEP, READ_WRITE);
	change_setting(SHMEMDEV_SETTING_DMA_TIMEOUT, 100);
	set_mode("stall");
	start_worker(&engine);
	submit(&engine.normal, region_write(key, 0, pattern(STEP), STEP));
	eventually(statistic("quarantined"));
	EXPECT_EQ(-ETIMEDOUT, revoke_region(engine.device, key));
	change_setting(SHMEMDEV_SETTING_DMA_TIMEOUT, 0);
	set_mode("normal");
	EXPECT_EQ(-ETIMEDOUT, await(&engine.normal));
	eventually(!statistic("quarantined") && !pinned_pages());
	stop_worker(&engine);
}

/* Returns how many interrupts a chunk of small pages takes. */
static long interrupts_for_a_chunk(const char *provider)
{
	char *source = pattern(STEP), *dest = small_pages(STEP);
	struct engine engine;
	long before, bytes;

	use_provider(provider);
	engine = new_engine(1);
	before = interrupts();
	bytes = statistic("dma_bytes");
	start_worker(&engine);
	submit(&engine.normal, copy(dest, source, STEP));
	require(!await(&engine.normal) && !memcmp(dest, source, STEP));
	require(statistic("dma_bytes") > bytes);
	stop_worker(&engine);
	return interrupts() - before;
}

/* Such a driver would not report the error of a segment that had no interrupt. */
TEST(terse_driver_calls_back_for_every_segment)
{
	EXPECT_LT(1, interrupts_for_a_chunk("1 ordered=1 terse=1"));
}

#define IOAT "1 ioat=1 ordered=1 no-terminate"

TEST(ioat_has_one_interrupt_for_a_chunk_and_still_tells_of_errors)
{
	struct engine engine;

	EXPECT_EQ(1, interrupts_for_a_chunk(IOAT));
	engine = new_engine(1);
	start_worker(&engine);
	set_mode("fail-quiet");
	submit(&engine.normal, copy(small_pages(STEP), pattern(STEP), STEP));
	EXPECT_EQ(-EIO, await(&engine.normal));
	set_mode("normal");
	stop_worker(&engine);
}

TEST(ioat_ends_a_transfer_that_is_cut_short_before_its_interrupt)
{
	EXPECT_GE(1, interrupts_for_a_chunk(IOAT " depth=40"));
}

TEST(transfer_cut_short_by_a_full_queue_ends)
{
	EXPECT_LT(0, interrupts_for_a_chunk("1 ordered=1 terse=1 depth=40"));
}

/* Returns how many interrupts a chunk takes between huge pages. */
static long interrupts_for_huge_pages(void)
{
	struct pe pe = new_job(1, 0, CHUNK);
	struct engine engine = engine_of(pe.fd, 1);
	long before = interrupts(), bytes = statistic("dma_bytes");

	memcpy(pe.heap, pattern(STEP), STEP);
	require(!execute(&engine.normal, copy(pe.heap + STEP, pe.heap, STEP)));
	require(!memcmp(pe.heap + STEP, pe.heap, STEP) && statistic("dma_bytes") == bytes + STEP);
	return interrupts() - before;
}

TEST(chunk_is_one_segment_where_no_limit_is_declared)
{
	use_provider("1 max_segment=0");
	EXPECT_EQ(STEP, channel_attribute(SHMEMDEV_A_MAX_SEGMENT));
	EXPECT_EQ(1, interrupts_for_huge_pages());
}

TEST(undeclared_limit_is_found)
{
	use_provider("1 max_segment=0 queue_limit=16384");
	EXPECT_EQ(16384, channel_attribute(SHMEMDEV_A_MAX_SEGMENT));
	EXPECT_EQ(STEP / 16384, interrupts_for_huge_pages());
}

TEST(channel_that_fails_every_trial_is_retired)
{
	struct engine engine;
	struct pe pe;

	use_provider("1 max_segment=0 queue_limit=1");
	EXPECT_EQ(1, channel_attribute(SHMEMDEV_A_RETIRED));
	pe = new_job(1, 0, CHUNK);
	engine = engine_of(pe.fd, 1);
	memcpy(pe.heap, pattern(STEP), STEP);
	EXPECT_EQ(0, execute(&engine.normal, copy(pe.heap + STEP, pe.heap, STEP)));
	EXPECT_EQ(0, memcmp(pe.heap + STEP, pe.heap, STEP));
}

TEST(trials_that_find_no_room_retire_nothing)
{
	use_provider("1 max_segment=0 depth=0");
	EXPECT_EQ(0, channel_attribute(SHMEMDEV_A_RETIRED));
	EXPECT_EQ(PAGE, channel_attribute(SHMEMDEV_A_MAX_SEGMENT));
}

TEST(free_channels_are_taken_later_all_or_none)
{
	struct genl genl;

	use_provider("2 dma_channels=0");
	open_genl(&genl);
	EXPECT_EQ(-EINVAL, try_setting(&genl, SHMEMDEV_SETTING_DMA_CHANNELS, 3));
	EXPECT_EQ(-EINVAL, try_setting(&genl, SHMEMDEV_SETTING_DMA_CHANNELS, UINT32_MAX));
	EXPECT_EQ(ABSENT, channel_attribute(SHMEMDEV_A_MAX_SEGMENT));
	ASSERT_EQ(0, try_setting(&genl, SHMEMDEV_SETTING_DMA_CHANNELS, 2));
	EXPECT_EQ(2, get_info(open_device()).nr_dma_channels);
	interrupts_for_huge_pages();
}

TEST(trial_that_hangs_is_quarantined)
{
	use_provider("1 dma_channels=0 max_segment=0 no-terminate");
	change_setting(SHMEMDEV_SETTING_DMA_TIMEOUT, 1);
	set_mode("hold");
	change_setting(SHMEMDEV_SETTING_DMA_CHANNELS, 1);
	EXPECT_EQ(1, statistic("quarantined"));
	EXPECT_EQ(PAGE, channel_attribute(SHMEMDEV_A_MAX_SEGMENT));
	set_mode("normal");
	eventually(!statistic("quarantined") && !module_users());
}

/* Two channels, one on each node, with tight limits. */
FIXTURE(two){};

FIXTURE_SETUP(two)
{
	use_provider("2 align_shift=6 max_segment=8192 depth=48");
}

FIXTURE_TEARDOWN(two)
{
	set_mode("normal");
}

TEST_F(two, random_descriptors_reordered)
{
	long bytes = statistic("dma_bytes");

	set_mode("reorder");
	check_against_model(20);
	EXPECT_LT(bytes, statistic("dma_bytes"));
}

TEST_F(two, random_descriptors_delayed)
{
	set_mode("delay");
	check_against_model(8);
}

TEST_F(two, near_channel_first_then_both)
{
	char *source = pattern(MIB), *dest = zeros(MIB);
	struct engine engine = new_engine(8);
	long before[2];

	for (int node = 0; node < 2; node++) {
		cpu_set_t cpus;

		CPU_ZERO(&cpus);
		CPU_SET(node, &cpus);
		ASSERT_EQ(0, sched_setaffinity(0, sizeof(cpus), &cpus));
		before[node] = submitted(node);
		EXPECT_EQ(0, execute(&engine.normal, copy(dest, source, 8 * PAGE)));
		EXPECT_EQ(before[node] + 8 * PAGE, submitted(node));
	}

	before[0] = submitted(0);
	before[1] = submitted(1);
	set_mode("hold");
	for (size_t i = 0; i < 5; i++)
		submit(&engine.normal, copy(dest + i * 4 * PAGE, source, 4 * PAGE));
	start_worker(&engine);
	eventually(submitted(0) > before[0] && submitted(1) > before[1]);
	stop_worker(&engine);
}

FIXTURE(devices){};

FIXTURE_SETUP(devices)
{
	use_provider("3 devices=2");
}

FIXTURE_TEARDOWN(devices)
{
}

TEST_F(devices, have_their_own_channels_counters_and_jobs)
{
	struct engine second = engine_on(open("/dev/shmem1", O_RDWR), 1);
	struct pe first = new_job(2, 0, CHUNK);

	EXPECT_EQ(2, get_info(first.fd).nr_dma_channels);
	EXPECT_EQ(1, second.created.nr_dma_channels);
	EXPECT_EQ(-ENOENT, join(open("/dev/shmem1", O_RDWR), &first.job, 1));
	EXPECT_EQ(0, execute(&second.normal, copy(first.heap, pattern(STEP), STEP)));
	EXPECT_EQ(STEP, statistic_of(1, "dma_bytes"));
	EXPECT_EQ(0, statistic_of(0, "dma_bytes"));
}

TEST_HARNESS_MAIN
