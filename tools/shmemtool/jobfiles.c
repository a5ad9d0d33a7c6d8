// SPDX-License-Identifier: MIT
#include "jobfiles.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/machine.h"
#include "process.h"
#include "shmemtool.h"
#include "status/report.h"

#define LINK_TEXT "/memfd:shmemdev-job (deleted)"

/* A descriptor of a job file in some process */
struct holder {
	uint64_t inode;
	pid_t pid;
	int fd;
	uint64_t pid_namespace;
	pid_t inner_pid;
};

struct holders {
	struct holder *all;
	size_t count;
};

static bool links_to_job_file(const char *path)
{
	char text[sizeof(LINK_TEXT)];

	return readlink(path, text, sizeof(text)) == sizeof(text) - 1 &&
	       !memcmp(text, LINK_TEXT, sizeof(text) - 1);
}

/*
 * The process can put anything in the descriptor's place, such as a device that acts on being
 * opened. So hold on to the file without opening it, and look at it first.
 */
static int open_job_file(pid_t pid, int number, struct stat *file)
{
	struct statfs system;
	int handle, fd = -1;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, number);
	handle = links_to_job_file(path) ? open(path, O_PATH | O_CLOEXEC) : -1;
	if (handle < 0)
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	if (links_to_job_file(path) && !fstatfs(handle, &system) && system.f_type == TMPFS_MAGIC &&
	    !fstat(handle, file) && S_ISREG(file->st_mode))
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	close(handle);
	return fd;
}

static void note_descriptor(struct holders *holders, pid_t pid, int number)
{
	struct stat file;
	int fd = open_job_file(pid, number, &file);

	if (fd < 0)
		return;
	close(fd);
	holders->all =
		checked(reallocarray(holders->all, holders->count + 1, sizeof(struct holder)));
	holders->all[holders->count++] = (struct holder){
		file.st_ino, pid, number, process_namespace(pid), process_inner_pid(pid),
	};
}

/* The next entry of @folder that is a number, or -1. */
static int next_number(DIR *folder)
{
	const struct dirent *entry;

	while ((entry = readdir(folder)))
		if (strspn(entry->d_name, "0123456789"))
			return (int)strtol(entry->d_name, NULL, 10);
	return -1;
}

static void search_process(struct holders *holders, pid_t pid)
{
	char path[32];
	DIR *folder;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	folder = opendir(path);
	if (!folder)
		return;
	for (int number; (number = next_number(folder)) >= 0;)
		note_descriptor(holders, pid, number);
	closedir(folder);
}

static int by_inode(const void *left, const void *right)
{
	const struct holder *a = left, *b = right;

	return (a->inode > b->inode) - (a->inode < b->inode);
}

static struct holders find_holders(void)
{
	struct holders holders = { 0 };
	DIR *proc = opendir("/proc");

	if (!proc)
		die(EXIT_FAILURE, "cannot read /proc: %s", strerror(errno));
	for (pid_t pid; (pid = next_number(proc)) >= 0;)
		search_process(&holders, pid);
	closedir(proc);
	if (holders.count)
		qsort(holders.all, holders.count, sizeof(struct holder), by_inode);
	return holders;
}

/* A reader searches them, so they must rise. */
static bool copy_ranks(int fd, uint64_t offset, const struct jobfile *job)
{
	size_t bytes = (size_t)job->records * sizeof(*job->ranks);

	if (pread(fd, job->ranks, bytes, (off_t)(offset + sizeof(struct shmemdev_status_ranks))) !=
	    (ssize_t)bytes)
		return false;
	for (int record = 1; record < job->records; record++)
		if (job->ranks[record] <= job->ranks[record - 1])
			return false;
	return job->ranks[job->records - 1] < (uint32_t)job->npes;
}

/* What an older library does not write, or a file that shrinks no longer has, stays zero. */
static bool copy_records(int fd, const struct stat *file, struct job_copy *copy)
{
	struct jobfile *job = &copy->job;
	struct shmemdev_status status;
	uint64_t end;
	int npes;

	if (pread(fd, &status, sizeof(status), 0) != sizeof(status))
		return false;
	npes = jobfile_count_pes(fd, &status);
	end = status.pe_offset + (uint64_t)status.nr_pes * status.pe_size;
	if (!npes || status.pe_size < offsetof(struct shmemdev_status_pe, waits) ||
	    end > (uint64_t)file->st_size)
		return false;
	report_make_copy(job, npes, (int)status.nr_pes);
	checked(job->head);
	if (job->ranks && !copy_ranks(fd, end, job)) {
		report_free_copy(job);
		return false;
	}
	job->head->status = status;
	for (uint64_t record = 0; record < status.nr_pes; record++)
		if (pread(fd, &job->head->records[record].status,
			  min_u64(status.pe_size, sizeof(struct shmemdev_status_pe)),
			  (off_t)(status.pe_offset + record * status.pe_size)) < 0)
			break;
	job->fd = fd;
	job->inode = file->st_ino;
	copy->owner = file->st_uid;
	report_copy_more_waits(job);
	return true;
}

/* A PE that has closed its descriptor is no holder, and counts if it is the owner's. */
static pid_t our_pid_of(const struct shmemdev_status_pe *pe, uid_t owner,
			const struct holders *holders)
{
	for (size_t i = 0; i < holders->count; i++)
		if (holders->all[i].pid_namespace == pe->pid_namespace &&
		    holders->all[i].inner_pid == (pid_t)pe->pid)
			return holders->all[i].pid;
	if (pe->pid_namespace == machine_pid_namespace() &&
	    process_belongs_to((pid_t)pe->pid, owner))
		return (pid_t)pe->pid;
	return 0;
}

/* They hold addresses, which would give away the layout of the process. */
static void hide_details(struct shmemdev_status_wait *waits, size_t count)
{
	for (size_t slot = 0; slot < count; slot++)
		waits[slot].detail[0] = '\0';
}

static void make_ours(struct job_copy *copy, const struct holders *holders)
{
	for (int record = 0; record < copy->job.records; record++) {
		struct shmemdev_status_pe *pe = &copy->job.head->records[record].status;

		pe->pid = pe->pid ? (uint32_t)our_pid_of(pe, copy->owner, holders) : 0;
		pe->pid_namespace = pe->pid ? machine_pid_namespace() : 0;
		if (copy->owner == geteuid())
			continue;
		hide_details(pe->waits, SHMEMDEV_STATUS_WAITS);
		if (copy->job.more && copy->job.more[record])
			hide_details(copy->job.more[record]->waits, copy->job.more[record]->count);
	}
}

/* @holders all had the same file, and any may have let go of it since. */
static bool copy_job(const struct holders *holders, struct job_copy *copy)
{
	bool copied = false;

	for (size_t i = 0; !copied && i < holders->count; i++) {
		const struct holder *holder = &holders->all[i];
		struct stat file;
		int fd = open_job_file(holder->pid, holder->fd, &file);

		if (fd < 0)
			continue;
		copied = file.st_ino == holder->inode && copy_records(fd, &file, copy);
		close(fd);
	}
	if (copied)
		make_ours(copy, holders);
	return copied;
}

/* The oshrun that a user started is the parent of the one that holds the file. */
static bool includes(const struct holders *holders, pid_t pid)
{
	for (size_t i = 0; i < holders->count; i++)
		if (holders->all[i].pid == pid || process_parent(holders->all[i].pid) == pid)
			return true;
	return false;
}

void jobfiles_visit(pid_t pid, void (*visit)(const struct job_copy *copy, void *data), void *data)
{
	struct holders found = find_holders();

	for (size_t next = 0; next < found.count;) {
		struct holders same = { &found.all[next] };
		struct job_copy copy;

		for (; next < found.count && found.all[next].inode == same.all->inode; next++)
			same.count++;
		if ((pid && !includes(&same, pid)) || !copy_job(&same, &copy))
			continue;
		visit(&copy, data);
		report_free_copy(&copy.job);
	}
	free(found.all);
}
