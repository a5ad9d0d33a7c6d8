/* SPDX-License-Identifier: MIT */
/* What shmemperf --tune needs of the library. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_PUBLIC_TUNING_H
#define SHMEMDEV_PUBLIC_TUNING_H

#include "defs.h"

/**
 * struct shmemx_setting - One of the thresholds of a tuning file.
 * @name: As in the file. A later release may have others.
 * @value: The one in force in the job of shmem_init(); SIZE_MAX stands for "off".
 * @usual: The default on this machine.
 * @least: The lowest value that is allowed.
 * @most: The highest, but for "off".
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
 * @name: The setting's.
 * @value: Within its range.
 * @note: NULL, or a comment to go with it.
 */
struct shmemx_finding {
	const char *name;
	uint64_t value;
	const char *note;
};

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
 * shmemx_tuning_set() - Change a setting of the job of shmem_init(). All PEs call it alike.
 * @name: The setting's.
 * @value: Within its range. Teams keep their barriers, and contexts their offload_size.
 *
 * It first completes the caller's collectives and streams. No other thread may be in the library.
 *
 * Return: 0, or -1 for an unknown name or a value out of range.
 */
int shmemx_tuning_set(const char *name, uint64_t value);

/**
 * shmemx_tuning_save() - Write a tuning file for this machine, in one step. One PE calls it.
 * @path: NULL for the file that SHMEMDEV_TUNING names, or else the user's. Folders are made as
 *        needed. A file that is there must be a tuning file.
 * @heading: NULL, or a comment for the first line.
 * @findings: The new values; other settings keep those of the file, if it is sound and for this
 *            machine. With NULL, the call only finds out whether it could write.
 * @count: How many there are.
 * @report: Receives the path, or what has gone wrong.
 * @size: The room at @report.
 *
 * Return: 0 or -1.
 */
int shmemx_tuning_save(const char *path, const char *heading, const struct shmemx_finding *findings,
		       int count, char *report, size_t size);

/**
 * shmemx_tuning_obstacle() - Tell whether times taken in this job say anything about others.
 *
 * Return: NULL if they do, and otherwise why not.
 */
const char *shmemx_tuning_obstacle(void);

SHMEMDEV_END_DECLS

#endif
