/* SPDX-License-Identifier: MIT */
/* The commands. A query builds one JSON tree, which is printed as it is or by the query's printer. */
#ifndef SHMEMTOOL_H
#define SHMEMTOOL_H

#include "tree.h"

#define EXIT_USAGE 2
#define ANY_DEVICE (-1)

struct request {
	const struct command *command;
	bool json;
	int device; /* the N of shmemN, or ANY_DEVICE if none was named */
	uint32_t given; /* a bit for each of the command's parameters */
	uint64_t values[4];
	const char *job; /* the value of a PARAMETER_JOB, or NULL */
};

enum parameter_kind {
	PARAMETER_COUNT,
	PARAMETER_SWITCH,
	PARAMETER_TIME, /* in milliseconds */
	PARAMETER_JOB,
};

/* A table of these ends with one that has no names. */
struct parameter {
	const char *names; /* separated by "|"; the first is the documented one */
	enum parameter_kind kind;
	int setting; /* the enum shmemdev_setting that it changes, or 0 */
};

struct command {
	/* Returns the exit status. */
	int (*run)(const struct request *request);
	void (*print)(json_object *result);
	const struct parameter *parameters;
};

extern const struct command summary_command, driver_command, statistics_command;
extern const struct command show_ring_command, set_ring_command;
extern const struct command show_channels_command, set_channels_command;
extern const struct command show_features_command, set_features_command;
extern const struct command show_watchdog_command, set_watchdog_command;
extern const struct command test_command, dump_command, jobs_command, topo_command;
extern const struct command regions_command, monitor_command, top_command, doctor_command;

/* main.c */
NORETURN void die(int status, const char *format, ...) PRINTF(2, 3);
/* Prints a tree from new_result(), and frees it. Returns 0. */
int emit(const struct request *request, json_object *result);
/* The same for one of a series, whose JSON takes one line. */
void emit_line(const struct request *request, json_object *result);

/* arguments.c: takes the words that are no options, and ends the program over a bad one. */
void parse_arguments(struct request *request, char **words, int count);

static inline uint64_t parameter_or(const struct request *request, int index, uint64_t otherwise)
{
	return request->given & 1U << index ? request->values[index] : otherwise;
}

/* For commands that are about one device. */
static inline int device_of(const struct request *request)
{
	return request->device == ANY_DEVICE ? 0 : request->device;
}

#endif
