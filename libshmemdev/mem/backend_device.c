// SPDX-License-Identifier: MIT
/* The backend on /dev/shmemN. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "job/hosts.h"
#include "mem/backend.h"

static int device = -1;
static struct shmemdev_info info;

static int request(unsigned long command, void *argument)
{
	return ioctl(device, command, argument) ? -errno : 0;
}

const char *device_path(void)
{
	static char path[sizeof(vars.device.text) + sizeof("/dev/shmem")];
	const char *name = vars.device.set ? vars.device.text : "0";
	const char *prefix = name[strspn(name, "0123456789")] ? "/dev/" : "/dev/shmem";

	snprintf(path, sizeof(path), "%s%s", strchr(name, '/') ? "" : prefix, name);
	return path;
}

const char *device_remedy(int err)
{
	switch (-err) {
	case EACCES:
	case EPERM:
		return "ask to be added to the group shmem, or set SHMEMDEV_BACKEND=memfd";
	case ENOTTY:
	case EPROTO:
		return "it is not a shmemdev device of this version; check SHMEMDEV_DEVICE";
	default:
		return "load the module (modprobe shmemdev), or set SHMEMDEV_BACKEND=memfd";
	}
}

int device_open(void)
{
	int err;

	device = open(device_path(), O_RDWR | O_CLOEXEC | O_NOCTTY);
	if (device < 0)
		return -errno;
	info = (struct shmemdev_info){ .size = sizeof(info) };
	err = request(SHMEMDEV_GET_INFO, &info);
	if (!err && info.abi_version != SHMEMDEV_ABI_VERSION)
		err = -EPROTO;
	if (err)
		device_close();
	return err;
}

void device_close(void)
{
	if (device >= 0)
		close(device);
	device = -1;
}

int device_fd(void)
{
	return device;
}

unsigned int device_dma_channels(void)
{
	return info.nr_dma_channels;
}

bool device_allows_huge_pages(void)
{
	return info.features & SHMEMDEV_FEATURE_HUGE_PAGES;
}

/* 1 + the N of shmemN, whatever its node is called here; 0 without sysfs. */
static uint32_t device_number(void)
{
	char path[64], target[256] = "";
	const char *name;
	struct stat node;

	if (fstat(device, &node))
		return 0;
	snprintf(path, sizeof(path), "/sys/dev/char/%u:%u", major(node.st_rdev),
		 minor(node.st_rdev));
	name = readlink(path, target, sizeof(target) - 1) > 0 ? strstr(target, "/shmem") : NULL;
	return name ? 1 + (uint32_t)strtoul(name + strlen("/shmem"), NULL, 10) : 0;
}

static void publish_job(uint64_t id)
{
	self.job.head->status.device = id ? device_number() : 0;
	self.job.head->status.device_job = id;
}

static uint64_t device_room(void)
{
	return info.max_window_size;
}

static int device_create(struct window_key *key)
{
	struct shmemdev_job_create create = {
		.size = sizeof(create),
		.nr_pes = (uint32_t)host_around(self.rank).local_size,
		.heap_stride = key->stride,
	};
	int err = request(SHMEMDEV_JOB_CREATE, &create);

	memcpy(key->token, create.token, sizeof(key->token));
	publish_job(err ? 0 : create.job_id);
	return err;
}

static void watch(const char *call, uint64_t waited, uint64_t limit)
{
	struct shmemdev_wait wait = { sizeof(wait), .waited_ns = waited, .limit_ns = limit };

	snprintf(wait.call, sizeof(wait.call), "%s", call);
	request(SHMEMDEV_WATCH_WAIT, &wait);
}

static void unwatch(void)
{
	request(SHMEMDEV_WATCH_WAIT,
		&(struct shmemdev_wait){ sizeof(struct shmemdev_wait), SHMEMDEV_WAIT_OVER });
}

static void farewell(void)
{
	struct shmemdev_job_leave leave = { sizeof(leave), SHMEMDEV_LEAVE_AT_EXIT };

	request(SHMEMDEV_JOB_LEAVE, &leave);
}

static int device_attach(const struct window_key *key)
{
	struct shmemdev_job_join join = { .size = sizeof(join),
					  .rank = (uint32_t)local_rank_of(self.rank) };
	static const struct watchdog watchdog = { watch, unwatch, farewell };

	store_relaxed(&self.watchdog, &watchdog);
	if (!local_rank_of(self.rank))
		return device;
	memcpy(join.token, key->token, sizeof(join.token));
	return request(SHMEMDEV_JOB_JOIN, &join) ?: device;
}

static void device_detach(const struct window_key *key)
{
	struct shmemdev_job_leave leave = { .size = sizeof(leave) };

	(void)key;
	store_relaxed(&self.watchdog, NULL);
	/* close() alone would not do while a forked child holds the descriptor. */
	request(SHMEMDEV_JOB_LEAVE, &leave);
	if (!local_rank_of(self.rank))
		publish_job(0);
	device_close();
}

static int device_set_pinned(void *address, size_t bytes, bool pinned)
{
	struct shmemdev_heap_range range = {
		.size = sizeof(range),
		.addr = (uintptr_t)address,
		.length = bytes,
	};

	return request(pinned ? SHMEMDEV_HEAP_PIN : SHMEMDEV_HEAP_UNPIN, &range);
}

const struct backend device_backend = {
	.name = "device",
	.room = device_room,
	.create = device_create,
	.attach = device_attach,
	.detach = device_detach,
	.set_pinned = device_set_pinned,
};
