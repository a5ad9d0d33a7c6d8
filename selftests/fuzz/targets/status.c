// SPDX-License-Identifier: MIT
/* A job file with any status records, as oshrun, shmemtool and a joining PE read it. */
#include <inttypes.h>
#include <locale.h>

#include "../../../tools/shmemtool/status.h"
#include "../fuzz.h"
#include "status/hang.h"
#include "status/verdict.h"
/* For its reader of one file, which jobfiles_visit() would reach only through all of /proc. */
#include "../../../tools/shmemtool/jobfiles.c" /* NOLINT(bugprone-suspicious-include) */

#define PES 4

static const struct member job_members[] = {
	MEMBER(struct shmemdev_status, end_claim),  MEMBER(struct shmemdev_status, end_kind),
	MEMBER(struct shmemdev_status, end_status), MEMBER(struct shmemdev_status, flags),
	MEMBER(struct shmemdev_status, recovered),  MEMBER(struct shmemdev_status, reach),
	MEMBER(struct shmemdev_status, nr_pes),	    MEMBER(struct shmemdev_status, pe_offset),
	MEMBER(struct shmemdev_status, pe_size),    MEMBER(struct shmemdev_status, offload_bytes),
	MEMBER(struct shmemdev_status, version),
};

static const struct member pe_members[] = {
	MEMBER(struct jobfile_pe, status.state),
	MEMBER(struct jobfile_pe, status.life),
	MEMBER(struct jobfile_pe, status.death),
	MEMBER(struct jobfile_pe, status.locks[0]),
	MEMBER(struct jobfile_pe, status.polls),
	MEMBER(struct jobfile_pe, status.heap_used),
	MEMBER(struct jobfile_pe, status.heap_span),
	MEMBER(struct jobfile_pe, status.heap_huge),
	MEMBER(struct jobfile_pe, status.pid),
	MEMBER(struct jobfile_pe, host),
	MEMBER(struct jobfile_pe, status.heap_committed),
	MEMBER(struct jobfile_pe, status.more_waits),
};

static const struct member wait_members[] = {
	MEMBER(struct shmemdev_status_wait, since),   MEMBER(struct shmemdev_status_wait, kind),
	MEMBER(struct shmemdev_status_wait, object),  MEMBER(struct shmemdev_status_wait, turn),
	MEMBER(struct shmemdev_status_wait, call),    MEMBER(struct shmemdev_status_wait, detail),
	MEMBER(struct shmemdev_status_wait, members), MEMBER(struct shmemdev_status_wait, tag),
};

static uint64_t now;

int __real_clock_gettime(clockid_t clock, struct timespec *time);

/* The judge's graces pass when the input says so. */
int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
	*time = (struct timespec){ .tv_sec = (time_t)now };
	return now ? 0 : __real_clock_gettime(clock, time);
}

void die(int status, const char *format, ...)
{
	broken(__FILE__, __LINE__, format);
}

static void check_line(const char *line)
{
	REQUIRE(is_safe_text(line) && !strchr(line, '\n'));
}

static void check_report_line(void *unused, const char *line)
{
	check_line(line);
}

static void decide(struct judge *judge, struct verdict *last)
{
	struct verdict verdict;

	judge_decide(judge, &verdict);
	check_line(verdict.text);
	REQUIRE(verdict.status >= 0 && verdict.status <= 255 && verdict.recheck_ms > 0);
	REQUIRE(!last->over || (verdict.over && verdict.status == last->status));
	*last = verdict;
}

static void reap(struct judge *judge, bool *reaped, int pe, int wstatus)
{
	if (!reaped[pe])
		judge_reaped(judge, pe, wstatus);
	reaped[pe] = true;
}

/* Each step starts with a letter for its kind, and a digit for the PE and the slot. */
static void play(struct input *input, const struct jobfile *job)
{
	struct judge *judge = judge_create(job);
	struct verdict verdict = { 0 };
	bool reaped[PES] = { 0 };

	while (input->size) {
		uint8_t kind = take_byte(input), place = take_byte(input);
		struct jobfile_pe *pe = &job->head->records[place % PES];

		if (kind == 'j')
			take_member(input, &job->head->status, job_members,
				    ARRAY_SIZE(job_members));
		else if (kind == 'p')
			take_member(input, pe, pe_members, ARRAY_SIZE(pe_members));
		else if (kind == 'x')
			reap(judge, reaped, place % PES, take_byte(input) << 8);
		else if (kind == 'k')
			reap(judge, reaped, place % PES, 1 + take_byte(input) % 64);
		else if (kind == 't')
			now += place % 8;
		else
			take_member(input, &pe->status.waits[place / PES % SHMEMDEV_STATUS_WAITS],
				    wait_members, ARRAY_SIZE(wait_members));
		decide(judge, &verdict);
	}
	/* Whatever the records say, a job ends once its processes have. */
	for (int pe = 0; pe < PES; pe++)
		reap(judge, reaped, pe, 0);
	for (int round = 0; round <= PES; round++)
		decide(judge, &verdict);
	REQUIRE(verdict.over);
	judge_destroy(judge);
}

static void read_as_shmemtool(int fd)
{
	json_object *tree, *pes;
	struct job_copy copy;
	struct stat file;

	REQUIRE(!fstat(fd, &file));
	if (!copy_records(fd, &file, &copy))
		return;
	tree = new_result();
	pes = put(tree, "pes", new_list());
	for (int pe = 0; pe < copy.job.records; pe++)
		push(pes, new_object());
	status_add(tree, &copy.job);
	status_add_report(tree, &copy.job);
	REQUIRE(is_json(json_object_to_json_string(tree)));
	json_object_put(tree);
	report_free_copy(&copy.job);
}

/* Only the rank is the input's: the other fields would name strangers' descriptors. */
static void join(const struct jobfile *job, const char *rank_text)
{
	char ticket[2 * JOBFILE_LOCATOR_MAX];
	struct jobfile joined;
	int fd = dup(job->fd), rank;

	snprintf(ticket, sizeof(ticket), "%.*s:%d:%d:%" PRIu64, (int)strcspn(rank_text, ":") % 64,
		 rank_text, fd, getpid(), (uint64_t)job->head->status.id);
	if (jobfile_open(&joined, ticket, &rank)) {
		close(fd);
		return;
	}
	REQUIRE(rank >= 0 && rank < joined.npes && joined.npes <= PES);
	jobfile_close(&joined);
}

void fuzz(struct input *input)
{
	char *rank = take_text(input, ' ');
	struct jobfile job;

	REQUIRE(setlocale(LC_CTYPE, "C.UTF-8") && !jobfile_create(&job, PES));
	now = 100;
	play(input, &job);
	hang_report(&job, check_report_line, NULL);
	read_as_shmemtool(job.fd);
	join(&job, rank);
	now = 0;
	jobfile_close(&job);
	free(rank);
}
