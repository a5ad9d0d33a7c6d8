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

#define ADVICE_KINDS 5

struct advice {
	int count;
	char lines[ADVICE_KINDS][768];
};

void advice_make(struct advice *advice, const struct digest *digest);

#endif
