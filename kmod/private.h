/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The module's objects.
 *
 * Lifetimes: an open file owns one PE. A PE that has joined holds its job, its user and (by the
 * notifier) its mm_struct until the file is released, so none of those pointers changes under a
 * caller. A job holds its window; so does each mapping, which refers to nothing in this module.
 *
 * Lock order:
 *
 *	shmemdev_pe.lock
 *		jobs_lock (job.c)
 *		mmap_lock
 *
 * ->mmap() is entered with mmap_lock held and therefore takes no lock of ours.
 */
#ifndef SHMEMDEV_PRIVATE_H
#define SHMEMDEV_PRIVATE_H

#include <linux/kref.h>
#include <linux/mmu_notifier.h>
#include <linux/mutex.h>
#include <linux/uidgid.h>
#include <linux/xarray.h>

#include <shmemdev.h>

#include "compat.h"

#define SHMEMDEV_MAX_PES 4096
#define SHMEMDEV_MAX_WINDOW_SIZE BIT_ULL(47)

/**
 * struct shmemdev_job - PEs that share a window. Only @ref, @node and @ranks ever change.
 * @ref: one per PE that has joined
 * @node: in the table of jobs, under jobs_lock
 * @owner: the effective user of the creator
 * @id: the public name
 * @token: the secret name
 * @nr_pes: the number of ranks
 * @heap_stride: bytes of @window per rank
 * @window: the tmpfs file that holds every heap
 * @ranks: those that are taken; atomic bit operations
 */
struct shmemdev_job {
	struct kref ref;
	struct hlist_node node;
	kuid_t owner;
	u64 id;
	u8 token[SHMEMDEV_TOKEN_SIZE];
	u32 nr_pes;
	u64 heap_stride;
	struct file *window;
	DECLARE_BITMAP(ranks, SHMEMDEV_MAX_PES);
};

/* A PE only moves down this list. */
enum shmemdev_pe_state {
	SHMEMDEV_PE_NEW,
	SHMEMDEV_PE_MEMBER,
	SHMEMDEV_PE_GONE,
};

/**
 * struct shmemdev_pe - an open file. @job, @rank, @user and @notifier are set once, by joining.
 * @lock: serialises ioctls with each other and with the end of the address space
 * @state: written under @lock
 * @job: the job joined
 * @rank: the place in @job
 * @user: who is charged for pins
 * @notifier: registered on the address space to which the file is bound
 * @pins: the pinned chunks, under @lock; see pin.c
 */
struct shmemdev_pe {
	struct mutex lock; /* see above */
	enum shmemdev_pe_state state;
	struct shmemdev_job *job;
	u32 rank;
	struct user_struct *user;
	struct mmu_notifier notifier;
	struct xarray pins;
};

/**
 * struct shmemdev_ucmd - one ioctl in progress. Handlers run with &shmemdev_pe.lock held.
 * @pe: the file on which it was called
 * @cmd: the kernel's copy of the argument, zero-extended
 * @ubuf: the caller's argument
 * @size: the bytes that @cmd and @ubuf have in common
 */
struct shmemdev_ucmd {
	struct shmemdev_pe *pe;
	void *cmd;
	void __user *ubuf;
	size_t size;
};

/* heap.c */
int shmemdev_heap_init(void);
void shmemdev_heap_exit(void);
bool shmemdev_heap_is_huge(void);
struct file *shmemdev_heap_create_window(u64 job_id, u64 size);
int shmemdev_heap_mmap(struct file *file, struct vm_area_struct *vma);
unsigned long shmemdev_heap_get_unmapped_area(struct file *file, unsigned long addr,
					      unsigned long len, unsigned long pgoff,
					      unsigned long flags);
int shmemdev_heap_resolve(struct shmemdev_pe *pe, unsigned long addr, unsigned long length,
			  pgoff_t *pgoff);

/* ioctl.c */
long shmemdev_ioctl(struct file *file, unsigned int cmd, unsigned long arg);
int shmemdev_ucmd_respond(struct shmemdev_ucmd *ucmd);

/* job.c */
extern unsigned int shmemdev_max_user_jobs;
extern unsigned int shmemdev_max_user_pes;
struct shmemdev_job *shmemdev_job_create(u32 nr_pes, u64 heap_stride);
struct shmemdev_job *shmemdev_job_find(const u8 *token);
void shmemdev_job_put(struct shmemdev_job *job);

/* pe.c */
int shmemdev_pe_open(struct inode *inode, struct file *file);
int shmemdev_pe_release(struct inode *inode, struct file *file);
int shmemdev_pe_check_new(struct shmemdev_pe *pe);
int shmemdev_pe_check_member(struct shmemdev_pe *pe);
int shmemdev_ioctl_job_create(struct shmemdev_ucmd *ucmd);
int shmemdev_ioctl_job_join(struct shmemdev_ucmd *ucmd);
int shmemdev_ioctl_job_leave(struct shmemdev_ucmd *ucmd);

/* pin.c */
int shmemdev_ioctl_heap_pin(struct shmemdev_ucmd *ucmd);
int shmemdev_ioctl_heap_unpin(struct shmemdev_ucmd *ucmd);
void shmemdev_unpin_all(struct shmemdev_pe *pe);

#endif /* SHMEMDEV_PRIVATE_H */
