// SPDX-License-Identifier: MIT
/* In libFuzzer's place: runs a target once, on the standard input. */
#include "fuzz.h"

int main(void)
{
	static uint8_t data[4096];
	size_t size = fread(data, 1, sizeof(data), stdin);

	REQUIRE(size);
	fuzz(&(struct input){ data, size });
	return 0;
}
