/* SPDX-License-Identifier: MIT */
/* The command line. */
#ifndef OSHRUN_OPTIONS_H
#define OSHRUN_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "binding.h"
#include "program.h"

struct options {
	char **arguments; /* holds every program's argv */
	struct program *programs;
	int nprograms;
	int npes; /* of all programs together */
	int per_host;
	struct binding_policy binding;
	const char *mapping; /* the value for Open MPI's --map-by, or NULL */
	const char *bound_to; /* the same for its --bind-to */
	bool report_bindings;
	bool tag_output;
	const char *profile; /* the report's file, "" for the default, or NULL for none */
	const char *trace;
	const char *trace_choice; /* an option that chooses the trace's events, or NULL */
	bool wraps; /* the program is another launcher, which is run as it is */
	bool survive;
	bool has_hosts;
	enum {
		MPI_IF_LINKED,
		MPI_ALWAYS,
		MPI_NEVER
	} mpi; /* when to start through mpirun */
	const char *local_only; /* an option that mpirun has no equal of, or NULL */
	int debug_pe; /* -1: none */
	int64_t grace_ms;
	int64_t timeout_ms; /* 0: none */
};

/* Exits on a bad option. Variables and a folder that hold for all programs take effect at once. */
void options_parse(struct options *options, int argc, char **argv);

#endif
