// SPDX-License-Identifier: GPL-2.0
/* The ioctl table, and what all ioctls share: sizes, flags, locking and who may call. */
#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "private.h"

struct shmemdev_cmd_header {
	u32 size;
	u32 flags;
};

union shmemdev_cmd {
	struct shmemdev_cmd_header header;
	struct shmemdev_info info;
	struct shmemdev_job_create job_create;
	struct shmemdev_job_join job_join;
	struct shmemdev_job_leave job_leave;
	struct shmemdev_heap_range heap_range;
	struct shmemdev_heap_export heap_export;
	struct shmemdev_engine_create engine_create;
	struct shmemdev_engine_run engine_run;
	struct shmemdev_engine_kick engine_kick;
	struct shmemdev_wait wait;
	struct shmemdev_region_create region_create;
	struct shmemdev_region_revoke region_revoke;
	struct shmemdev_inbox_create inbox_create;
	struct shmemdev_inbox_send inbox_send;
	struct shmemdev_inbox_receive inbox_receive;
};

/**
 * struct shmemdev_ioctl_op - a row of the table
 * @cmd: the ioctl's number
 * @size: of its structure today
 * @min_size: of its structure when it was introduced
 * @flags: those that it knows
 * @on_engine: it is for an engine's file, not the device's
 * @unlocked: it runs without the PE's lock, for which the PE's exit waits
 * @check: whether the file is in a state for it; NULL if any will do
 * @execute: the handler
 */
struct shmemdev_ioctl_op {
	unsigned int cmd;
	unsigned int size;
	unsigned int min_size;
	u32 flags;
	bool on_engine;
	bool unlocked;
	int (*check)(struct shmemdev_pe *pe);
	int (*execute)(struct shmemdev_ucmd *ucmd);
};

int shmemdev_ucmd_respond(struct shmemdev_ucmd *ucmd)
{
	return copy_to_user(ucmd->ubuf, ucmd->cmd, ucmd->size) ? -EFAULT : 0;
}

static int shmemdev_ioctl_get_info(struct shmemdev_ucmd *ucmd)
{
	struct shmemdev_device *device = ucmd->pe->device;
	struct shmemdev_info *cmd = ucmd->cmd;

	cmd->abi_version = SHMEMDEV_ABI_VERSION;
	cmd->max_pes = SHMEMDEV_MAX_PES;
	cmd->features = SHMEMDEV_FEATURE_ENGINE | SHMEMDEV_FEATURE_WATCHDOG |
			SHMEMDEV_FEATURE_REGIONS | SHMEMDEV_FEATURE_INBOXES;
	if (shmemdev_setting(device, SHMEMDEV_SETTING_PINNING))
		cmd->features |= SHMEMDEV_FEATURE_PIN;
	if (IS_ENABLED(CONFIG_DMA_SHARED_BUFFER) && (cmd->features & SHMEMDEV_FEATURE_PIN))
		cmd->features |= SHMEMDEV_FEATURE_DMABUF;
	if (shmemdev_setting(device, SHMEMDEV_SETTING_HUGE_PAGES))
		cmd->features |= SHMEMDEV_FEATURE_HUGE_PAGES;
	cmd->max_window_size = SHMEMDEV_MAX_WINDOW_SIZE;
	cmd->max_user_jobs = READ_ONCE(shmemdev_max_user_jobs);
	cmd->max_user_pes = READ_ONCE(shmemdev_max_user_pes);
	cmd->nr_dma_channels = shmemdev_active_channels(device);
	cmd->max_ring_entries = SHMEMDEV_MAX_RING_ENTRIES;
	cmd->max_user_regions = READ_ONCE(shmemdev_max_user_regions);
	cmd->reserved = 0;
	return shmemdev_ucmd_respond(ucmd);
}

#define IOCTL_OP(_cmd, _type, _last, _check, _execute, ...)                                        \
	[_IOC_NR(_cmd)] = { .cmd = _cmd,                                                           \
			    .size = sizeof(_type) +                                                \
				    BUILD_BUG_ON_ZERO(sizeof(_type) > sizeof(union shmemdev_cmd)), \
			    .min_size = offsetofend(_type, _last),                                 \
			    .check = _check,                                                       \
			    .execute = _execute,                                                   \
			    __VA_ARGS__ }

/*
 * A worker stays for as long as it likes, a kick must not wait for a pin, and revoking waits for
 * others. A call that is open to any process must not fault under the lock. So those are unlocked.
 */
static const struct shmemdev_ioctl_op shmemdev_ioctl_ops[] = {
	IOCTL_OP(SHMEMDEV_GET_INFO, struct shmemdev_info, max_user_pes, NULL,
		 shmemdev_ioctl_get_info, .unlocked = true),
	IOCTL_OP(SHMEMDEV_JOB_CREATE, struct shmemdev_job_create, token, shmemdev_pe_check_new,
		 shmemdev_ioctl_job_create),
	IOCTL_OP(SHMEMDEV_JOB_JOIN, struct shmemdev_job_join, token, shmemdev_pe_check_new,
		 shmemdev_ioctl_job_join),
	IOCTL_OP(SHMEMDEV_JOB_LEAVE, struct shmemdev_job_leave, flags, NULL,
		 shmemdev_ioctl_job_leave, .flags = SHMEMDEV_LEAVE_AT_EXIT),
	IOCTL_OP(SHMEMDEV_HEAP_PIN, struct shmemdev_heap_range, length, shmemdev_pe_check_member,
		 shmemdev_ioctl_heap_pin),
	IOCTL_OP(SHMEMDEV_HEAP_UNPIN, struct shmemdev_heap_range, length, shmemdev_pe_check_member,
		 shmemdev_ioctl_heap_unpin),
	IOCTL_OP(SHMEMDEV_ENGINE_CREATE, struct shmemdev_engine_create, offsets,
		 shmemdev_pe_check_member, shmemdev_ioctl_engine_create),
	IOCTL_OP(SHMEMDEV_ENGINE_RUN, struct shmemdev_engine_run, spin_ns, shmemdev_pe_check_member,
		 shmemdev_ioctl_engine_run, .on_engine = true, .unlocked = true),
	IOCTL_OP(SHMEMDEV_ENGINE_KICK, struct shmemdev_engine_kick, flags, shmemdev_pe_check_member,
		 shmemdev_ioctl_engine_kick, .on_engine = true, .unlocked = true,
		 .flags = SHMEMDEV_KICK_RETURN),
	IOCTL_OP(SHMEMDEV_WATCH_WAIT, struct shmemdev_wait, call, shmemdev_pe_check_member,
		 shmemdev_ioctl_wait, .flags = SHMEMDEV_WAIT_OVER),
	IOCTL_OP(SHMEMDEV_HEAP_EXPORT, struct shmemdev_heap_export, reserved,
		 shmemdev_pe_check_member, shmemdev_ioctl_heap_export),
	IOCTL_OP(SHMEMDEV_REGION_CREATE, struct shmemdev_region_create, key,
		 shmemdev_pe_check_member, shmemdev_ioctl_region_create,
		 .flags = SHMEMDEV_REGION_READ | SHMEMDEV_REGION_WRITE),
	IOCTL_OP(SHMEMDEV_REGION_REVOKE, struct shmemdev_region_revoke, key,
		 shmemdev_pe_check_member, shmemdev_ioctl_region_revoke, .unlocked = true),
	IOCTL_OP(SHMEMDEV_INBOX_CREATE, struct shmemdev_inbox_create, token, shmemdev_pe_check_new,
		 shmemdev_ioctl_inbox_create),
	IOCTL_OP(SHMEMDEV_INBOX_SEND, struct shmemdev_inbox_send, token, NULL,
		 shmemdev_ioctl_inbox_send, .unlocked = true, .flags = SHMEMDEV_SEND_PROBE),
	IOCTL_OP(SHMEMDEV_INBOX_RECEIVE, struct shmemdev_inbox_receive, flags, NULL,
		 shmemdev_ioctl_inbox_receive),
};

static const struct shmemdev_ioctl_op *shmemdev_ioctl_lookup(unsigned int cmd, bool on_engine)
{
	const struct shmemdev_ioctl_op *op;
	unsigned int nr = _IOC_NR(cmd);

	if (nr >= ARRAY_SIZE(shmemdev_ioctl_ops))
		return NULL;
	op = &shmemdev_ioctl_ops[array_index_nospec(nr, ARRAY_SIZE(shmemdev_ioctl_ops))];
	return op->cmd == cmd && op->on_engine == on_engine ? op : NULL;
}

static int shmemdev_ucmd_fetch(struct shmemdev_ucmd *ucmd, const struct shmemdev_ioctl_op *op)
{
	struct shmemdev_cmd_header *header = ucmd->cmd;
	u32 size;
	int ret;

	if (get_user(size, (u32 __user *)ucmd->ubuf))
		return -EFAULT;
	if (size < op->min_size)
		return -EINVAL;
	if (size > PAGE_SIZE)
		return -E2BIG;

	ret = copy_struct_from_user(ucmd->cmd, op->size, ucmd->ubuf, size);
	if (ret)
		return ret;
	ucmd->size = min(size, op->size);
	return header->flags & ~op->flags ? -EOPNOTSUPP : 0;
}

static int shmemdev_ucmd_execute(struct shmemdev_ucmd *ucmd, const struct shmemdev_ioctl_op *op)
{
	int ret = op->check ? op->check(ucmd->pe) : 0;

	return ret ?: op->execute(ucmd);
}

static long shmemdev_ioctl_dispatch(const struct shmemdev_ioctl_op *op, struct file *file,
				    struct shmemdev_pe *pe, unsigned long arg)
{
	union shmemdev_cmd buf;
	struct shmemdev_ucmd ucmd = {
		.file = file,
		.pe = pe,
		.cmd = &buf,
		.ubuf = (void __user *)arg,
	};
	int ret;

	if (!op)
		return -ENOTTY;
	ret = shmemdev_ucmd_fetch(&ucmd, op);
	if (ret)
		return ret;

	if (op->unlocked)
		return shmemdev_ucmd_execute(&ucmd, op);

	ret = mutex_lock_killable(&pe->lock);
	if (ret)
		return ret;
	ret = shmemdev_ucmd_execute(&ucmd, op);
	mutex_unlock(&pe->lock);
	return ret;
}

long shmemdev_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return shmemdev_ioctl_dispatch(shmemdev_ioctl_lookup(cmd, false), file, file->private_data,
				       arg);
}

long shmemdev_ioctl_on_engine(struct file *file, struct shmemdev_pe *pe, unsigned int cmd,
			      unsigned long arg)
{
	return shmemdev_ioctl_dispatch(shmemdev_ioctl_lookup(cmd, true), file, pe, arg);
}
