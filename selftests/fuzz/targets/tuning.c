// SPDX-License-Identifier: MIT
/* The input is a tuning file. */
#include "base/tuning.h"

#include "../fuzz.h"

#define MACHINE "a CPU, 2 CPUs"

void fuzz(struct input *input)
{
	static const char *const notes[TUNABLE_COUNT];
	char *text = malloc(input->size + 1), again[8 * KIB];
	size_t length = input->size;
	struct tuning_file file, reread;
	bool taken;

	take_bytes(input, text, length);
	taken = tuning_parse(&file, text, length, MACHINE);
	free(text);
	if (!taken) {
		REQUIRE(*file.complaint);
		REQUIRE(!memcmp(file.tuning.values, default_tuning.values, sizeof(file.tuning)));
		return;
	}
	REQUIRE(file.marked);
	tuning_format(again, sizeof(again), &file.tuning, MACHINE, NULL, notes);
	REQUIRE(tuning_parse(&reread, again, strlen(again), MACHINE) && !*reread.complaint);
	for (int i = 0; i < TUNABLE_COUNT; i++) {
		uint64_t value = tunable_resolve(i, file.tuning.values[i]);

		REQUIRE(tunable_admits(i, value));
		REQUIRE(tunable_resolve(i, reread.tuning.values[i]) == value);
	}
}
