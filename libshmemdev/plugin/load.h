/* SPDX-License-Identifier: MIT */
/*
 * Plug-ins keep UCX, PMIx and CUDA out of the library, so that a job on one host loads neither. Each
 * exports one table, whose first member is the version that it was built with.
 */
#ifndef SHMEMDEV_LOAD_H
#define SHMEMDEV_LOAD_H

#include <stdbool.h>

#define PLUGIN_TABLE __attribute__((visibility("default")))

struct job;
struct wire_events;
struct wire_ops;
struct wire_secret;

/* These return NULL, with a job error that says what to install, if the plug-in cannot be loaded. */
const struct launcher_ops *plugin_launcher(struct job *job, const char *call);
/* Also loads the driver, and fails if there is no GPU. */
const struct gpu_ops *plugin_gpu(struct job *job, const char *call);
/* Also opens a wire. */
struct wire *plugin_wire(struct job *job, const char *call, struct wire_events *events,
			 const struct wire_ops **ops);
bool plugin_has_ucx(void);
int plugin_make_secret(struct job *job, const char *call, struct wire_secret *secret);

#endif
