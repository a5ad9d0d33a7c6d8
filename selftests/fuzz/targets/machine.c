// SPDX-License-Identifier: MIT
/* The readers of /proc, /sys and cgroups. Each file that they open holds the input's next part. */
#include <fcntl.h>
#include <unistd.h>

#include "../../../tools/shmemtool/process.h"
#include "../fuzz.h"
#include "base/machine.h"

static struct input *files; /* NULL while libFuzzer opens its own */

int __real_open(const char *path, int flags, ...);
FILE *__real_fopen(const char *path, const char *mode);

static int next_file(void)
{
	char *text = take_text(files, '|');
	int fd = *text ? file_of(text, strlen(text)) : -1;

	free(text);
	return fd;
}

int __wrap_open(const char *path, int flags, mode_t mode)
{
	return files ? next_file() : __real_open(path, flags, mode);
}

FILE *__wrap_fopen(const char *path, const char *mode)
{
	return files ? fdopen(next_file(), mode) : __real_fopen(path, mode);
}

/* A process chooses its name, which must not pass for the fields after it. */
static void check_state(struct input *input)
{
	char *name = take_text(input, '|'), line[128];
	struct input stat = { (uint8_t *)line };

	stat.size = snprintf(line, sizeof(line), "7 (%.63s) T 1 7 7", name);
	files = &stat;
	REQUIRE(machine_process_state(7) == 'T');
	free(name);
}

void fuzz(struct input *input)
{
	files = input;
	switch (take_byte(input)) {
	case 'm':
		machine_headroom();
		break;
	case 'c':
		/* PEs are compared with it, and no quota is less than a CPU once rounded up. */
		REQUIRE(machine_cpu_quota().thousandths >= 1);
		break;
	case 's':
		check_state(input);
		break;
	case 'p':
		REQUIRE(strlen(process_name(7).text) < sizeof(struct words));
		process_parent(7);
		process_inner_pid(7);
		break;
	default:
		machine_process_state(7);
		machine_id();
		machine_cache_bytes();
		machine_is_traced();
	}
	files = NULL;
}
