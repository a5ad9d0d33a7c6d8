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

static size_t ranks_bytes(const struct jobfile *job)
{
	return sizeof(struct shmemdev_status_ranks) + (size_t)job->records * sizeof(*job->ranks);
}

static size_t head_bytes(const struct jobfile *job)
{
	return sizeof(struct jobfile_head) + (size_t)job->records * sizeof(struct jobfile_pe) +
	       ranks_bytes(job) + (size_t)job->npes * sizeof(*job->places) +
	       (size_t)job->hosts * sizeof(*job->names);
}

static struct shmemdev_status_ranks *ranks_of(const struct jobfile *job)
{
	return (struct shmemdev_status_ranks *)&job->head->records[job->records];
}

/* @shape has the descriptor and the counts. */
static int map_head(struct jobfile *job, const struct jobfile *shape)
{
	struct stat file;
	void *head;

	if (fstat(shape->fd, &file))
		return -errno;
	head = mmap(NULL, head_bytes(shape), PROT_READ | PROT_WRITE, MAP_SHARED, shape->fd, 0);
	if (head == MAP_FAILED)
		return -errno;
	*job = *shape;
	job->device = file.st_dev;
	job->inode = file.st_ino;
	job->head = head;
	job->ranks = job->records < job->npes ? ranks_of(job)->ranks : NULL;
	job->places = (void *)((char *)ranks_of(job) + ranks_bytes(job));
	job->names = (void *)&job->places[job->npes];
	return 0;
}

int jobfile_find(const struct jobfile *job, int pe)
{
	int low = 0, high = job->records - 1;

	if (!job->ranks)
		return pe < job->records ? pe : -1;
	if ((uint32_t)pe < job->ranks[low] || (uint32_t)pe > job->ranks[high])
		return -1;
	while (low < high) {
		int middle = (low + high) / 2;

		if (job->ranks[middle] < (uint32_t)pe)
			low = middle + 1;
		else
			high = middle;
	}
	return job->ranks[low] == (uint32_t)pe ? low : -1;
}

int jobfile_count_pes(int fd, const struct shmemdev_status *status)
{
	uint64_t end = status->pe_offset + (uint64_t)status->nr_pes * status->pe_size;
	struct shmemdev_status_ranks ranks;

	if (status->magic != SHMEMDEV_STATUS_MAGIC || !status->nr_pes ||
	    status->nr_pes > JOBFILE_MAX_PES)
		return 0;
	if (status->version == SHMEMDEV_STATUS_VERSION)
		return (int)status->nr_pes;
	if (status->version != SHMEMDEV_STATUS_VERSION_RANKS ||
	    pread(fd, &ranks, sizeof(ranks), (off_t)end) != sizeof(ranks) ||
	    ranks.nr_job_pes < status->nr_pes || ranks.nr_job_pes > JOB_MAX_PES)
		return 0;
	return (int)ranks.nr_job_pes;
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
	return jobfile_create_part(job, npes, npes, 1);
}

int jobfile_create_part(struct jobfile *job, int npes, int records, int hosts)
{
	struct jobfile shape = { .npes = npes, .records = records, .hosts = hosts };
	uint64_t id = clock_now();
	int fd, err;

	if (records < 1 || records > JOBFILE_MAX_PES || npes < records || npes > JOB_MAX_PES)
		return -EINVAL;
	fd = above_stdio(memfd_create("shmemdev-job", MFD_CLOEXEC));
	if (fd < 0)
		return -errno;
	shape.fd = fd;
	/* A memfd is born open to all, which matters where /proc lets others reach it. */
	err = fchmod(fd, 0600) ? -errno : grow(fd, head_bytes(&shape));
	if (!err)
		err = map_head(job, &shape);
	if (err) {
		close(fd);
		return err;
	}
	if (getrandom(&id, sizeof(id), GRND_NONBLOCK) < 0)
		id = hash_mix(id, (uint64_t)getpid());
	job->head->status = (struct shmemdev_status){
		.magic = SHMEMDEV_STATUS_MAGIC,
		.version = job->ranks ? SHMEMDEV_STATUS_VERSION_RANKS : SHMEMDEV_STATUS_VERSION,
		.nr_pes = (uint32_t)records,
		.pe_offset = offsetof(struct jobfile_head, records),
		.pe_size = sizeof(struct jobfile_pe),
		.id = id,
	};
	job->creator = getpid();
	sched_getaffinity(0, sizeof(job->head->cpus), &job->head->cpus);
	job->head->layout = JOBFILE_LAYOUT;
	job->head->hosts = (uint32_t)hosts;
	job->head->reserved = head_bytes(job);
	job->head->elsewhere.status.state = SHMEMDEV_PE_ELSEWHERE;
	ranks_of(job)->nr_job_pes = (uint32_t)npes;
	return 0;
}

void jobfile_locator(const struct jobfile *job, int rank, char locator[JOBFILE_LOCATOR_MAX])
{
	snprintf(locator, JOBFILE_LOCATOR_MAX, "%d:%d:%d:%" PRIu64, rank, job->fd, job->creator,
		 (uint64_t)job->head->status.id);
}

static int adopt(struct jobfile *job, int fd, uint64_t id)
{
	size_t start = offsetof(struct jobfile_head, departures);
	struct jobfile shape = { .fd = fd };
	struct jobfile_head head;
	struct stat file;

	if (fstat(fd, &file) || !S_ISREG(file.st_mode) ||
	    pread(fd, &head, start, 0) != (ssize_t)start ||
	    head.status.magic != SHMEMDEV_STATUS_MAGIC || head.status.id != id)
		return -EBADF;
	shape.npes = jobfile_count_pes(fd, &head.status);
	shape.records = (int)head.status.nr_pes;
	shape.hosts = (int)head.hosts;
	if (!shape.npes || head.layout != JOBFILE_LAYOUT ||
	    head.status.pe_size != sizeof(struct jobfile_pe) || head.hosts - 1 >= JOB_MAX_PES ||
	    head_bytes(&shape) > (size_t)file.st_size)
		return -EPROTO;
	return map_head(job, &shape);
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
	munmap(job->head, head_bytes(job));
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
