/* SPDX-License-Identifier: MIT */
/* The forms in which a profile is written. */
#ifndef OSHRUN_PROFILE_WRITE_H
#define OSHRUN_PROFILE_WRITE_H

#include <stdio.h>

#include "digest.h"

/* Of the HTML report and the trace. It changes only if a reader of the old would go wrong. */
#define PROFILE_FORMAT_VERSION 1

void summary_print(const struct digest *digest, void (*print)(const char *line));
void html_write(FILE *file, const struct digest *digest);
void trace_write(FILE *file, const struct digest *digest);

#define ADVICE_BYTES 1000
#define ADVICE_KINDS 13

/* Why the trace lacks events that were chosen, or has none, and what to choose; or else "" */
void trace_advise(const struct digest *digest, char text[ADVICE_BYTES]);

/* The first line explains the largest loss, or says that there is none or that it cannot. */
struct advice {
	int count;
	struct finding {
		uint64_t loss; /* of all PEs' time */
		char text[ADVICE_BYTES];
	} lines[ADVICE_KINDS];
};

void advice_make(struct advice *advice, const struct digest *digest);

#endif
