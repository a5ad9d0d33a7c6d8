// SPDX-License-Identifier: MIT
/* The few lines of a profile that go to the terminal. */
#include <inttypes.h>

#include "base/text.h"
#include "write.h"

#define ROUTINES 5
#define SITES 3

static PRINTF(2, 3) void line(void (*print)(const char *line), const char *format, ...)
{
	char text[1000] = "";
	va_list args;

	va_start(args, format);
	vappend(text, sizeof(text), format, args);
	va_end(args);
	print(text);
}

static void print_routines(const struct digest *digest, void (*print)(const char *line))
{
	line(print, "  %-32s %12s %11s %10s %7s", "routine", "calls", "bytes", "time", "share");
	for (int i = 0, shown = 0; i < digest->nr_entries && shown < ROUTINES; i++) {
		const struct profile_entry *sum = &digest->entries[i].sum;

		if (sum->kind == PROFILE_REGION)
			continue;
		shown++;
		line(print, "  %-32s %12" PRIu64 " %11s %10s %6.1f%%", digest->entries[i].name,
		     sum->calls, size_words(sum->bytes).text, time_words(sum->time).text,
		     percent(sum->time, digest->total.elapsed));
	}
}

void summary_print(const struct digest *digest, void (*print)(const char *line))
{
	const struct pe_digest *total = &digest->total;
	struct advice advice;

	if (!total->elapsed) {
		print("the profile is empty: no PE got through shmem_init");
		return;
	}
	line(print,
	     "profile of %d PE%s over %s: %.0f%% computing, %.0f%% communicating, %.0f%% stalled",
	     digest->npes, digest->npes == 1 ? "" : "s", time_words(digest->longest).text,
	     percent(total->elapsed - total->library, total->elapsed),
	     percent(total->library - total->stalled, total->elapsed),
	     percent(total->stalled, total->elapsed));
	print_routines(digest, print);
	for (int i = 0; i < digest->nr_sites && i < SITES; i++)
		line(print, "  %5.1f%% in %s from %s",
		     percent(digest->sites[i].time, total->elapsed), digest->sites[i].routine,
		     digest->sites[i].place.text);
	advice_make(&advice, digest);
	for (int i = 0; i < advice.count; i++)
		print(advice.lines[i].text);
}
