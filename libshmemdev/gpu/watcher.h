/* SPDX-License-Identifier: MIT */
/* The thread that speaks for kernels: see watcher.c. It needs no driver. */
#ifndef SHMEMDEV_GPU_WATCHER_H
#define SHMEMDEV_GPU_WATCHER_H

#include "job/job.h"
#include "shmemdev/gpu.h"

struct gpu_watcher {
	struct job *job;
	struct job
		*voice; /* the job that a kernel's mistake fails, and whose report shows its wait */
	struct shmemx_gpu_notes *notes; /* a page, which the owner registers with the driver */
	void (*exit)(int status); /* ends the process for a kernel that asks; or NULL */
	pthread_t thread;
	bool stopping;
	struct bell bell;
	struct gpu_watcher *next;
};

/* Returns 0 or JOB_FAILED. The next two may follow either, or be given a watcher of zeros. */
int gpu_watcher_open(struct gpu_watcher *watcher, struct job *job, struct job *voice,
		     const char *call, void (*exit)(int status));
/* Ends the thread. The notes stay, as kernels may still write them. */
void gpu_watcher_stop(struct gpu_watcher *watcher);
void gpu_watcher_close(struct gpu_watcher *watcher);
/* Precedes the closing of @voice, which the program's spaces and registrations may outlive. */
void gpu_watchers_stop(const struct job *voice);
/* In a forked child, which has none of their threads */
void gpu_watchers_forget_parent(void);

/* Appends the words of a note, with its values in their places. */
void gpu_word_note(char *buffer, size_t size, const char *text, const uint64_t values[3]);

#endif
