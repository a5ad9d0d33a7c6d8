// SPDX-License-Identifier: GPL-2.0
/* An engine's file: its creation, its shared memory, poll() and its end. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "engine.h"

static void shmemdev_engine_free(struct kref *ref)
{
	struct shmemdev_engine *engine = container_of(ref, struct shmemdev_engine, ref);

	kvfree(engine->slots);
	kfree(engine);
}

void shmemdev_engine_put(struct shmemdev_engine *engine)
{
	kref_put(&engine->ref, shmemdev_engine_free);
}

/* Waits for nothing: transfers that are under way belong to their channels. */
static void shmemdev_engine_destroy(struct shmemdev_engine *engine)
{
	struct shmemdev_pe *pe = shmemdev_engine_pe(engine);

	xa_erase(&pe->engines, engine->id);
	vfree(engine->memory);
	shmemdev_job_uncharge(pe->job, SHMEMDEV_QUOTA_RING_BYTES, engine->charge);
	fput(engine->pe_file);
	shmemdev_engine_put(engine);
}

static int shmemdev_engine_release(struct inode *inode, struct file *file)
{
	shmemdev_engine_destroy(file->private_data);
	return 0;
}

static int shmemdev_engine_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct shmemdev_engine *engine = file->private_data;
	unsigned long at, length = vma->vm_end - vma->vm_start;
	int ret;

	ret = shmemdev_pe_check_member(shmemdev_engine_pe(engine));
	if (ret)
		return ret;
	if (!(vma->vm_flags & VM_SHARED) || vma->vm_pgoff)
		return -EINVAL;
	if (length > engine->size)
		return -ENXIO;

	/* remap_vmalloc_range() wants vmalloc_user(), which charges no cgroup. */
	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND);
	for (at = 0; at < length && !ret; at += PAGE_SIZE)
		ret = vm_insert_page(vma, vma->vm_start + at, vmalloc_to_page(engine->memory + at));
	return ret;
}

static __poll_t shmemdev_engine_poll(struct file *file, poll_table *wait)
{
	struct shmemdev_engine *engine = file->private_data;
	int i;

	poll_wait(file, &engine->poll_wait, wait);
	/* Pairs with smp_mb() in shmemdev_queue_complete(). */
	smp_mb();
	for (i = 0; i < SHMEMDEV_PRIORITIES; i++) {
		if (shmemdev_queue_is_readable(&engine->queues[i]))
			return EPOLLIN | EPOLLRDNORM;
	}
	return 0;
}

static long shmemdev_engine_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return shmemdev_ioctl_on_engine(file, shmemdev_engine_pe(file->private_data), cmd, arg);
}

static const struct file_operations shmemdev_engine_fops = {
	.owner = THIS_MODULE,
	.release = shmemdev_engine_release,
	.unlocked_ioctl = shmemdev_engine_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = shmemdev_engine_mmap,
	.poll = shmemdev_engine_poll,
};

static void shmemdev_engine_lay_out(struct shmemdev_engine_create *cmd)
{
	size_t at = 0;
	int i;

	for (i = 0; i < SHMEMDEV_PRIORITIES; i++) {
		cmd->offsets[i].ring = at;
		at += sizeof(struct shmemdev_ring);
		cmd->offsets[i].descs = at;
		at += cmd->entries * sizeof(struct shmemdev_desc);
		cmd->offsets[i].completions = at;
		at += cmd->entries * sizeof(struct shmemdev_completion);
		at = ALIGN(at, sizeof(struct shmemdev_ring));
	}
	cmd->mmap_size = PAGE_ALIGN(at);
}

static void shmemdev_engine_init_queues(struct shmemdev_engine *engine,
					const struct shmemdev_engine_create *cmd)
{
	size_t i;

	for (i = 0; i < SHMEMDEV_PRIORITIES; i++) {
		struct shmemdev_queue *queue = &engine->queues[i];

		queue->engine = engine;
		queue->priority = i;
		queue->entries = cmd->entries;
		queue->ring = engine->memory + cmd->offsets[i].ring;
		queue->descs = engine->memory + cmd->offsets[i].descs;
		queue->completions = engine->memory + cmd->offsets[i].completions;
		queue->slots = engine->slots + i * cmd->entries;
	}
}

static struct shmemdev_engine *shmemdev_engine_create(struct shmemdev_ucmd *ucmd)
{
	const struct shmemdev_engine_create *cmd = ucmd->cmd;
	size_t nr_slots = (size_t)SHMEMDEV_PRIORITIES * cmd->entries;
	struct shmemdev_engine *engine;
	size_t charge = sizeof(*engine) + nr_slots * sizeof(*engine->slots) + cmd->mmap_size;
	int ret;

	ret = shmemdev_job_charge(ucmd->pe->job, SHMEMDEV_QUOTA_RING_BYTES, charge);
	if (ret)
		return ERR_PTR(ret);

	ret = -ENOMEM;
	engine = kzalloc(sizeof(*engine), GFP_KERNEL_ACCOUNT);
	if (!engine)
		goto err_uncharge;
	engine->charge = charge;
	engine->size = cmd->mmap_size;
	engine->memory = __vmalloc(engine->size, GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN);
	/* Apart from the engine they are a power of two in size, which kmalloc does not round up. */
	engine->slots = kvcalloc(nr_slots, sizeof(*engine->slots), GFP_KERNEL_ACCOUNT);
	if (!engine->memory || !engine->slots)
		goto err_free;

	kref_init(&engine->ref);
	init_waitqueue_head(&engine->worker_wait);
	init_waitqueue_head(&engine->poll_wait);
	engine->device = ucmd->pe->device;
	shmemdev_engine_init_queues(engine, cmd);

	ret = xa_alloc(&ucmd->pe->engines, &engine->id, engine,
		       XA_LIMIT(0, SHMEMDEV_MAX_ENGINES - 1), GFP_KERNEL_ACCOUNT);
	if (ret)
		goto err_free;
	engine->pe_file = get_file(ucmd->file);
	return engine;

err_free:
	vfree(engine->memory);
	kvfree(engine->slots);
	kfree(engine);
err_uncharge:
	shmemdev_job_uncharge(ucmd->pe->job, SHMEMDEV_QUOTA_RING_BYTES, charge);
	return ERR_PTR(ret == -EBUSY ? -EDQUOT : ret);
}

static struct file *shmemdev_engine_create_file(struct shmemdev_ucmd *ucmd)
{
	struct shmemdev_engine *engine = shmemdev_engine_create(ucmd);
	struct file *file;

	if (IS_ERR(engine))
		return ERR_CAST(engine);
	file = anon_inode_getfile("[shmemdev-engine]", &shmemdev_engine_fops, engine, O_RDWR);
	if (IS_ERR(file))
		shmemdev_engine_destroy(engine);
	return file;
}

int shmemdev_ioctl_engine_create(struct shmemdev_ucmd *ucmd)
{
	struct shmemdev_engine_create *cmd = ucmd->cmd;
	struct file *file;
	int ret;

	if (!cmd->entries)
		cmd->entries = shmemdev_setting(ucmd->pe->device, SHMEMDEV_SETTING_RING_ENTRIES);
	if (!is_power_of_2(cmd->entries) || cmd->entries > SHMEMDEV_MAX_RING_ENTRIES)
		return -EINVAL;
	shmemdev_engine_lay_out(cmd);
	cmd->nr_dma_channels = shmemdev_active_channels(ucmd->pe->device);
	cmd->max_engines = SHMEMDEV_MAX_ENGINES;
	cmd->fd = get_unused_fd_flags(O_CLOEXEC);
	if (cmd->fd < 0)
		return cmd->fd;

	file = shmemdev_engine_create_file(ucmd);
	if (IS_ERR(file)) {
		ret = PTR_ERR(file);
		goto err_fd;
	}
	ret = shmemdev_ucmd_respond(ucmd);
	if (ret)
		goto err_file;
	fd_install(cmd->fd, file);
	return 0;

err_file:
	fput(file);
err_fd:
	put_unused_fd(cmd->fd);
	return ret;
}

void shmemdev_wake_engines(struct shmemdev_pe *pe)
{
	struct shmemdev_engine *engine;
	unsigned long id;

	xa_lock(&pe->engines);
	xa_for_each(&pe->engines, id, engine)
		shmemdev_worker_wake(engine);
	xa_unlock(&pe->engines);
}
