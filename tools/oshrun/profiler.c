// SPDX-License-Identifier: MIT
#include "profiler.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/parse.h"
#include "base/vars.h"
#include "output.h"
#include "profile/write.h"
#include "util.h"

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
static uint64_t clock_error;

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
	char error[256];
	struct vars vars;

	if ((options->profile || options->trace) && options->npes > PROFILE_MAX_PES)
		die(STATUS_USAGE, "a profile or a trace can have at most %d PEs", PROFILE_MAX_PES);
	if (options->trace_choice && !options->trace)
		die(STATUS_USAGE, "%s chooses what a trace has; add --trace FILE",
		    options->trace_choice);
	if (options->trace_choice && !vars_load(&vars, error, sizeof(error)))
		die(STATUS_USAGE, "%s", error);
	command = options->programs[0].argv;
	snprintf(name, sizeof(name), "shmem-profile-%d.html", getpid());
	if (options->profile)
		open_sheet(&report, "--profile", *options->profile ? options->profile : name);
	if (options->trace)
		open_sheet(&trace, "--trace", options->trace);
}

void profiler_start(struct jobfile *job)
{
	int error;

	if (!report.file && !trace.file)
		return;
	plan.most_events = trace.file ? profile_most_events(job->npes) : 0;
	plan.stride = round_up(profile_bytes(job->npes, plan.most_events), ALIGNMENT);
	error = jobfile_reserve(job, plan.stride * (uint64_t)job->npes, ALIGNMENT, &plan.offset);
	if (error)
		die(STATUS_FAILED, "no room for the profile: %s", strerror(-error));
	job->head->profile = plan;
}

/* Returns a stream that gzip packs into @sheet, or NULL. */
static FILE *start_gzip(const struct sheet *sheet, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	int ends[2], err;

	if (pipe2(ends, O_CLOEXEC))
		return NULL;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, fileno(sheet->file), STDOUT_FILENO);
	err = posix_spawnp(pid, "gzip", &actions, NULL, (char *[]){ "gzip", NULL }, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[0]);
	if (!err)
		return fdopen(ends[1], "w");
	close(ends[1]);
	errno = err;
	return NULL;
}

static bool close_well(FILE *file)
{
	bool failed = ferror(file);

	return !fclose(file) && !failed;
}

static bool write_sheet(const struct sheet *sheet, const struct digest *digest,
			void (*fill)(FILE *file, const struct digest *digest))
{
	/* It may be a pipe or a terminal. */
	bool written = !ftruncate(fileno(sheet->file), 0) || errno == EINVAL;
	const char *suffix = strrchr(sheet->path, '.'), *reason = NULL;
	FILE *packer = NULL;
	int wstatus;
	pid_t gzip;

	if (suffix && !strcmp(suffix, ".gz")) {
		/* If gzip fails, the job's status must still come out. */
		signal(SIGPIPE, SIG_IGN);
		packer = start_gzip(sheet, &gzip);
		if (!packer)
			output_message("oshrun: '%s' is not compressed, as gzip does not run: %s",
				       sheet->path, strerror(errno));
	}
	fill(packer ?: sheet->file, digest);
	if (packer) {
		written &= close_well(packer);
		if (waitpid(gzip, &wstatus, 0) != gzip || wstatus)
			reason = "gzip has failed";
	}
	written &= close_well(sheet->file) && !reason;
	if (!written)
		output_message("oshrun: cannot write '%s': %s", sheet->path,
			       reason ?: strerror(errno));
	return written;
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
	digest.clock_error = clock_error;
	if (report.file) {
		summary_print(&digest, print_line);
		written = write_sheet(&report, &digest, html_write);
		if (written)
			output_message("oshrun: the whole profile is in %s", report.path);
	}
	if (trace.file) {
		char advice[ADVICE_BYTES];

		written &= write_sheet(&trace, &digest, trace_write);
		trace_advise(&digest, advice);
		if (*advice)
			print_line(advice);
	}
	digest_free(&digest);
	return written;
}

char *profiler_make_folder(void)
{
	const char *path = report.file ? report.path : trace.path;
	char *name, *folder;

	if (!path)
		return NULL;
	if (asprintf(&name, "%s.XXXXXX", path) < 0 || !mkdtemp(name))
		die(STATUS_FAILED, "cannot make a folder beside '%s': %s", path, strerror(errno));
	folder = realpath(name, NULL);
	if (!folder)
		die(STATUS_FAILED, "cannot find '%s': %s", name, strerror(errno));
	free(name);
	return folder;
}

/* What the PEs of a job on several hosts have left in the folder */
struct harvest {
	struct jobfile job;
	struct profile_cover *covers; /* for each PE; zeros if it has left nothing */
};

static bool make_room_for(struct harvest *harvest, uint32_t npes)
{
	if (npes > PROFILE_MAX_PES || jobfile_create(&harvest->job, (int)npes))
		return false;
	harvest->covers = allocate(npes, sizeof(*harvest->covers));
	profiler_start(&harvest->job);
	return true;
}

static off_t place_of(uint64_t pe)
{
	return (off_t)(plan.offset + plan.stride * pe);
}

static bool take_record(struct harvest *harvest, int fd, uint64_t pe)
{
	struct jobfile *job = &harvest->job;
	struct profile_cover cover;
	ssize_t bytes;
	char *record;
	bool taken;

	if (read(fd, &cover, sizeof(cover)) != sizeof(cover) || cover.mark != PROFILE_MARK ||
	    (!job->head && !make_room_for(harvest, cover.npes)) ||
	    cover.npes != (uint32_t)job->npes || pe >= cover.npes || cover.timekeeper >= cover.npes)
		return false;
	record = allocate(plan.stride, 1);
	bytes = read(fd, record, profile_bytes(job->npes, plan.most_events));
	taken = bytes >= (ssize_t)profile_bytes(job->npes, 0) &&
		pwrite(job->fd, record, (size_t)bytes, place_of(pe)) == bytes;
	if (taken)
		harvest->covers[pe] = cover;
	free(record);
	return taken;
}

/* Clocks drift, so the difference between two is taken to change evenly between the readings. */
static uint64_t by_their_clock(const struct clock_reading readings[2], uint64_t time)
{
	const struct clock_reading *first = &readings[0], *last = &readings[1];
	int64_t growth = (int64_t)((last->theirs - last->ours) - (first->theirs - first->ours));
	uint64_t shifted = time + first->theirs - first->ours;

	if (last->ours <= first->ours || time <= first->ours)
		return shifted;
	if (time >= last->ours)
		return shifted + (uint64_t)growth;
	return shifted + (uint64_t)(int64_t)((double)growth * ((double)(time - first->ours) /
							       (double)(last->ours - first->ours)));
}

/* Moves the events of @pe to the clock of PE 0. False if the two were never compared. */
static bool set_clock(const struct harvest *harvest, int pe)
{
	uint32_t timekeeper = harvest->covers[pe].timekeeper;
	const struct clock_reading *readings = harvest->covers[timekeeper].readings;
	struct profile_event *events;
	struct profile *record;

	if (!timekeeper || !readings[0].ours)
		return !timekeeper;
	record = mmap(NULL, plan.stride, PROT_READ | PROT_WRITE, MAP_SHARED, harvest->job.fd,
		      place_of((uint64_t)pe));
	if (record == MAP_FAILED)
		return false;
	events = profile_events(record, harvest->job.npes);
	for (uint64_t i = 0; i < min_u64(record->events, plan.most_events); i++) {
		uint64_t end = by_their_clock(readings, events[i].began + events[i].time);

		if (!events[i].began)
			continue;
		events[i].began = by_their_clock(readings, events[i].began);
		events[i].time = end - min_u64(events[i].began, end);
	}
	munmap(record, plan.stride);
	clock_error = max_u64(clock_error, max_u64(readings[0].error, readings[1].error));
	return true;
}

static void set_clocks(const struct harvest *harvest)
{
	int astray = 0;

	for (int pe = 0; trace.file && pe < harvest->job.npes; pe++)
		astray += !set_clock(harvest, pe);
	if (astray)
		output_message(
			"oshrun: the trace has %d PEs by their own clocks, which could not be compared with PE 0's",
			astray);
}

bool profiler_finish_folder(const char *folder)
{
	DIR *listing = opendir(folder);
	struct harvest harvest = { 0 };
	int taken = 0;
	uint64_t pe;

	for (struct dirent *entry; listing && (entry = readdir(listing));) {
		int fd = parse_count(entry->d_name, &pe) ?
				 -1 :
				 openat(dirfd(listing), entry->d_name, O_RDONLY | O_CLOEXEC);

		if (fd < 0)
			continue;
		taken += take_record(&harvest, fd, pe);
		close(fd);
		unlinkat(dirfd(listing), entry->d_name, 0);
	}
	if (listing)
		closedir(listing);
	rmdir(folder);
	if (!taken || taken < harvest.job.npes)
		output_message(
			"oshrun: the profile has only %d PEs; each must reach shmem_finalize, share '%s', and have the library of this oshrun",
			taken, folder);
	set_clocks(&harvest);
	free(harvest.covers);
	return taken && profiler_finish(&harvest.job);
}
