// SPDX-License-Identifier: MIT
/* The trace, in Chrome's JSON format, which Perfetto reads too. It is written as it is made. */
#include <inttypes.h>

#include "base/text.h"
#include "write.h"

#define MOST_LABELS 8

/* @text has no control characters left. */
static void write_string(FILE *file, const char *text)
{
	putc('"', file);
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			putc('\\', file);
		putc(*text, file);
	}
	putc('"', file);
}

static void write_microseconds(FILE *file, const char *key, uint64_t ns)
{
	fprintf(file, ",\"%s\":%" PRIu64 ".%03u", key, ns / 1000, (unsigned int)(ns % 1000));
}

static void write_event(FILE *file, const struct profile *record, int pe,
			const struct profile_event *event)
{
	const struct profile_entry *entry =
		&record->entries[event->entry % ARRAY_SIZE(record->entries)];
	char name[DIGEST_NAME_BYTES];

	printable(name, sizeof(name), entry->name, sizeof(entry->name));
	fputs(",\n{\"name\":", file);
	write_string(file, name);
	fprintf(file, ",\"cat\":\"%s\",\"ph\":\"X\",\"pid\":%d,\"tid\":%u",
		entry->kind == PROFILE_REGION ? "region" : "shmem", pe, event->thread);
	write_microseconds(file, "ts", event->began);
	write_microseconds(file, "dur", event->time);
	fprintf(file, ",\"args\":{\"bytes\":%" PRIu64, event->bytes);
	if (event->pe >= 0)
		fprintf(file, ",\"pe\":%d", event->pe);
	fputs("}}", file);
}

static void write_pe(FILE *file, const struct digest *digest, int pe)
{
	struct profile *record = digest_record(digest, pe);
	uint64_t count = min_u64(record->events, digest->plan->most_events);
	const struct profile_event *events = profile_events(record, digest->npes);

	fprintf(file,
		"%s\n{\"name\":\"process_name\",\"ph\":\"M\",\"pid\":%d,\"args\":{\"name\":\"PE %d\"}}",
		pe ? "," : "", pe, pe);
	for (uint64_t i = 0; i < count; i++)
		if (events[i].began)
			write_event(file, record, pe, &events[i]);
}

static void list_regions(const struct digest *digest, char *text, const char *before)
{
	for (int i = 0, count = 0; i < digest->nr_entries && count < MOST_LABELS; i++)
		if (digest->entries[i].sum.kind == PROFILE_REGION)
			append(text, ADVICE_BYTES, "%s'%s'", count++ ? " or " : before,
			       digest->entries[i].name);
}

/* The least power of two of nanoseconds with which each PE's events fit, with room for another run */
static uint64_t fitting_duration(const struct digest *digest)
{
	int least = 0;

	for (int pe = 0; pe < digest->npes; pe++) {
		const uint64_t *counts = digest_record(digest, pe)->durations;
		uint64_t room = digest->plan->most_events / 4 * 3;
		int bucket = PROFILE_BUCKETS;

		while (bucket > least && counts[bucket - 1] <= room)
			room -= counts[--bucket];
		least = bucket;
	}
	return UINT64_C(1) << least;
}

static uint64_t complete_until(const struct digest *digest)
{
	uint64_t until = UINT64_MAX;

	for (int pe = 0; pe < digest->npes; pe++)
		if (digest_record(digest, pe)->events > digest->plan->most_events)
			until = min_u64(until, digest_record(digest, pe)->full_after);
	return until;
}

void trace_advise(const struct digest *digest, char text[ADVICE_BYTES])
{
	*text = '\0';
	if (digest->dropped) {
		uint64_t until = complete_until(digest), shortest = fitting_duration(digest);

		append(text, ADVICE_BYTES,
		       "the trace has each PE's first %" PRIu64 " events; %" PRIu64
		       " were dropped, from %s after shmem_init on. Choose the longer calls with --trace-min %" PRIu64
		       ".%03uus, or a window with --trace-from TIME and --trace-until TIME",
		       digest->plan->most_events, digest->dropped, time_words(until).text,
		       shortest / USEC, (unsigned int)(shortest % USEC));
		list_regions(digest, text, ", or a region with --trace-region ");
	} else if (digest->unchosen && !digest->traced) {
		append(text, ADVICE_BYTES,
		       "the trace is empty: none of %" PRIu64
		       " events was chosen. The job ran for %s",
		       digest->unchosen, time_words(digest->longest).text);
		list_regions(digest, text, ", and a region can be ");
	}
}

void trace_write(FILE *file, const struct digest *digest)
{
	char advice[ADVICE_BYTES], whole[ADVICE_BYTES];

	/* It may have been cut inside a character. */
	trace_advise(digest, advice);
	printable(whole, sizeof(whole), advice, sizeof(advice));
	fprintf(file,
		"{\"displayTimeUnit\":\"ns\",\"otherData\":{\"version\":%d,\"dropped\":%" PRIu64
		",\"clock_error_ns\":%" PRIu64 ",\"command\":",
		PROFILE_FORMAT_VERSION, digest->dropped, digest->clock_error);
	write_string(file, digest->command);
	fprintf(file, ",\"not_chosen\":%" PRIu64 ",\"advice\":", digest->unchosen);
	write_string(file, whole);
	fputs("},\"traceEvents\":[", file);
	for (int pe = 0; pe < digest->npes; pe++)
		write_pe(file, digest, pe);
	fputs("\n]}\n", file);
}
