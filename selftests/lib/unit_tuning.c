// SPDX-License-Identifier: MIT
/* The text of a tuning file, and the tuner's search on a model of a noisy machine. */
#include "base/tuning.h"

#undef MIB
#undef GIB
#include "../../tools/shmemperf/search.h"
#include "cases.h"

#define MACHINE "Some CPU 25 1, 2 CPUs"
#define HEAD "shmemdev_tuning = 1\nmachine = " MACHINE "\n"
#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

static struct tuning_file file;
static uint64_t dice;

static bool parse(const char *text)
{
	char *copy = strdup(text);
	bool taken = tuning_parse(&file, copy, strlen(copy), MACHINE);

	free(copy);
	return taken;
}

static void edited(const char *unused)
{
	static const char *const texts[] = {
		HEAD "pull_size = 128K",
		HEAD "\n\n# pull_size = 8K\n\tpull_size=131072\t# it was 64K\n\n",
		HEAD "pull_size\xc2\xa0=\xc2\xa0+128K",
		HEAD "PULL-SIZE = \"128 KiB\"\n",
		HEAD "pull_size = .125m\npull_size = 128kB\nspins = default\nlend_size = auto\n",
		HEAD "from.a_later_release = a b = c\npull_size = 128K\n",
		"\xef\xbb\xbfshmemdev_tuning = 1\r\nmachine = any\r\npull_size = 128K\r\n",
		"pull_size = 128K\rmachine = some  cpu 25\t1, 2 CPUs \rshmemdev_tuning = 1.0\r",
	};
	struct tuning expected = default_tuning;

	(void)unused;
	expected.pull_size = 128 * KIB;
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		puts(texts[i]);
		CHECK(parse(texts[i]) && !*file.complaint);
		CHECK(!memcmp(file.tuning.values, expected.values, sizeof(expected)));
	}
	CHECK(parse(HEAD "pul_size = 8K\nspins = 500") && file.tuning.spins == 500);
	CHECK(!strcmp(file.complaint, "line 3: pul_size is ignored; did you mean pull_size?"));
}

static void damaged(const char *unused)
{
	static const char *const cases[][2] = {
		{ "", "no line \"shmemdev_tuning = 1\"" },
		{ "spins = secret", "no line \"shmemdev_tuning = 1\"" },
		{ "shmemdev_tuning = 1\nspins = 500", "no line \"machine = " MACHINE },
		{ "spins = fast\nshmemdev_tuning = 2", "its version is \"2\"" },
		{ "shmemdev_tuning = 1\nmachine = Some CPU 25 1, 20 CPUs", "it is for" },
		{ HEAD "spins = 500\r\npull_size = 64",
		  "line 4: pull_size = 64 is not from 4K to 16M" },
		{ HEAD "stage_piece_size = off", "is not from" },
		{ HEAD "streaming_size = 0", "is not from" },
		{ HEAD "spins = 1K", "not a whole number" },
		{ HEAD "pull_size = 1,5M", "not a size" },
		{ HEAD "pull_size =", "not a size" },
		{ HEAD "pull_size = 8K spins = 500", "not a size" },
		{ HEAD "pull_size 8K", "line 3 is not like" },
		{ HEAD "pull size = 8K", "line 3 is not like" },
		{ HEAD "spins = 500\nspins = 600", "lines 3 and 4" },
	};

	(void)unused;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		bool taken = parse(cases[i][0]);

		puts(file.complaint);
		CHECK(!taken && strstr(file.complaint, cases[i][1]));
		CHECK(!memcmp(file.tuning.values, default_tuning.values, sizeof(file.tuning)));
	}
}

static void round_trip(const char *unused)
{
	const char *notes[TUNABLE_COUNT] = { "a note\nspins = 1", "\r=" };
	struct tuning tuning;
	char text[8 * KIB];

	(void)unused;
	for (int round = 0; round < 500; round++) {
		for (int i = 0; i < TUNABLE_COUNT; i++) {
			do
				tuning.values[i] = test_random(&dice) % 5000
						   << test_random(&dice) % 21;
			while (!tunable_admits(i, tuning.values[i]));
			if (tunable_admits(i, SIZE_MAX) && test_random(&dice) % 8 == 0)
				tuning.values[i] = SIZE_MAX;
		}
		tuning_format(text, sizeof(text), &tuning, MACHINE, "one\ntwo", notes);
		CHECK(parse(text) && !*file.unknown);
		for (int i = 0; i < TUNABLE_COUNT; i++)
			CHECK(tunable_resolve(i, file.tuning.values[i]) == tuning.values[i]);
	}
}

/* As docs/tuning.md has it */
static void table(const char *unused)
{
	(void)unused;
	for (int i = 0; i < TUNABLE_COUNT; i++)
		printf(" %s | %s | %s to %s%s\n", tunables[i].name,
		       tunables[i].fallback ? tunable_words(i, tunables[i].fallback).text :
					      "by the cache",
		       tunable_words(i, tunables[i].least).text,
		       tunable_words(i, tunables[i].most).text,
		       tunables[i].unit == UNIT_THRESHOLD ? ", or off" : "");
}

/* Two methods, of which the second is better from @crossing on, by the factor @stake */
static struct {
	uint64_t crossing, size;
	double stake, each, clock, pace;
	double regret; /* on unchanged data, the first is slower by this factor */
} model;

static double chance(void)
{
	return (double)(test_random(&dice) % 10000) / 10000;
}

static const char *model_prepare(uint64_t low, uint64_t high)
{
	model.size = (low + high) / 2;
	return NULL;
}

/* The machine's pace jumps by up to 3 times, samples jitter by 20%, and one in ten is preempted. */
static double model_run(uint64_t threshold, long repeats, enum data data)
{
	bool is_wrong = (model.size >= threshold) != (model.size >= model.crossing);
	double seconds = model.each * (double)repeats * (is_wrong ? model.stake : 1);

	if (data == UNCHANGED && model.size < threshold)
		seconds *= model.regret;
	model.pace = chance() < 0.03 ? 1 + 2 * chance() : model.pace;
	seconds *= model.pace * (1 + 0.2 * chance()) * (chance() < 0.1 ? 5 : 1);
	model.clock += seconds;
	return seconds;
}

static double model_clock(void)
{
	return model.clock;
}

static struct search search_model(uint64_t crossing, double stake, double each, double seconds)
{
	static const struct trial trial = { model_prepare, model_run, model_clock };
	struct search search = { &trial, 4 * KIB, 16 * MIB, .best = 64 * KIB };

	model = (__typeof__(model)){ crossing, 0, stake, each, 0, 1, model.regret };
	search_for(&search, seconds);
	return search;
}

static void searches(const char *unused)
{
	int missed = 0, moved = 0;

	(void)unused;
	model.regret = 1;
	for (int round = 0; round < 200; round++) {
		uint64_t crossing = 4 * KIB << test_random(&dice) % 13;

		missed += search_model(crossing, 1.4, 1e-5, 6).best != crossing;
		CHECK(model.clock < 9);
		/* Too small a gain, and with the fewest samples none at all */
		moved += search_model(crossing, 1.02, 1e-5, 6).best != 64 * KIB;
		moved += search_model(crossing, 1, 1e-5, 0.2).best != 64 * KIB;
	}
	printf("missed %d, moved %d\n", missed, moved);
	CHECK(missed <= 4 && moved <= 9);
	/* Work that is too slow for its time is given up. */
	CHECK(!search_model(MIB, 2, 0.1, 1).lowest && model.clock < 7);
	for (uint64_t crossing = KIB; crossing <= GIB; crossing *= KIB) {
		struct search search = search_model(crossing, 3, 1e-5, 6);

		CHECK(lost_to_the_end(&search, 64 * KIB) == (crossing == GIB));
	}
	model.regret = 3;
	CHECK(search_model(MIB, 1.4, 1e-5, 6).best == 64 * KIB);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "edited", edited }, { "damaged", damaged },	{ "round-trip", round_trip },
		{ "table", table },   { "searches", searches }, { 0 }
	};

	dice = test_seed();
	return run_case(cases, argc, argv);
}
