// SPDX-License-Identifier: MIT
/* When a waiter yields, on a simulated clock. */
#include "cases.h"
#include "progress/yield.h"

#define SLICE (3 * MSEC)
#define QUICK (2 * USEC)
#define WAKING (20 * USEC)

static struct yield_history history;
static uint64_t now = SEC;

/* One wait, whose yield would last @span. Returns whether it yielded. */
static bool wait_once(uint64_t span)
{
	bool yields = yield_pays(&history, now);

	if (yields)
		yield_note(&history, now, now + span);
	now += yields ? span : WAKING;
	return yields;
}

static void computing_peer(const char *unused)
{
	uint64_t dice = test_seed();

	(void)unused;
	for (int phase = 0; phase < 1000; phase++) {
		CHECK(wait_once(YIELD_SLOW + test_random(&dice) % SEC));
		for (uint64_t left = YIELD_STREAK + 1 + test_random(&dice) % 50; left; left--)
			CHECK(wait_once(QUICK));
	}
}

static void busy_neighbour(const char *unused)
{
	uint64_t dice = test_seed(), began = now, lost = 0;

	(void)unused;
	while (now < began + 10 * SEC) {
		bool slow = test_random(&dice) % 2;

		if (wait_once(slow ? SLICE : QUICK) && slow)
			lost += SLICE;
	}
	CHECK(lost < (now - began) / 20);

	now += YIELD_LONGEST_PAUSE;
	for (int i = 0; i <= YIELD_STREAK; i++)
		CHECK(wait_once(QUICK));
	computing_peer(unused);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "computing-peer", computing_peer },
						  { "busy-neighbour", busy_neighbour },
						  { 0 } };

	return run_case(cases, argc, argv);
}
