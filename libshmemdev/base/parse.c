// SPDX-License-Identifier: MIT
#include "base/parse.h"

#include <string.h>

#define BLANKS " \t\r\n"
#define DIGITS "0123456789"
#define TOO_LARGE "is too large"

static char lower(char c)
{
	return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, BLANKS);
}

static size_t trimmed_length(const char *text)
{
	size_t length = strlen(text);

	while (length && strchr(BLANKS, text[length - 1]))
		length--;
	return length;
}

bool parse_trim(const char *text, char *to, size_t size)
{
	size_t length;

	text = skip_blanks(text);
	length = trimmed_length(text);
	if (length >= size)
		return false;
	memcpy(to, text, length);
	to[length] = '\0';
	return true;
}

int parse_choice(const char *text, const char *choices)
{
	size_t length;

	text = skip_blanks(text);
	length = trimmed_length(text);
	for (int place = 0;; place++) {
		size_t span = strcspn(choices, "|"), same = 0;

		while (same < span && lower(text[same]) == lower(choices[same]))
			same++;
		if (same == span && span == length)
			return place;
		if (!choices[span])
			return -1;
		choices += span + 1;
	}
}

bool parse_is_near(const char *a, size_t a_length, const char *b)
{
	size_t b_length = strlen(b);

	for (; a_length && b_length && *a == *b; a++, b++) {
		a_length--;
		b_length--;
	}
	for (; a_length && b_length && a[a_length - 1] == b[b_length - 1]; a_length--)
		b_length--;
	return a_length <= 2 && b_length <= 2;
}

bool parse_is_off(const char *text)
{
	return parse_choice(text, "0|no|off|false") >= 0;
}

const char *parse_switch(const char *text, uint64_t *on)
{
	*on = parse_choice(text, "1|yes|on|true") >= 0;
	return *on || parse_is_off(text) ? NULL : "is neither on nor off; write 1 or 0";
}

static const char *scan_digits(const char *text, long double *value)
{
	for (; *text >= '0' && *text <= '9'; text++)
		*value = *value * 10 + (*text - '0');
	return text;
}

/* A fraction, divided only once the unit is applied: 0.07 has no exact binary form. */
struct number {
	long double top, bottom;
};

/* Returns what follows the number, or NULL if there is none. strtod() would obey the locale. */
static const char *scan_number(const char *text, struct number *number)
{
	long double power = 0;
	const char *end;
	long scale = 0;

	text = skip_blanks(text);
	text += *text == '+';
	if (!strspn(text + (*text == '.'), DIGITS))
		return NULL;
	*number = (struct number){ 0, 1 };
	end = scan_digits(text, &number->top);
	if (*end == '.') {
		text = end + 1;
		end = scan_digits(text, &number->top);
		scale = text - end;
	}
	if (lower(*end) == 'e') {
		text = end + 1 + (end[1] == '+' || end[1] == '-');
		if (strspn(text, DIGITS)) {
			long sign = end[1] == '-' ? -1 : 1;

			end = scan_digits(text, &power);
			scale += sign * (power < 99 ? (long)power : 99);
		}
	}
	for (; scale < 0; scale++)
		number->bottom *= 10;
	for (; scale > 0; scale--)
		number->top *= 10;
	return skip_blanks(end);
}

static const char *round_up_to_integer(struct number number, long double unit, uint64_t *result)
{
	long double value = number.top * unit / number.bottom;

	if (!(value < 0x1p63L))
		return TOO_LARGE;
	*result = (uint64_t)value;
	*result += (long double)*result < value;
	return NULL;
}

const char *parse_size(const char *text, uint64_t *bytes)
{
	static const char units[] = "kmgt";
	const char *unit = NULL;
	struct number value;

	text = scan_number(text, &value);
	if (text && *text)
		unit = strchr(units, lower(*text));
	if (!unit && (!text || parse_choice(text, "|b|byte|bytes") < 0))
		return "is not a size; write it like 512M or 1.5G";
	return round_up_to_integer(value, unit ? 1ULL << (10 * (unit - units + 1)) : 1, bytes);
}

const char *parse_threshold(const char *text, uint64_t *bytes)
{
	*bytes = SIZE_MAX;
	return parse_choice(text, "off|no|never|false") < 0 ? parse_size(text, bytes) : NULL;
}

const char *parse_duration(const char *text, uint64_t *ns)
{
	static const struct {
		const char *names;
		long double ns;
	} units[] = {
		{ "us|usec", 1e3L },
		{ "ms|msec", 1e6L },
		{ "|s|sec|secs|second|seconds", 1e9L },
		{ "m|min|mins|minute|minutes", 60e9L },
		{ "h|hr|hour|hours", 3600e9L },
	};
	struct number value;

	*ns = 0;
	if (parse_choice(text, "off|no|never|none") >= 0)
		return NULL;
	text = scan_number(text, &value);
	for (size_t i = 0; text && i < sizeof(units) / sizeof(units[0]); i++)
		if (parse_choice(text, units[i].names) >= 0)
			return round_up_to_integer(value, units[i].ns, ns);
	return "is not a time; write it like 500ms, 2s or 10min";
}

const char *parse_count(const char *text, uint64_t *count)
{
	static const char wrong[] = "is not a whole number from 0 up";
	struct number value;

	text = scan_number(text, &value);
	if (!text || *text)
		return wrong;
	if (round_up_to_integer(value, 1, count))
		return TOO_LARGE;
	return (long double)*count > value.top / value.bottom ? wrong : NULL;
}
