/* SPDX-License-Identifier: MIT */
/*
 * Plug-ins keep UCX and PMIx out of the library, so that a job on one host loads neither. Each
 * exports one table, whose first member is the version that it was built with.
 */
#ifndef SHMEMDEV_LOAD_H
#define SHMEMDEV_LOAD_H

#define PLUGIN_TABLE __attribute__((visibility("default")))

/* These fail the job, and say what to install, if the plug-in cannot be loaded. */
const struct wire_ops *plugin_wire(const char *call);
const struct launcher_ops *plugin_launcher(const char *call);

#endif
