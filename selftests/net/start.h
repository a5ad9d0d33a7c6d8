/* SPDX-License-Identifier: MIT */
/* Starts a job under its launcher or, with ID_FILE, RANK and NPES set, from a unique id. */
#ifndef SELFTESTS_START_H
#define SELFTESTS_START_H

#include <shmemx.h>
#include <stdbool.h>
#include <unistd.h>

#include "../lib/cases.h"

static int me, npes, last;

static inline int number_in(const char *variable)
{
	const char *text = getenv(variable);

	CHECK(text);
	return (int)strtol(text, NULL, 10);
}

/* The last PE makes it, to show that PE 0 need not. */
static inline void pass_id(const char *path, bool makes, shmemx_uniqueid_t *id)
{
	char draft[4096];
	FILE *file;

	snprintf(draft, sizeof(draft), "%s.draft", path);
	if (makes) {
		shmemx_uniqueid_t spare;

		/* Each call makes another, and the later spoils nothing. */
		CHECK(!shmemx_get_uniqueid(id) && !shmemx_get_uniqueid(&spare));
		CHECK(memcmp(id, &spare, sizeof(spare)) != 0);
		file = fopen(draft, "w");
		CHECK(file && fwrite(id, sizeof(*id), 1, file) == 1 && !fclose(file));
		CHECK(!rename(draft, path));
	}
	while (!(file = fopen(path, "r")))
		usleep(2000);
	CHECK(fread(id, sizeof(*id), 1, file) == 1 && !fclose(file));
}

static inline void start(void)
{
	const char *path = getenv("ID_FILE");
	shmemx_init_attr_t attr;
	shmemx_uniqueid_t id;

	if (path) {
		pass_id(path, number_in("RANK") >= number_in("NPES") - 1, &id);
		shmemx_set_attr_uniqueid_args(number_in("RANK"), number_in("NPES"), &id, &attr);
		CHECK(!shmemx_init_attr(SHMEMX_INIT_WITH_UNIQUEID, &attr));
		CHECK(shmem_my_pe() == number_in("RANK") && shmem_n_pes() == number_in("NPES"));
	} else {
		shmem_init();
	}
	me = shmem_my_pe();
	npes = shmem_n_pes();
	last = npes - 1;
}

static inline int run_job(const struct test_case *cases, int argc, char **argv)
{
	int status;

	start();
	status = run_case(cases, argc, argv);
	shmem_finalize();
	if (!status)
		printf("PE %d of %d passed\n", me, npes);
	return status;
}

#endif
