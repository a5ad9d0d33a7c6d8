// SPDX-License-Identifier: MIT
/* The trace, in Chrome's JSON format, which Perfetto reads too. It is written as it is made. */
#include <inttypes.h>

#include "base/text.h"
#include "write.h"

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

void trace_write(FILE *file, const struct digest *digest)
{
	fprintf(file,
		"{\"displayTimeUnit\":\"ns\",\"otherData\":{\"version\":%d,\"dropped\":%" PRIu64
		",\"clock_error_ns\":%" PRIu64 ",\"command\":",
		PROFILE_FORMAT_VERSION, digest->dropped, digest->clock_error);
	write_string(file, digest->command);
	fputs("},\"traceEvents\":[", file);
	for (int pe = 0; pe < digest->npes; pe++)
		write_pe(file, digest, pe);
	fputs("\n]}\n", file);
}
