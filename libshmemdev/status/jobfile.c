// SPDX-License-Identifier: MIT
#include "status/jobfile.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/machine.h"
#include "base/socket.h"

/* A launcher answers once it has started all PEs. A PE asks as soon as it has connected. */
#define LAUNCHER_PATIENCE (60 * SEC)
#define ASKER_PATIENCE SEC

static size_t head_bytes(int npes)
{
	return sizeof(struct jobfile_head) + (size_t)npes * sizeof(struct jobfile_pe);
}

static int map_head(struct jobfile *job, int fd, int npes)
{
	struct stat file;
	void *head;

	if (fstat(fd, &file))
		return -errno;
	head = mmap(NULL, head_bytes(npes), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (head == MAP_FAILED)
		return -errno;
	*job = (struct jobfile){ fd, file.st_dev, file.st_ino, npes, .head = head };
	return 0;
}

bool jobfile_has_descriptor(const struct jobfile *job)
{
	struct stat file;

	return !fstat(job->fd, &file) && file.st_dev == job->device && file.st_ino == job->inode;
}

/* Unlike ftruncate(), this never shrinks the file, so PEs can race at it. */
static int grow(int fd, uint64_t size)
{
	if (size > machine_rlimit(RLIMIT_FSIZE))
		return -EFBIG; /* trying would raise SIGXFSZ */
	while (fallocate(fd, 0, (off_t)size - 1, 1))
		if (errno != EINTR)
			return -errno;
	return 0;
}

/* A process started without stdin, stdout or stderr must not find the job file in its place. */
static int above_stdio(int fd)
{
	int moved;

	if (fd < 0 || fd > STDERR_FILENO)
		return fd;
	moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	close(fd);
	return moved;
}

int jobfile_create(struct jobfile *job, int npes)
{
	uint64_t id = clock_now();
	int fd, err;

	if (npes < 1 || npes > JOBFILE_MAX_PES)
		return -EINVAL;
	fd = above_stdio(memfd_create("shmemdev-job", MFD_CLOEXEC));
	if (fd < 0)
		return -errno;
	/* A memfd is born open to all, which matters where /proc lets others reach it. */
	err = fchmod(fd, 0600) ? -errno : grow(fd, head_bytes(npes));
	if (!err)
		err = map_head(job, fd, npes);
	if (err) {
		close(fd);
		return err;
	}
	if (getrandom(&id, sizeof(id), GRND_NONBLOCK) < 0)
		id = hash_mix(id, (uint64_t)getpid());
	job->head->status = (struct shmemdev_status){
		.magic = SHMEMDEV_STATUS_MAGIC,
		.version = SHMEMDEV_STATUS_VERSION,
		.nr_pes = (uint32_t)npes,
		.pe_offset = offsetof(struct jobfile_head, pe),
		.pe_size = sizeof(struct jobfile_pe),
		.id = id,
	};
	job->creator = getpid();
	sched_getaffinity(0, sizeof(job->head->cpus), &job->head->cpus);
	job->head->layout = JOBFILE_LAYOUT;
	job->head->reserved = head_bytes(npes);
	return 0;
}

void jobfile_locator(const struct jobfile *job, int rank, char locator[JOBFILE_LOCATOR_MAX])
{
	snprintf(locator, JOBFILE_LOCATOR_MAX, "%d:%d:%d:%" PRIu64, rank, job->fd, job->creator,
		 (uint64_t)job->head->status.id);
}

static int adopt(struct jobfile *job, int fd, uint64_t id)
{
	struct shmemdev_status status;
	struct stat file;
	int err;

	if (fstat(fd, &file) || !S_ISREG(file.st_mode) ||
	    pread(fd, &status, sizeof(status), 0) != sizeof(status) ||
	    status.magic != SHMEMDEV_STATUS_MAGIC || status.id != id)
		return -EBADF;
	if (status.nr_pes > JOBFILE_MAX_PES || status.pe_size != sizeof(struct jobfile_pe) ||
	    head_bytes((int)status.nr_pes) > (size_t)file.st_size)
		return -EPROTO;
	err = map_head(job, fd, (int)status.nr_pes);
	if (err || job->head->layout == JOBFILE_LAYOUT)
		return err;
	munmap(job->head, head_bytes(job->npes));
	job->head = NULL;
	return -EPROTO;
}

int jobfile_adopt(struct jobfile *job, int fd, uint64_t id)
{
	int err;

	fd = above_stdio(fd);
	if (fd < 0)
		return -errno;
	err = adopt(job, fd, id);
	if (err)
		close(fd);
	return err;
}

/* Anyone can list it, so it gives away only a part of the id. */
static struct socket_name socket_of(uint64_t creator, uint64_t id)
{
	struct socket_name name = { 0 };

	snprintf(name.path, sizeof(name.path), "%06x%05x", (unsigned int)creator & 0xffffff,
		 (unsigned int)id & 0xfffff);
	return name;
}

int jobfile_listen(const struct jobfile *job)
{
	struct socket_name name = socket_of((uint64_t)job->creator, job->head->status.id);

	return socket_listen(&name);
}

void jobfile_serve(const struct jobfile *job, int listener)
{
	int end = socket_accept(listener, 0);
	uint64_t id;

	if (end < 0)
		return;
	if (socket_await(end, ASKER_PATIENCE) && recv(end, &id, sizeof(id), 0) == sizeof(id) &&
	    id == job->head->status.id)
		socket_send(end, job->fd);
	else
		close(end);
}

/*
 * A wrapper has closed our descriptor, as Python's subprocess does. /proc is closed to another user
 * or process namespace, and the socket to another network namespace.
 */
static int fetch_file(uint64_t creator, int number, uint64_t id)
{
	struct socket_name name = socket_of(creator, id);
	int end = socket_connect(&name), fd;
	char path[64];

	if (end >= 0) {
		send(end, &id, sizeof(id), MSG_NOSIGNAL);
		fd = socket_receive(end, LAUNCHER_PATIENCE);
		if (fd >= 0)
			return fd;
	}
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", (int)creator, number);
	fd = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	return fd < 0 ? -errno : fd;
}

int jobfile_open(struct jobfile *job, const char *locator, int *rank)
{
	enum {
		RANK,
		FD,
		CREATOR,
		ID,
		FIELDS
	};
	uint64_t field[FIELDS];
	char *end;
	int fd, err;

	for (int i = 0; i < FIELDS; i++, locator = end + 1) {
		field[i] = strtoull(locator, &end, 10);
		if (end == locator || *end != (i == ID ? '\0' : ':'))
			return -EINVAL;
	}
	err = adopt(job, (int)field[FD], field[ID]);
	if (err == -EBADF) {
		fd = fetch_file(field[CREATOR], (int)field[FD], field[ID]);
		err = fd < 0 ? fd : jobfile_adopt(job, fd, field[ID]);
	}
	if (err)
		return err;
	if (field[RANK] >= (uint64_t)job->npes) {
		jobfile_close(job);
		return -EINVAL;
	}
	*rank = (int)field[RANK];
	return 0;
}

void jobfile_close(struct jobfile *job)
{
	munmap(job->head, head_bytes(job->npes));
	if (jobfile_has_descriptor(job))
		close(job->fd);
	job->head = NULL;
}

int jobfile_reserve(struct jobfile *job, uint64_t bytes, uint64_t align, uint64_t *offset)
{
	uint64_t end = load_relaxed(&job->head->reserved);

	do {
		*offset = round_up(end, align);
		if (*offset + bytes > machine_rlimit(RLIMIT_FSIZE))
			return -EFBIG;
	} while (!compare_exchange(&job->head->reserved, &end, *offset + bytes));
	return grow(job->fd, *offset + bytes);
}

void jobfile_unreserve(struct jobfile *job, uint64_t offset, uint64_t bytes)
{
	uint64_t end = offset + bytes;

	/* The next to reserve this place counts on zeros. */
	if (jobfile_has_descriptor(job) &&
	    !fallocate(job->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
		       (off_t)bytes))
		compare_exchange(&job->head->reserved, &end, offset);
}

uint64_t jobfile_room(const struct jobfile *job, uint64_t align)
{
	uint64_t start = round_up(load_relaxed(&job->head->reserved), align);
	uint64_t limit = machine_rlimit(RLIMIT_FSIZE);

	return limit > start ? limit - start : 0;
}

bool jobfile_claim_end(struct jobfile *job, int rank, enum shmemdev_end_kind kind, int status)
{
	struct shmemdev_status *shared = &job->head->status;
	uint32_t nobody = 0;

	if (!compare_exchange(&shared->end_claim, &nobody, (uint32_t)rank + 1))
		return false;
	shared->end_status = status;
	store_release(&shared->end_kind, kind); /* pairs with every load of end_kind */
	return true;
}

void jobfile_hold(struct jobfile *job)
{
	static struct life_list list;

	life_hold(&job->head->status.life, &list);
}

void jobfile_release(struct jobfile *job)
{
	life_drop(&job->head->status.life);
}
