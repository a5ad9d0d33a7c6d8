// SPDX-License-Identifier: MIT
/* Sizes and times as people type them. */
#include <inttypes.h>

#include "base/parse.h"
#include "cases.h"

static void examples(const char *unused)
{
	static const struct {
		const char *text;
		uint64_t bytes;
	} good[] = {
		{ "1.5G", 3 * GIB / 2 },
		{ "1g", GIB },
		{ "1GB", GIB },
		{ "1GiB", GIB },
		{ ".5m", MIB / 2 },
		{ "20kk", 20480 },
		{ "1 G", GIB },
		{ " \t1G \r", GIB },
		{ "3.1M", 3250586 },
		{ "0", 0 },
		{ "100 bytes", 100 },
		{ "1e9", 1000000000 },
		{ "2.T", 2048 * GIB },
		{ "+64M", 64 * MIB },
		{ "0.1", 1 },
	};
	static const char *const bad[] = {
		"abc", "-1",  "1,5G",	 "1,000", "1 000", "1.5.2G", "99999999999999999999",
		".",   "G",   "0x10",	 "1e400", "nan",   "inf",    "9000000T",
		"1P",  "1_0", "1 zettas"
	};
	uint64_t bytes;

	(void)unused;
	for (size_t i = 0; i < sizeof(good) / sizeof(good[0]); i++) {
		printf("%s\n", good[i].text);
		CHECK(!parse_size(good[i].text, &bytes) && bytes == good[i].bytes);
	}
	for (size_t i = 0; i < sizeof(bad) / sizeof(bad[0]); i++) {
		printf("%s\n", bad[i]);
		CHECK(parse_size(bad[i], &bytes));
	}
}

/* Any decimal with any unit gives the ceiling of the exact product. */
static void property(const char *unused)
{
	uint64_t state = test_seed(), bytes;
	char text[64];

	(void)unused;
	for (int i = 0; i < 100000; i++) {
		uint64_t thousandths = test_random(&state) % 4000000,
			 unit = test_random(&state) % 8;

		snprintf(text, sizeof(text), "%*s%" PRIu64 ".%03" PRIu64 "%*s%c%s", i % 2, "",
			 thousandths / 1000, thousandths % 1000, i % 3, "", "kmgtKMGT"[unit],
			 i % 5 ? "" : "iB\r");
		CHECK(!parse_size(text, &bytes));
		CHECK(bytes == ((thousandths << (10 + 10 * (unit % 4))) + 999) / 1000);
	}
}

static void durations(const char *unused)
{
	uint64_t ns;

	(void)unused;
	CHECK(!parse_duration("2", &ns) && ns == 2000000000);
	CHECK(!parse_duration(" 1.5 MIN\r", &ns) && ns == 90000000000);
	CHECK(!parse_duration("500ms", &ns) && ns == 500000000);
	CHECK(!parse_duration("1h", &ns) && ns == 3600000000000);
	for (uint64_t ms = 1; ms < 1000; ms++) {
		char text[32];

		snprintf(text, sizeof(text), "0.%03" PRIu64, ms);
		CHECK(!parse_duration(text, &ns) && ns == ms * 1000000);
	}
	CHECK(!parse_duration("Off", &ns) && ns == 0);
	CHECK(parse_duration("-1", &ns) && parse_duration("1,5s", &ns));
	CHECK(parse_duration("2 weeks", &ns) && parse_duration("1e30", &ns));
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "examples", examples },
						  { "property", property },
						  { "durations", durations },
						  { 0 } };

	return run_case(cases, argc, argv);
}
