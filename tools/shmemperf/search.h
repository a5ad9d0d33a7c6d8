/* SPDX-License-Identifier: MIT */
/*
 * How --tune finds one setting. From the default it doubles the value, and if that gains nothing it
 * halves it. Each candidate meets the best value so far in a duel, on work whose size lies between
 * the candidate and the one before it: there the two pick different algorithms. The walk passes over
 * ties, and ends at a loss. Wins count on fresh data, but a loss also on data that never changes:
 * programs have both, and a method that is a little faster on one can be far slower on the other.
 *
 * A duel is made of pairs of samples, in alternating order, so that a drifting clock rate or a noisy
 * neighbour hits both sides alike. A candidate must win two duels clearly.
 */
#ifndef SHMEMPERF_SEARCH_H
#define SHMEMPERF_SEARCH_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define SAMPLE 3e-4 /* seconds, at least */
#define FEWEST_PAIRS 9
#define MOST_PAIRS 1024
/* A clear win: the median pair gains this much, and three quarters of the pairs the second. */
#define CLEAR 1.05
#define STEADY 1.02

enum data {
	FRESH,
	UNCHANGED
};

/* Each must give all PEs the same answer, as all make the same decisions from it. */
struct trial {
	/* Makes work of a size above @low and up to @high. Returns NULL, or why it cannot. */
	const char *(*prepare)(uint64_t low, uint64_t high);
	/* The seconds that @repeats of it take under @value */
	double (*run)(uint64_t value, long repeats, enum data data);
	double (*clock)(void);
};

struct search {
	const struct trial *trial;
	uint64_t least, most;
	uint64_t best; /* the default, at first */
	double gain; /* the greatest of the wins, as a ratio of times; 0 if there was none */
	uint64_t lowest, highest; /* of the values compared; 0 if none was */
	const char *cut_short; /* NULL, or why a walk could not go on */
};

struct duel {
	double median, quartile; /* of the holder's time over the challenger's */
};

static int by_ratio(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static struct duel duel(const struct search *search, uint64_t challenger, long repeats,
			enum data data, double seconds)
{
	const struct trial *trial = search->trial;
	double ratios[MOST_PAIRS], end = trial->clock() + seconds;
	uint64_t values[2] = { search->best, challenger };
	int count = 0;

	for (; count < FEWEST_PAIRS || (count < MOST_PAIRS && trial->clock() < end); count++) {
		double times[2];

		times[count % 2] = trial->run(values[count % 2], repeats, data);
		times[1 - count % 2] = trial->run(values[1 - count % 2], repeats, data);
		ratios[count] = times[0] / times[1];
	}
	qsort(ratios, (size_t)count, sizeof(*ratios), by_ratio);
	return (struct duel){ ratios[count / 2], ratios[(count - 1) / 4] };
}

static bool is_won(struct duel result)
{
	return result.median >= CLEAR && result.quartile >= STEADY;
}

static bool is_lost(struct duel result)
{
	return result.median * CLEAR <= 1;
}

/* How many repeats make a sample; 0 if the shortest duels would not be over by @end. */
static long calibrate(const struct search *search, double end)
{
	const struct trial *trial = search->trial;

	for (long repeats = 1;; repeats *= 2) {
		double first = trial->run(search->best, repeats, FRESH);
		double second = trial->run(search->best, repeats, FRESH);
		double least = first < second ? first : second;

		if (trial->clock() + 8 * FEWEST_PAIRS * least > end)
			return 0;
		if (least >= SAMPLE)
			return repeats;
	}
}

static void note_compared(struct search *search, uint64_t value)
{
	search->lowest = search->lowest && search->lowest < value ? search->lowest : value;
	search->highest = search->highest > value ? search->highest : value;
}

static void walk(struct search *search, bool up, double seconds, double end)
{
	for (uint64_t from = search->best, to;; from = to) {
		const char *obstacle;
		struct duel result;
		long repeats;

		to = up ? from * 2 : from / 2;
		if (to < search->least || to > search->most)
			return;
		obstacle = search->trial->prepare(up ? from : to, up ? to : from);
		repeats = obstacle ? 0 : calibrate(search, end);
		if (!repeats) {
			search->cut_short = obstacle ? obstacle : "too little time";
			return;
		}
		note_compared(search, from);
		note_compared(search, to);
		result = duel(search, to, repeats, FRESH, seconds * 0.6);
		if (is_lost(result))
			return;
		if (is_lost(duel(search, to, 2 * repeats, UNCHANGED, seconds * 0.3))) {
			if (is_won(result))
				search->cut_short =
					"the last gains on fresh data, but loses on unchanged";
			return;
		}
		if (is_won(result))
			result = duel(search, to, repeats, FRESH, seconds * 0.3);
		if (is_won(result)) {
			search->best = to;
			search->gain = result.median > search->gain ? result.median : search->gain;
		}
	}
}

/* Whether the method above a threshold has lost at the largest size that was tried */
static bool lost_to_the_end(const struct search *search, uint64_t usual)
{
	return search->best > usual && search->best == search->highest;
}

static void search_for(struct search *search, double seconds)
{
	double start = search->trial->clock();
	int duels = 2;

	for (uint64_t value = search->least; value < search->most; value *= 2)
		duels++;
	/* Large sizes are slow, and must leave some time for the small. */
	walk(search, true, seconds / duels, start + 0.8 * seconds);
	if (!search->gain)
		walk(search, false, seconds / duels, start + seconds);
}

#endif
