// SPDX-License-Identifier: MIT
#include "base/vars.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/parse.h"
#include "base/text.h"

#define PREFIX "SHMEMDEV_"

enum var_kind {
	VAR_ANY, /* the specification's switches, which any value turns on, bar a plain "no" */
	VAR_CHOICE,
	VAR_COUNT,
	VAR_DISTANCE,
	VAR_DURATION,
	VAR_SIZE,
	VAR_SWITCH,
	VAR_TEXT,
	VAR_THRESHOLD, /* a size, or "off" for one that nothing reaches */
};

static const struct definition {
	size_t offset; /* in struct vars */
	const char *name, *older_names;
	enum var_kind kind;
	const char *choices, *fallback, *meaning;
} definitions[] = {
#define VAR_ROW(member, ...) { offsetof(struct vars, member), __VA_ARGS__ },
	VARIABLES(VAR_ROW)
#undef VAR_ROW
};

/* A blank value is how scripts leave a variable unset. */
static bool is_set(const struct definition *def, const char *text)
{
	return text && (def->kind == VAR_ANY || parse_choice(text, "") < 0);
}

/* Finds the value under the first of the variable's names that is set. */
static const char *look_up(const struct definition *def, struct var *var)
{
	const char *rest = def->older_names;
	char *name = var->source;

	snprintf(name, sizeof(var->source), "%s", def->name);
	while (*name) {
		const char *text = getenv(name);
		size_t length = strcspn(rest, " ");

		if (is_set(def, text))
			return text;
		snprintf(name, sizeof(var->source), "%.*s", (int)length, rest);
		rest += length + strspn(rest + length, " ");
	}
	return NULL;
}

static int parse_distance(const struct definition *def, const char *text)
{
	/* NCCL's levels by their numbers, and then its unnumbered NVL */
	static const shmemx_level_t nccl[] = { SHMEMX_LEVEL_SELF,  SHMEMX_LEVEL_CACHE,
					       SHMEMX_LEVEL_CACHE, SHMEMX_LEVEL_NUMA,
					       REACH_ALL,	   SHMEMX_LEVEL_CACHE };
	int level = parse_choice(text, "LOC|PIX|PXB|PHB|SYS|NVL");
	uint64_t number;

	if (!parse_count(text, &number))
		level = (int)min_u64(number, 4);
	return level < 0 ? parse_choice(text, def->choices) : (int)nccl[level];
}

static const char *parse(const struct definition *def, struct var *var, const char *text)
{
	int choice;

	if (!parse_trim(text, var->text, sizeof(var->text)) && def->kind != VAR_ANY)
		return "is too long";
	switch (def->kind) {
	case VAR_ANY:
		var->value = !parse_is_off(text);
		break;
	case VAR_CHOICE:
	case VAR_DISTANCE:
		choice = def->kind == VAR_CHOICE ? parse_choice(text, def->choices) :
						   parse_distance(def, text);
		if (choice < 0)
			return "is not one of ";
		var->value = (uint64_t)choice;
		break;
	case VAR_COUNT:
		return parse_count(text, &var->value);
	case VAR_DURATION:
		return parse_duration(text, &var->value);
	case VAR_SIZE:
		return parse_size(text, &var->value);
	case VAR_SWITCH:
		return parse_switch(text, &var->value);
	case VAR_THRESHOLD:
		return parse_threshold(text, &var->value);
	case VAR_TEXT:
		break;
	}
	return NULL;
}

pthread_mutex_t environment_lock = PTHREAD_MUTEX_INITIALIZER;

static bool load(struct vars *vars, char *error, size_t size)
{
	memset(vars, 0, sizeof(*vars));
	for (size_t i = 0; i < ARRAY_SIZE(definitions); i++) {
		const struct definition *def = &definitions[i];
		struct var *var = (struct var *)((char *)vars + def->offset);
		const char *text = look_up(def, var);
		const char *wrong = text ? parse(def, var, text) : NULL;

		var->set = text;
		if (wrong) {
			snprintf(error, size, "%s=\"%.64s\" %s%s", var->source, text, wrong,
				 def->choices);
			return false;
		}
	}
	if (!vars->trace_until.value || vars->trace_until.value > vars->trace_from.value)
		return true;
	snprintf(error, size, "%s=\"%.32s\" is not later than %s=\"%.32s\"",
		 vars->trace_until.source, vars->trace_until.text, vars->trace_from.source,
		 vars->trace_from.text);
	return false;
}

bool vars_load(struct vars *vars, char *error, size_t size)
{
	bool valid;

	pthread_mutex_lock(&environment_lock);
	valid = load(vars, error, size);
	pthread_mutex_unlock(&environment_lock);
	return valid;
}

/* Only near misses: a site's modules set others, such as SHMEMDEV_ROOT and SHMEMDEV_VERSION. */
static const char *meant_by(const char *name, size_t length)
{
	const char *meant = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(definitions); i++) {
		const char *known = definitions[i].name, *topic = strchr(known, '_') + 1;

		if (length == strlen(known) && !strncmp(name, known, length))
			return NULL;
		if (definitions[i].offset != offsetof(struct vars, version) &&
		    parse_is_near(name + strlen(PREFIX), length - strlen(PREFIX), topic))
			meant = known;
	}
	return meant;
}

void vars_warn_of_slips(void)
{
	pthread_mutex_lock(&environment_lock);
	for (char **entry = environ; entry && *entry; entry++) {
		size_t length = strcspn(*entry, "=");
		const char *meant =
			strncmp(*entry, PREFIX, strlen(PREFIX)) ? NULL : meant_by(*entry, length);

		if (meant)
			say("%.*s is ignored; did you mean %s?", (int)length, *entry, meant);
	}
	pthread_mutex_unlock(&environment_lock);
}

void vars_device_path(const struct vars *vars, char path[VARS_DEVICE_PATH_BYTES])
{
	const char *name = vars->device.set ? vars->device.text : "0";
	const char *prefix = name[strspn(name, "0123456789")] ? "/dev/" : "/dev/shmem";

	snprintf(path, VARS_DEVICE_PATH_BYTES, "%s%s", strchr(name, '/') ? "" : prefix, name);
}

void vars_print(const struct vars *vars)
{
	for (size_t i = 0; i < ARRAY_SIZE(definitions); i++) {
		const struct definition *def = &definitions[i];
		const struct var *var = (const struct var *)((const char *)vars + def->offset);

		if (var->set)
			say("  %s=%s", var->source, var->text);
		else
			say("  %s is not set: %s", def->name, def->fallback);
		say("      %s%s%s%s%s", def->choices, *def->choices ? ": " : "", def->meaning,
		    *def->older_names ? "; also " : "", def->older_names);
	}
}
