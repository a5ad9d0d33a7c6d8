// SPDX-License-Identifier: MIT
/* Sizes, times and counts against exact arithmetic, and any text through printable(). */
#include <inttypes.h>

#include "../fuzz.h"
#include "base/clock.h"
#include "base/parse.h"
#include "base/text.h"

typedef const char *parser(const char *text, uint64_t *value);

/* Neither blanks around a value nor its letter case matter, and its plain form means the same. */
static void check_spellings(parser *parse, const char *text, const char *plain_unit)
{
	uint64_t value, again;
	bool refused = parse(text, &value);
	char *other;

	REQUIRE(asprintf(&other, " \t%s\r\n", text) > 0);
	for (char *at = other; *at; at++)
		if ((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z')
			*at ^= 0x20;
	REQUIRE(!!parse(other, &again) == refused);
	free(other);
	if (refused)
		return;
	REQUIRE(again == value && value <= 1ULL << 63);
	REQUIRE(asprintf(&other, "%" PRIu64 "%s", value, plain_unit) > 0);
	/* A unit can take the digits past the 64 bits of a long double. */
	REQUIRE(value >> (*plain_unit ? 53 : 63) || (!parse(other, &again) && again == value));
	free(other);
}

/* A decimal of up to ten digits gives the ceiling of its exact value. */
static void check_exact(struct input input)
{
	static const struct {
		parser *parse;
		const char *name;
		uint64_t factor;
	} units[] = {
		{ parse_size, "", 1 },
		{ parse_size, "K", KIB },
		{ parse_size, " MiB", MIB },
		{ parse_size, "t", KIB * GIB },
		{ parse_duration, "us", USEC },
		{ parse_duration, "ms", MSEC },
		{ parse_duration, "", SEC },
		{ parse_duration, "min", 60 * SEC },
		{ parse_duration, "h", 3600 * SEC },
	};
	size_t unit = take_byte(&input) % ARRAY_SIZE(units);
	int places = 1 + take_byte(&input) % 9;
	uint64_t power = 1, value;
	unsigned __int128 exact;
	uint32_t digits;
	char text[64];

	take_bytes(&input, &digits, sizeof(digits));
	for (int i = 0; i < places; i++)
		power *= 10;
	snprintf(text, sizeof(text), "%" PRIu64 ".%0*" PRIu64 "%s", digits / power, places,
		 digits % power, units[unit].name);
	exact = ((unsigned __int128)digits * units[unit].factor + power - 1) / power;
	if (units[unit].parse(text, &value))
		REQUIRE(exact >> 63);
	else if (!(((unsigned __int128)digits * units[unit].factor) >> 64))
		REQUIRE(value == exact);
	else /* past the 64 bits of a long double */
		REQUIRE(value + 1 >= exact && value <= exact + 1);
}

static void check_printable(const struct input *input)
{
	size_t size = 1 + (input->size ? input->data[0] : 0);
	char *once = malloc(size), *twice = malloc(size);

	printable(once, size, (const char *)input->data, input->size);
	REQUIRE(is_safe_text(once) && !strchr(once, '\n'));
	printable(twice, size, once, size);
	REQUIRE(!strcmp(once, twice));
	free(once);
	free(twice);
}

void fuzz(struct input *input)
{
	char *text, trimmed[16];

	check_exact(*input);
	check_printable(input);
	text = take_text(input, '\0');
	check_spellings(parse_size, text, "");
	check_spellings(parse_count, text, "");
	check_spellings(parse_duration, text, "e-3us");
	if (parse_trim(text, trimmed, sizeof(trimmed)))
		REQUIRE((parse_choice(text, "auto|flat|tree") == 1) ==
			!strcasecmp(trimmed, "flat"));
	free(text);
}
