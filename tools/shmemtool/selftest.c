// SPDX-License-Identifier: MIT
/* -t: moves data in each way that the device has, and checks every byte. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "module.h"
#include "render.h"
#include "rig.h"
#include "shmemtool.h"

/* Several chunks of the engine, so that several channels get one. */
#define COPY_BYTES MIB
#define MARGIN ((size_t)4096)

struct trial {
	struct rig rig;
	int device;
	uint64_t seed;
	json_object *test; /* the one that is running */
};

static void conclude(const struct trial *trial, const char *result, const char *note)
{
	put_text(trial->test, "result", "%s", result);
	put_text(trial->test, "note", "%s", note);
}

/* Never the same twice, so that data left from before cannot pass. */
static void fill(struct trial *trial, char *bytes, size_t size)
{
	uint64_t *words = (uint64_t *)bytes;

	for (size_t i = 0; i < size / sizeof(*words); i++)
		words[i] = hash_mix(1, ++trial->seed);
}

static void test_window(struct trial *trial)
{
	const struct rig *rig = &trial->rig;

	fill(trial, rig->window[0] + RIG_HEAP, RIG_HEAP);
	fill(trial, rig->window[1], RIG_HEAP);
	if (memcmp(rig->window[0], rig->window[1], 2 * RIG_HEAP) != 0)
		conclude(trial, "FAIL", "two PEs see different data");
}

static void test_pinning(struct trial *trial)
{
	int err = rig_pin(&trial->rig, true) ?: rig_pin(&trial->rig, false);

	if (err == EOPNOTSUPP)
		conclude(trial, "SKIP", "pinning is off");
	else if (err == EDQUOT)
		conclude(trial, "SKIP", "RLIMIT_MEMLOCK leaves no room");
	else if (err)
		conclude(trial, "FAIL", strerror(err));
}

/* From PE 0's heap to PE 1's, where the bytes around the copy must stay as they are. */
static bool copy_and_check(struct trial *trial, enum shmemdev_priority priority, size_t skew)
{
	const size_t span = COPY_BYTES + 2 * MARGIN, size = COPY_BYTES - 2 * skew;
	char *source = trial->rig.window[0], *dest = source + RIG_HEAP;
	char *expected = checked(malloc(span));
	int err;

	fill(trial, source, COPY_BYTES);
	memcpy(expected, dest, span);
	memcpy(expected + MARGIN + skew, source + skew, size);
	err = rig_execute(&trial->rig, priority,
			  (struct shmemdev_desc){ .opcode = SHMEMDEV_OP_COPY,
						  .dest = (uintptr_t)(dest + MARGIN + skew),
						  .source = (uintptr_t)(source + skew),
						  .length = size });
	if (err)
		conclude(trial, "FAIL", strerror(err));
	else if (memcmp(expected, trial->rig.window[1] + RIG_HEAP, span) != 0)
		conclude(trial, "FAIL", "the copy differs from its source");
	free(expected);
	return has_text(trial->test, "result", "PASS");
}

static void test_copy(struct trial *trial)
{
	copy_and_check(trial, SHMEMDEV_PRIORITY_NORMAL, 3);
}

static void test_high_priority(struct trial *trial)
{
	copy_and_check(trial, SHMEMDEV_PRIORITY_HIGH, 0);
}

static void test_signal(struct trial *trial)
{
	uint64_t *flag = (uint64_t *)(trial->rig.window[0] + 2 * RIG_HEAP) - 1;
	struct shmemdev_desc desc = { SHMEMDEV_OP_SIGNAL_SET, .dest = (uintptr_t)flag, .source = 21,
				      .length = sizeof(*flag) };
	int err = rig_execute(&trial->rig, SHMEMDEV_PRIORITY_NORMAL, desc);

	desc.opcode = SHMEMDEV_OP_SIGNAL_ADD;
	err = err ?: rig_execute(&trial->rig, SHMEMDEV_PRIORITY_NORMAL, desc);
	if (err || *flag != 2 * desc.source)
		conclude(trial, "FAIL", err ? strerror(err) : "the signal has the wrong value");
}

static uint64_t dma_bytes(const struct trial *trial)
{
	json_object *device = module_get_device(trial->device);
	uint64_t bytes = get_number(get(device, "statistics"), "dma_bytes");

	json_object_put(device);
	return bytes;
}

static void test_dma(struct trial *trial)
{
	uint64_t before = dma_bytes(trial);

	if (!trial->rig.engine.nr_dma_channels)
		conclude(trial, "SKIP", "no DMA channel is in use");
	else if (copy_and_check(trial, SHMEMDEV_PRIORITY_NORMAL, 0) && dma_bytes(trial) == before)
		conclude(trial, "FAIL", "no channel took the copy; see shmemtool -l");
}

static int run_test(const struct request *request)
{
	static const struct {
		const char *name;
		void (*run)(struct trial *trial);
	} tests[] = {
		{ "window", test_window }, { "pinning", test_pinning },
		{ "copy", test_copy },	   { "high-priority", test_high_priority },
		{ "signal", test_signal }, { "dma", test_dma },
	};
	struct trial trial = { .device = device_of(request) };
	json_object *device = module_get_device(trial.device), *result = new_result(), *list;
	bool failed = false;

	share(result, device, "device");
	json_object_put(device);
	list = put(result, "tests", new_list());
	rig_open(&trial.rig, trial.device);
	for (size_t i = 0; i < ARRAY_SIZE(tests); i++) {
		trial.test = push(list, new_object());
		put_text(trial.test, "test", "%s", tests[i].name);
		put_text(trial.test, "result", "PASS");
		tests[i].run(&trial);
		failed |= has_text(trial.test, "result", "FAIL");
	}
	rig_close(&trial.rig);
	put_text(result, "result", failed ? "FAIL" : "PASS");
	emit(request, result);
	return failed ? EXIT_FAILURE : 0;
}

static void print_test(json_object *result)
{
	static const struct field columns[] = {
		{ "test", "TEST" },
		{ "result", "RESULT" },
		{ "note", "NOTE" },
		{ 0 },
	};

	printf("The test result for %s is %s\n", get_text(result, "device"),
	       get_text(result, "result"));
	print_table(get(result, "tests"), columns, SIZE_MAX);
}

const struct command test_command = { run_test, print_test };
