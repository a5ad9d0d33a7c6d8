// SPDX-License-Identifier: MIT
/* oshrun's command line, with this process's environment and folder out of its reach. */
#include <errno.h>
#include <sanitizer/lsan_interface.h>

#include "../../../tools/oshrun/handover.h"
#include "../../../tools/oshrun/hostfile.h"
#include "../fuzz.h"
/* For its parser of CPU lists, which binding_plan() would reach only through all of hwloc. */
#include "../../../tools/oshrun/binding.c" /* NOLINT(bugprone-suspicious-include) */

#define CPUS 64

static struct options options;
static char **words;
static int count;

int __wrap_setenv(const char *name, const char *value, int overwrite)
{
	REQUIRE(value && overwrite);
	return *name && !strchr(name, '=') ? 0 : -1;
}

int __wrap_putenv(char *assignment)
{
	REQUIRE(*assignment != '=' && strchr(assignment, '='));
	return 0;
}

void program_check_folder(struct program *program)
{
	REQUIRE(*program->argv);
}

int program_enter(const struct program *program)
{
	return 0;
}

int program_find(const struct program *program, const char *name, char path[PATH_MAX])
{
	return strchr(name, '/') ? 0 : ENOENT;
}

void handover_add(const char *word)
{
	REQUIRE(word);
}

void handover_export(const char *name)
{
	REQUIRE(name);
}

/* It has a target of its own, and would open any file. */
const char *hostfile_translate(const char *option, const char *path)
{
	return path;
}

static void parse(void *unused)
{
	options_parse(&options, count, words);
}

static void check_cpu_list(const char *text)
{
	hwloc_cpuset_t set = new_cpuset(), again = new_cpuset();
	char plain[4 * CPUS];

	allowed = allowed ?: new_cpuset();
	hwloc_bitmap_set_range(allowed, 0, CPUS - 1);
	if (parse_cpu_list(text, set)) {
		REQUIRE(!hwloc_bitmap_iszero(set) && hwloc_bitmap_isincluded(set, allowed));
		hwloc_bitmap_list_snprintf(plain, sizeof(plain), set);
		REQUIRE(parse_cpu_list(plain, again) && hwloc_bitmap_isequal(set, again));
	}
	hwloc_bitmap_free(set);
	hwloc_bitmap_free(again);
}

/* Each program has a stretch of the words, in order, and the last has all up to the end. */
static void check_programs(void)
{
	int at = 1, npes = 0;

	for (int i = 0; i < options.nprograms; i++) {
		char **argv = options.programs[i].argv;

		REQUIRE(*argv);
		while (at < count && words[at] != *argv)
			at++;
		for (; *argv; argv++, at++)
			REQUIRE(at < count && words[at] == *argv);
		npes += options.programs[i].npes;
	}
	REQUIRE(at == count && npes == options.npes &&
		npes <= (options.has_hosts ? JOB_MAX_PES : JOBFILE_MAX_PES));
}

static void check_options(void)
{
	check_programs();
	REQUIRE(options.grace_ms >= 0 && options.timeout_ms >= 0);
	REQUIRE(options.debug_pe >= -1 && options.debug_pe < JOBFILE_MAX_PES);
	REQUIRE(options.binding.bind_to && options.binding.width >= 1);
	if (options.binding.cpu_list)
		check_cpu_list(options.binding.cpu_list);
}

void fuzz(struct input *input)
{
	struct outcome outcome;

	words = take_words(input, &count);
	/* The options last as long as oshrun, and a mistake ends it. */
	__lsan_disable();
	outcome = contain(parse, NULL);
	__lsan_enable();
	if (outcome.status < 0)
		check_options();
	else if (outcome.status)
		REQUIRE(outcome.status == STATUS_USAGE && is_one_line(outcome.err) &&
			is_safe_text(outcome.err));
	else
		REQUIRE(*outcome.out && !*outcome.err);
	free(options.arguments);
	free(options.programs);
	free_words(words, count);
}
