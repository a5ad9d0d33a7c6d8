// SPDX-License-Identifier: MIT
/* Picks the command, and prints its result or its error. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "shmemtool.h"

#define FILTER "[job NAME] [pid N]"

static const struct option {
	const char *letter, *name;
	const struct command *command;
	const char *parameters, *help;
} options[] = {
	{ "-i", "--driver", &driver_command, "", "the module's version and limits" },
	{ "-S", "--statistics", &statistics_command, "", "counters" },
	{ "-g", "--show-ring", &show_ring_command, "", "the length of new rings" },
	{ "-G", "--set-ring", &set_ring_command, "entries N", "change it" },
	{ "-l", "--show-channels", &show_channels_command, "", "DMA channels" },
	{ "-L", "--set-channels", &set_channels_command, "dma N",
	  "use N, taking free ones if need be" },
	{ "-k", "--show-features", &show_features_command, "", "features" },
	{ "-K", "--features", &set_features_command, "dma|huge-pages|pinning on|off ...",
	  "change them" },
	{ "-w", "--show-watchdog", &show_watchdog_command, "", "the watchdog's time limits" },
	{ "-W", "--set-watchdog", &set_watchdog_command,
	  "dma-timeout|join-timeout|wait-timeout TIME|off ...", "change them" },
	{ "-t", "--test", &test_command, "", "move data through the device, and check it" },
	{ "-d", "--dump", &dump_command, FILTER, "rings, and who waits for whom" },
	{ "", "--jobs", &jobs_command, FILTER, "each PE's heap and wait" },
	{ "", "--topo", &topo_command, FILTER, "distance and route for each pair of PEs" },
	{ "", "--regions", &regions_command, FILTER, "private memory that PEs have exposed" },
	{ "", "--monitor", &monitor_command, "[count N]", "events, as they happen" },
	{ "", "--top", &top_command, FILTER " [interval TIME] [count N]", "a live view" },
	{ "", "--doctor", &doctor_command, "", "check this machine's set-up" },
};

void die(int status, const char *format, ...)
{
	char text[512] = "", line[4 * sizeof(text)];
	va_list args;

	va_start(args, format);
	vappend(text, sizeof(text), format, args);
	va_end(args);
	make_safe(line, sizeof(line), text);
	fprintf(stderr, "shmemtool: %s\n", line);
	exit(status);
}

static int flush_output(void)
{
	if (fflush(stdout) || ferror(stdout))
		die(EXIT_FAILURE, "cannot write the output: %s", strerror(errno));
	return 0;
}

static int emit_as(const struct request *request, json_object *result, int style)
{
	const int flags = style | JSON_C_TO_STRING_NOSLASHESCAPE;

	if (request->json)
		puts(checked((char *)json_object_to_json_string_ext(result, flags)));
	else
		request->command->print(result);
	json_object_put(result);
	return flush_output();
}

int emit(const struct request *request, json_object *result)
{
	return emit_as(request, result, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED);
}

void emit_line(const struct request *request, json_object *result)
{
	emit_as(request, result, JSON_C_TO_STRING_PLAIN);
}

static int print_help(void)
{
	puts("Usage: shmemtool [--json] [OPTION] [DEVICE] [NAME VALUE]...\n\n"
	     "Shows and changes shmemdev devices, and looks into OpenSHMEM jobs.\n"
	     "With no option, it sums up the device. DEVICE is shmem0 unless named; the\n"
	     "views of jobs then show all, also those that run without the module.\n");
	for (const struct option *option = options; option < options + ARRAY_SIZE(options);
	     option++) {
		printf("  %2s%c %-16s %s\n", option->letter, *option->letter ? ',' : ' ',
		       option->name, option->help);
		if (*option->parameters)
			printf("%25s%s\n", "", option->parameters);
	}
	puts("  -j, --json           print JSON\n"
	     "  -h, --help           this text\n"
	     "  -V, --version        the version\n\n"
	     "Changes need root. See shmemtool(8).");
	return flush_output();
}

static bool is_option(const char *word, const char *letter, const char *name)
{
	return !strcmp(word, letter) || !strcmp(word, name);
}

static const struct option *find_option(const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (is_option(word, options[i].letter, options[i].name))
			return &options[i];
	die(EXIT_USAGE, "unknown option '%s'; see shmemtool --help", word);
}

static void take_option(struct request *request, const char *word)
{
	static const char *earlier;

	if (is_option(word, "-h", "--help"))
		exit(print_help());
	if (is_option(word, "-V", "--version")) {
		puts("shmemtool " SHMEMDEV_VERSION);
		exit(flush_output());
	}
	if (is_option(word, "-j", "--json")) {
		request->json = true;
		return;
	}
	request->command = find_option(word)->command;
	if (earlier)
		die(EXIT_USAGE, "%s cannot be combined with %s; give one at a time", word, earlier);
	earlier = word;
}

int main(int argc, char **argv)
{
	struct request request = { .command = &summary_command, .device = ANY_DEVICE };
	char **words = argv + 1;
	int count = 0;

	choose_characters();
	for (int i = 1; i < argc; i++) {
		/* A negative number is a bad value, and no option. */
		if (argv[i][0] == '-' && !strspn(argv[i] + 1, "0123456789"))
			take_option(&request, argv[i]);
		else
			words[count++] = argv[i];
	}
	parse_arguments(&request, words, count);
	return request.command->run(&request);
}
