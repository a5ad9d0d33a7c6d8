// SPDX-License-Identifier: MIT
/*
 * The merging of PEs' output. After a byte of settings, a digit chooses the PE that writes next,
 * "." ends a write, "~" lets time pass, and any other byte is text. Each PE's letters are its own.
 */
#include "../../../tools/oshrun/lines.h"
#include "../../../tools/oshrun/sink.h"
#include "../fuzz.h"

#define PES 3
#define LETTERS 8

static struct buffer merged, written[PES];
static struct source sources[PES];

void sink_write(struct sink *sink, const char *data, size_t size)
{
	buffer_append(&merged, data, size);
}

static void advance(int64_t now)
{
	for (int pe = 0; pe < PES; pe++)
		REQUIRE(lines_advance(&sources[pe], now) > now);
}

/* Returns whether any time has passed. */
static bool play(struct input *input)
{
	size_t fed[PES] = { 0 };
	int64_t now = 1;

	for (int pe = 0; input->size;) {
		uint8_t byte = take_byte(input);
		char letter = (char)(byte == '\n' ? byte : 'a' + pe * LETTERS + byte % LETTERS);

		if (byte >= '0' && byte <= '9')
			pe = byte % PES;
		else if (byte == '~')
			advance(now += 300);
		else if (byte != '.')
			buffer_append(&written[pe], &letter, 1);
		if (byte != '.' || fed[pe] == written[pe].size)
			continue;
		lines_add(&sources[pe], written[pe].data + fed[pe], written[pe].size - fed[pe],
			  now);
		fed[pe] = written[pe].size;
		advance(now);
	}
	for (int pe = 0; pe < PES; pe++) {
		written[pe].size = fed[pe];
		sources[pe].ended = true;
	}
	for (int round = 0; round < PES; round++)
		advance(now);
	return now > 1;
}

/* A line is one PE's, and has its tag. Unless a PE kept others waiting, none is cut in two. */
static void check_line(const char *at, const char *end, size_t *seen, bool tagged, bool may_cut)
{
	int pe;

	if (tagged) {
		REQUIRE(end - at >= 7 && !memcmp(at, "[PE ", 4) && !memcmp(at + 5, "] ", 2));
		REQUIRE(at + 7 == end || (at[7] - 'a') / LETTERS == at[4] - '0');
		at += 7;
	}
	if (at == end)
		return;
	pe = (*at - 'a') / LETTERS;
	REQUIRE(pe >= 0 && pe < PES);
	while (seen[pe] < written[pe].size && written[pe].data[seen[pe]] == '\n')
		seen[pe]++;
	REQUIRE(seen[pe] + (end - at) <= written[pe].size);
	REQUIRE(!memcmp(written[pe].data + seen[pe], at, end - at));
	seen[pe] += end - at;
	REQUIRE(may_cut || seen[pe] == written[pe].size || written[pe].data[seen[pe]] == '\n');
}

void fuzz(struct input *input)
{
	uint8_t settings = take_byte(input);
	struct merger merger = { .terminal = settings & 1, .tagged = settings & 2 };
	size_t seen[PES] = { 0 };
	bool may_cut;

	merged.size = 0;
	for (int pe = 0; pe < PES; pe++) {
		sources[pe] = (struct source){ &merger, pe };
		written[pe].size = 0;
	}
	may_cut = play(input);
	REQUIRE(!merger.held);
	for (size_t at = 0, end; at < merged.size; at = end + 1) {
		for (end = at; end < merged.size && merged.data[end] != '\n';)
			end++;
		check_line(merged.data + at, merged.data + end, seen, merger.tagged, may_cut);
	}
	for (int pe = 0; pe < PES; pe++) {
		for (size_t at = seen[pe]; at < written[pe].size; at++)
			REQUIRE(written[pe].data[at] == '\n');
		free(sources[pe].held.data);
	}
}
