/* SPDX-License-Identifier: MIT */
/* What shmemperf --tune needs of the library. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_PUBLIC_TUNING_H
#define SHMEMDEV_PUBLIC_TUNING_H

#include "defs.h"

/**
 * struct shmemx_setting - One of the thresholds of a tuning file.
 * @name: Its name in the file. A later release may have other settings.
 * @value: The value in force in the job of shmem_init(); SIZE_MAX stands for "off".
 * @usual: The default on this machine.
 * @least: The lowest value that is allowed.
 * @most: The highest value that is allowed. Some settings can also be "off".
 * @is_size: 1 if it counts bytes, and otherwise 0.
 * @idle: NULL, or why it has no effect on this PE.
 */
struct shmemx_setting {
	const char *name;
	uint64_t value, usual, least, most;
	int is_size;
	const char *idle;
};

/**
 * struct shmemx_finding - A value for a tuning file.
 * @name: The setting's name.
 * @value: A value within its range.
 * @note: NULL, or a comment to go with it.
 */
struct shmemx_finding {
	const char *name;
	uint64_t value;
	const char *note;
};

/**
 * DOC: shmemx_tuning_get(3) - read, change and save the library's thresholds
 *
 * shmemperf --tune uses these routines to try settings and to write a tuning file. Other programs
 * do not need them. They all need shmem_init().
 *
 * Errors: The job ends if the PEs pass different settings or values to shmemx_tuning_set().
 *
 * See: shmemperf(1), docs/tuning.md
 */

SHMEMDEV_BEGIN_DECLS

/**
 * shmemx_tuning_get() - Describe a setting.
 * @index: Its number, from 0.
 * @setting: Receives the description.
 *
 * Return: 0, or -1 if there is no such setting.
 */
int shmemx_tuning_get(int index, struct shmemx_setting *setting);

/**
 * shmemx_tuning_set() - Change a setting of the job of shmem_init().
 * @name: The setting's name.
 * @value: A value within its range. Existing teams keep their kind of barrier, and a lower
 *         offload_size might not take effect on existing contexts.
 *
 * All PEs call it, with the same arguments. It first completes the caller's collectives and
 * streams. No other thread may be in the library.
 *
 * Return: 0; or -1 for an unknown name, a value out of range, or a death in a job that survives.
 */
int shmemx_tuning_set(const char *name, uint64_t value);

/**
 * shmemx_tuning_save() - Write a tuning file for this machine, atomically. One PE calls it.
 * @path: The file to write. NULL stands for the one that SHMEMDEV_TUNING names, or without that for
 *        shmemdev/tuning under XDG_CONFIG_HOME or ~/.config. Folders are made as needed. An
 *        existing file is replaced only if it is a tuning file.
 * @heading: NULL, or a comment for the first line.
 * @findings: The new values. Other settings keep their values from the old file, if that is valid
 *            and was made for this kind of machine. With NULL, the call only finds out whether it
 *            could write.
 * @count: How many there are.
 * @report: Receives the path, or what has gone wrong.
 * @size: The room at @report.
 *
 * Return: 0, or -1 if the file cannot be written or a finding is not valid.
 */
int shmemx_tuning_save(const char *path, const char *heading, const struct shmemx_finding *findings,
		       int count, char *report, size_t size);

/**
 * shmemx_tuning_obstacle() - Tell whether this job is fit for measuring settings.
 *
 * Return: NULL if it is, and otherwise the reason, such as that the PEs outnumber their CPUs.
 */
const char *shmemx_tuning_obstacle(void);

SHMEMDEV_END_DECLS

#endif
