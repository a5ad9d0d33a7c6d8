// SPDX-License-Identifier: MIT
/* --profile and --trace, on a job file into which the PEs have written anything. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../../tools/oshrun/output.h"
#include "../../../tools/oshrun/profiler.h"
#include "../fuzz.h"

#define PES 2
#define EVENTS 3
#define TEXT_BYTES (4 * MIB)

static const struct member head_members[] = {
	MEMBER(struct jobfile_head, profile.offset),
	MEMBER(struct jobfile_head, profile.stride),
	MEMBER(struct jobfile_head, profile.most_events),
	MEMBER(struct jobfile_head, records[0].locality.part[1]),
	MEMBER(struct jobfile_head, records[1].locality.part[1]),
};

static const struct member record_members[] = {
	MEMBER(struct profile, began),
	MEMBER(struct profile, elapsed),
	MEMBER(struct profile, heap_peak),
	MEMBER(struct profile, files[0]),
	MEMBER(struct profile, links[0].bytes),
	MEMBER(struct profile, links[1].bytes),
	MEMBER(struct profile, links[1].waited),
	MEMBER(struct profile, sites[0].time),
	MEMBER(struct profile, sites[0].offsets),
	MEMBER(struct profile, sites[0].depth),
	MEMBER(struct profile, sites[0].entry),
	MEMBER(struct profile, sites[1]),
	MEMBER(struct profile, queued),
	MEMBER(struct profile, knows_queued),
	MEMBER(struct profile, cpus),
	MEMBER(struct profile, neighbours),
	MEMBER(struct profile, hosts),
	MEMBER(struct profile, unchosen),
	MEMBER(struct profile, durations),
	MEMBER(struct profile, sites[0].files),
};

static const struct member entry_members[] = {
	MEMBER(struct profile_entry, name),    MEMBER(struct profile_entry, kind),
	MEMBER(struct profile_entry, calls),   MEMBER(struct profile_entry, small_calls),
	MEMBER(struct profile_entry, bytes),   MEMBER(struct profile_entry, time),
	MEMBER(struct profile_entry, stalled), MEMBER(struct profile_entry, histogram),
};

static char *answers; /* of addr2line, which is not run */

int __wrap_pipe2(int ends[2], int flags)
{
	ends[0] = file_of(answers, strlen(answers));
	ends[1] = dup(ends[0]);
	return 0;
}

int __wrap_posix_spawnp(pid_t *pid)
{
	*pid = getpid(); /* which waitpid() refuses at once */
	return 0;
}

void output_message(const char *format, ...)
{
	char line[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	REQUIRE(is_safe_text(line) && !strchr(line, '\n'));
}

/* Each change starts with a letter for its kind, and a digit for the PE and the place. */
static void change(struct input *input, struct jobfile *job, char *records, size_t stride)
{
	uint8_t kind = take_byte(input), place = take_byte(input);
	struct profile *record = (struct profile *)(records + place % PES * stride);

	place = place / PES % EVENTS;
	if (kind == 'h') {
		take_member(input, job->head, head_members, ARRAY_SIZE(head_members));
	} else if (kind == 'r') {
		take_member(input, record, record_members, ARRAY_SIZE(record_members));
	} else if (kind == 'v') {
		/* A larger count is no other case, but a long walk over unused events. */
		record->events = take_byte(input) == 'x' ? 1000000 : EVENTS;
		take_bytes(input, &profile_events(record, PES)[place],
			   sizeof(struct profile_event));
	} else {
		take_member(input, &record->entries[place < 2 ? place : PROFILE_ROUTINES],
			    entry_members, ARRAY_SIZE(entry_members));
	}
}

static const char *text_of(int fd)
{
	static char text[TEXT_BYTES];
	ssize_t length = pread(fd, text, sizeof(text) - 1, 0);

	REQUIRE(length > 0);
	text[length] = '\0';
	close(fd);
	return text;
}

/* The page has no such tag of its own. */
static bool is_inert(const char *page)
{
	return is_safe_text(page) && !strstr(page, "<script");
}

void fuzz(struct input *input)
{
	char page_path[32], trace_path[32], *records, *command[2] = { take_text(input, ' ') };
	struct options options = { .programs = &(struct program){ PES, command },
				   .profile = page_path,
				   .trace = trace_path };
	int page = file_of("", 0), trace = file_of("", 0);
	struct profile_plan plan;
	struct jobfile job;

	answers = take_text(input, ' ');
	snprintf(page_path, sizeof(page_path), "/proc/self/fd/%d", page);
	snprintf(trace_path, sizeof(trace_path), "/proc/self/fd/%d", trace);
	REQUIRE(!jobfile_create(&job, PES));
	profiler_prepare(&options);
	profiler_start(&job);
	plan = job.head->profile;
	records = mmap(NULL, PES * plan.stride, PROT_READ | PROT_WRITE, MAP_SHARED, job.fd,
		       (off_t)plan.offset);
	REQUIRE(records != MAP_FAILED);
	while (input->size)
		change(input, &job, records, plan.stride);

	REQUIRE(profiler_finish(&job));
	REQUIRE(is_inert(text_of(page)));
	REQUIRE(is_json(text_of(trace)));
	munmap(records, PES * plan.stride);
	jobfile_close(&job);
	free(answers);
	free(command[0]);
}
