// SPDX-License-Identifier: GPL-2.0
/* Inboxes, through which processes that have only the device in common pass memfds. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/hashtable.h>
#include <linux/magic.h>
#include <linux/moduleparam.h>
#include <linux/poll.h>
#include <linux/random.h>
#include <linux/siphash.h>
#include <linux/slab.h>

#include "private.h"

static unsigned int max_user_files = 65536;
module_param(max_user_files, uint, 0644);
MODULE_PARM_DESC(max_user_files, "Inboxes of one user, plus the files in them (default 65536)");

/**
 * struct shmemdev_inbox - files that wait to be received
 * @node: in the table of inboxes
 * @device: the one through which it can be sent to
 * @owner: the effective user of the creator
 * @token: the secret name
 * @parcels: oldest first. Only a holder of &shmemdev_pe.lock removes one.
 * @nr_parcels: how many there are; poll reads it with no lock
 * @closed: set for good, under &shmemdev_pe.lock or at release; poll reads it with no lock
 * @readers: woken by a new parcel, and by closing
 */
struct shmemdev_inbox {
	struct hlist_node node;
	struct shmemdev_device *device;
	kuid_t owner;
	u8 token[SHMEMDEV_TOKEN_SIZE];
	struct list_head parcels;
	unsigned int nr_parcels;
	bool closed;
	wait_queue_head_t readers;
};

struct shmemdev_parcel {
	struct list_head node;
	struct file *file;
};

/* Keyed by owner: a lookup never touches another user's token, and the quota bounds its length. */
static DEFINE_HASHTABLE(inboxes, 8);
/* Protects the table, and the parcels of every inbox in it. Its holder allocates nothing. */
static DEFINE_MUTEX(inboxes_lock);
static siphash_key_t realm_key;

static int shmemdev_inbox_check_quota(kuid_t uid)
{
	struct shmemdev_inbox *inbox;
	u64 total = 0;

	lockdep_assert_held(&inboxes_lock);

	hash_for_each_possible(inboxes, inbox, node, __kuid_val(uid)) {
		if (uid_eq(inbox->owner, uid))
			total += 1 + inbox->nr_parcels;
	}
	return total < READ_ONCE(max_user_files) ? 0 : -EDQUOT;
}

static struct shmemdev_inbox *shmemdev_inbox_find(struct shmemdev_device *device, const u8 *token)
{
	struct shmemdev_inbox *inbox;
	kuid_t uid = current_euid();

	lockdep_assert_held(&inboxes_lock);

	hash_for_each_possible(inboxes, inbox, node, __kuid_val(uid)) {
		if (uid_eq(inbox->owner, uid) && inbox->device == device &&
		    !crypto_memneq(inbox->token, token, sizeof(inbox->token)))
			return inbox;
	}
	return NULL;
}

/* Names a user of a device without telling a user namespace which one it is. */
static u64 shmemdev_inbox_realm(const struct shmemdev_inbox *inbox)
{
	static bool has_key;

	lockdep_assert_held(&inboxes_lock);

	/* Not at loading, when the generator may be unseeded. The inbox's token has waited for it. */
	if (!has_key)
		get_random_bytes(&realm_key, sizeof(realm_key));
	has_key = true;
	return siphash_2u64(inbox->device->id, __kuid_val(inbox->owner), &realm_key) ?: 1;
}

static void shmemdev_parcel_free(struct shmemdev_parcel *parcel)
{
	fput(parcel->file);
	kfree(parcel);
}

/* The inbox itself stays until its file is released, as a poll may be waiting on it. */
static void shmemdev_inbox_close(struct shmemdev_inbox *inbox)
{
	struct shmemdev_parcel *parcel, *next;

	mutex_lock(&inboxes_lock);
	hash_del(&inbox->node);
	mutex_unlock(&inboxes_lock);
	list_for_each_entry_safe(parcel, next, &inbox->parcels, node)
		shmemdev_parcel_free(parcel);
	INIT_LIST_HEAD(&inbox->parcels);
	WRITE_ONCE(inbox->closed, true);
	wake_up_interruptible_all(&inbox->readers);
}

void shmemdev_inbox_destroy(struct shmemdev_inbox *inbox)
{
	shmemdev_inbox_close(inbox);
	kfree(inbox);
}

int shmemdev_inbox_leave(struct shmemdev_pe *pe)
{
	lockdep_assert_held(&pe->lock);

	if (pe->inbox->closed)
		return -ENOTCONN;
	shmemdev_inbox_close(pe->inbox);
	return 0;
}

int shmemdev_ioctl_inbox_create(struct shmemdev_ucmd *ucmd)
{
	struct shmemdev_inbox_create *cmd = ucmd->cmd;
	struct shmemdev_inbox *inbox;
	int ret;

	lockdep_assert_held(&ucmd->pe->lock);

	ret = get_random_bytes_wait(cmd->token, sizeof(cmd->token));
	if (ret)
		return ret;
	inbox = kzalloc(sizeof(*inbox), GFP_KERNEL_ACCOUNT);
	if (!inbox)
		return -ENOMEM;

	inbox->device = ucmd->pe->device;
	inbox->owner = current_euid();
	memcpy(inbox->token, cmd->token, sizeof(inbox->token));
	INIT_LIST_HEAD(&inbox->parcels);
	init_waitqueue_head(&inbox->readers);

	mutex_lock(&inboxes_lock);
	cmd->realm = shmemdev_inbox_realm(inbox);
	ret = shmemdev_inbox_check_quota(inbox->owner);
	if (!ret)
		hash_add(inboxes, &inbox->node, __kuid_val(inbox->owner));
	mutex_unlock(&inboxes_lock);

	if (!ret)
		ret = shmemdev_ucmd_respond(ucmd);
	if (ret) {
		shmemdev_inbox_destroy(inbox);
		return ret;
	}
	/* Pairs with smp_load_acquire() in shmemdev_pe_poll(). */
	smp_store_release(&ucmd->pe->inbox, inbox);
	return 0;
}

/*
 * A file of one of the kernel's own tmpfs mounts refers to no other file, so it can be in no cycle
 * with an inbox, and it keeps no file system from being unmounted.
 */
static bool shmemdev_is_memfd(struct file *file)
{
	struct inode *inode = file_inode(file);

	return S_ISREG(inode->i_mode) && inode->i_sb->s_magic == TMPFS_MAGIC &&
	       (inode->i_sb->s_flags & SB_KERNMOUNT);
}

static struct shmemdev_parcel *shmemdev_parcel_create(int fd)
{
	struct shmemdev_parcel *parcel;
	struct file *file = fget(fd);

	if (!file)
		return ERR_PTR(-EBADF);
	if (!shmemdev_is_memfd(file)) {
		fput(file);
		return ERR_PTR(-EINVAL);
	}
	parcel = kmalloc(sizeof(*parcel), GFP_KERNEL_ACCOUNT);
	if (!parcel) {
		fput(file);
		return ERR_PTR(-ENOMEM);
	}
	parcel->file = file;
	return parcel;
}

static int shmemdev_inbox_add(struct shmemdev_inbox *inbox, struct shmemdev_parcel *parcel)
{
	int ret = shmemdev_inbox_check_quota(inbox->owner);

	if (ret)
		return ret;
	list_add_tail(&parcel->node, &inbox->parcels);
	WRITE_ONCE(inbox->nr_parcels, inbox->nr_parcels + 1);
	wake_up_interruptible(&inbox->readers);
	return 0;
}

int shmemdev_ioctl_inbox_send(struct shmemdev_ucmd *ucmd)
{
	struct shmemdev_inbox_send *cmd = ucmd->cmd;
	struct shmemdev_parcel *parcel = NULL;
	struct shmemdev_inbox *inbox;
	int ret = -ENOENT;

	if (cmd->reserved)
		return -EINVAL;
	if (!(cmd->flags & SHMEMDEV_SEND_PROBE)) {
		parcel = shmemdev_parcel_create(cmd->fd);
		if (IS_ERR(parcel))
			return PTR_ERR(parcel);
	}

	mutex_lock(&inboxes_lock);
	inbox = shmemdev_inbox_find(ucmd->pe->device, cmd->token);
	if (inbox)
		ret = parcel ? shmemdev_inbox_add(inbox, parcel) : 0;
	mutex_unlock(&inboxes_lock);

	if (ret && parcel)
		shmemdev_parcel_free(parcel);
	return ret;
}

int shmemdev_ioctl_inbox_receive(struct shmemdev_ucmd *ucmd)
{
	struct shmemdev_inbox *inbox = ucmd->pe->inbox;
	struct shmemdev_parcel *parcel;
	int fd;

	lockdep_assert_held(&ucmd->pe->lock);

	if (!inbox || inbox->closed)
		return -ENOTCONN;

	mutex_lock(&inboxes_lock);
	parcel = list_first_entry_or_null(&inbox->parcels, struct shmemdev_parcel, node);
	mutex_unlock(&inboxes_lock);
	if (!parcel)
		return -EAGAIN;

	/* As for SCM_RIGHTS, security modules have their say. */
	fd = receive_fd(parcel->file, NULL, O_CLOEXEC);
	if (fd < 0)
		return fd;

	mutex_lock(&inboxes_lock);
	list_del(&parcel->node);
	WRITE_ONCE(inbox->nr_parcels, inbox->nr_parcels - 1);
	mutex_unlock(&inboxes_lock);
	shmemdev_parcel_free(parcel);
	return fd;
}

__poll_t shmemdev_inbox_poll(struct shmemdev_inbox *inbox, struct file *file, poll_table *wait)
{
	poll_wait(file, &inbox->readers, wait);
	if (READ_ONCE(inbox->closed))
		return EPOLLHUP;
	return READ_ONCE(inbox->nr_parcels) ? EPOLLIN | EPOLLRDNORM : 0;
}
