// SPDX-License-Identifier: MIT
#include "profiler.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/parse.h"
#include "output.h"
#include "profile/write.h"
#include "util.h"

#define TRACE_EVENTS (256 * KIB)
#define TRACE_BYTES_IN_ALL (512 * MIB)
/* Any architecture's page */
#define ALIGNMENT (64 * KIB)

struct sheet {
	const char *path;
	FILE *file;
};

static struct sheet report, trace;
static char **command;
/* Our own copy: a stray store of a PE can reach the one in the job file. */
static struct profile_plan plan;

/* With the file's name left out, "--trace ./wrapper ./program" would write over the wrapper. */
static bool is_program(const char *path)
{
	struct stat file;
	char start[4] = "";
	bool found;
	int fd;

	if (stat(path, &file) || !S_ISREG(file.st_mode))
		return false;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	found = read(fd, start, sizeof(start)) > 0 &&
		(!memcmp(start, ELFMAG, SELFMAG) || !memcmp(start, "#!", 2));
	close(fd);
	return found;
}

/* An older file stays whole until there is something to put in its place. */
static void open_sheet(struct sheet *sheet, const char *option, const char *path)
{
	int fd;

	if (is_program(path))
		die(STATUS_USAGE, "%s: '%s' is a program; name the file to write", option, path);
	fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
	*sheet = (struct sheet){ path, fd < 0 ? NULL : fdopen(fd, "w") };
	if (!sheet->file)
		die(STATUS_USAGE, "%s: cannot write '%s': %s", option, path, strerror(errno));
}

void profiler_prepare(const struct options *options)
{
	static char name[64];

	command = options->programs[0].argv;
	snprintf(name, sizeof(name), "shmem-profile-%d.html", getpid());
	if (options->profile)
		open_sheet(&report, "--profile", *options->profile ? options->profile : name);
	if (options->trace)
		open_sheet(&trace, "--trace", options->trace);
}

void profiler_start(struct jobfile *job)
{
	uint64_t events = TRACE_BYTES_IN_ALL / sizeof(struct profile_event) / (uint64_t)job->npes;
	int error;

	if (!report.file && !trace.file)
		return;
	plan.most_events = trace.file ? min_u64(events, TRACE_EVENTS) : 0;
	plan.stride = round_up(profile_bytes(job->npes, plan.most_events), ALIGNMENT);
	error = jobfile_reserve(job, plan.stride * (uint64_t)job->npes, ALIGNMENT, &plan.offset);
	if (error)
		die(STATUS_FAILED, "no room for the profile: %s", strerror(-error));
	job->head->profile = plan;
}

static bool write_sheet(const struct sheet *sheet, const struct digest *digest,
			void (*fill)(FILE *file, const struct digest *digest))
{
	bool failed;

	/* It may be a pipe or a terminal. */
	failed = ftruncate(fileno(sheet->file), 0) && errno != EINVAL;
	fill(sheet->file, digest);
	failed |= ferror(sheet->file);
	failed |= fclose(sheet->file);
	if (failed)
		output_message("oshrun: cannot write '%s': %s", sheet->path, strerror(errno));
	return !failed;
}

static void print_line(const char *line)
{
	output_message("oshrun: %s", line);
}

bool profiler_finish(const struct jobfile *job)
{
	struct digest digest;
	bool written = true;
	char *records;

	if (!report.file && !trace.file)
		return true;
	records = mmap(NULL, plan.stride * (uint64_t)job->npes, PROT_READ, MAP_SHARED, job->fd,
		       (off_t)plan.offset);
	if (records == MAP_FAILED) {
		output_message("oshrun: cannot read the profile: %s", strerror(errno));
		return false;
	}
	digest_make(&digest, job, &plan, records, command);
	if (report.file) {
		summary_print(&digest, print_line);
		written = write_sheet(&report, &digest, html_write);
		if (written)
			output_message("oshrun: the whole profile is in %s", report.path);
	}
	if (trace.file) {
		written &= write_sheet(&trace, &digest, trace_write);
		if (digest.dropped)
			output_message(
				"oshrun: the trace has each PE's first %llu events; %llu were dropped",
				(unsigned long long)plan.most_events,
				(unsigned long long)digest.dropped);
	}
	digest_free(&digest);
	return written;
}

char *profiler_make_folder(void)
{
	char *name, *folder;

	if (!report.file)
		return NULL;
	if (asprintf(&name, "%s.XXXXXX", report.path) < 0 || !mkdtemp(name))
		die(STATUS_FAILED, "cannot make a folder beside '%s': %s", report.path,
		    strerror(errno));
	folder = realpath(name, NULL);
	if (!folder)
		die(STATUS_FAILED, "cannot find '%s': %s", name, strerror(errno));
	free(name);
	return folder;
}

/* A record has a link for each PE, so its size tells how many there were. */
static bool make_room_for(struct jobfile *job, size_t bytes)
{
	size_t npes = (bytes - profile_bytes(0, 0)) / sizeof(struct profile_link);

	if (npes > JOBFILE_MAX_PES || jobfile_create(job, (int)npes))
		return false;
	profiler_start(job);
	return true;
}

static bool take_record(struct jobfile *job, int fd, uint64_t pe)
{
	struct stat file;
	size_t bytes;
	char *record;
	bool taken;

	if (fstat(fd, &file) || (!job->head && !make_room_for(job, (size_t)file.st_size)))
		return false;
	bytes = profile_bytes(job->npes, 0);
	record = allocate(bytes, 1);
	taken = pe < (uint64_t)job->npes && read(fd, record, bytes) == (ssize_t)bytes &&
		pwrite(job->fd, record, bytes, (off_t)(plan.offset + plan.stride * pe)) ==
			(ssize_t)bytes;
	free(record);
	return taken;
}

bool profiler_finish_folder(const char *folder)
{
	DIR *listing = opendir(folder);
	struct jobfile job = { 0 };
	int taken = 0;
	uint64_t pe;

	for (struct dirent *entry; listing && (entry = readdir(listing));) {
		int fd = parse_count(entry->d_name, &pe) ?
				 -1 :
				 openat(dirfd(listing), entry->d_name, O_RDONLY | O_CLOEXEC);

		if (fd < 0)
			continue;
		taken += take_record(&job, fd, pe);
		close(fd);
		unlinkat(dirfd(listing), entry->d_name, 0);
	}
	if (listing)
		closedir(listing);
	rmdir(folder);
	if (!taken || taken < job.npes)
		output_message(
			"oshrun: the profile has only %d PEs; each must reach shmem_finalize, and share '%s'",
			taken, folder);
	return taken && profiler_finish(&job);
}
