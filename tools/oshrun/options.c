// SPDX-License-Identifier: MIT
/*
 * The command line. It takes the spellings of Open MPI's and MPICH's launchers, which mix one and
 * two dashes and have options with two values, so getopt cannot parse it.
 */
#include "options.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/parse.h"
#include "handover.h"
#include "hostfile.h"
#include "status/jobfile.h"
#include "util.h"

#define DEFAULT_GRACE_MS 1000

struct parser {
	struct options *options;
	char **next; /* the first argument not yet used */
	const char *option; /* as the user spelt it */
	char *attached; /* the value in --option=value */
	const char *folder; /* of the programs that name none, or NULL */
	const char *for_own_job; /* an option that cannot go with --wrap, or NULL */
	bool literal; /* the program came after "--" */
};

struct option_spec {
	const char *names; /* separated by blanks, without dashes */
	void (*apply)(struct parser *parser);
	const char *synopsis;
	const char *help;
	/* Its name for mpirun, ONE_HOST, or NULL if we see to it */
	const char *passed_as;
	bool per_program; /* it holds only for the program that it precedes */
	bool wraps; /* it can go with --wrap */
};

#define ONE_HOST ""
#define COLON_HINT "if ':' is an argument, put -- before the first program"

static char *value(struct parser *parser)
{
	char *text = parser->attached;

	parser->attached = NULL;
	if (text)
		return text;
	if (!*parser->next)
		die(STATUS_USAGE, "%s needs a value", parser->option);
	return *parser->next++;
}

static int to_count(const struct parser *parser, const char *text)
{
	uint64_t count;

	if (parse_count(text, &count) || count < 1 || count > JOB_MAX_PES)
		die(STATUS_USAGE, "%s: '%s' is not a number from 1 to %d", parser->option, text,
		    JOB_MAX_PES);
	return (int)count;
}

static uint64_t to_ns(const struct parser *parser, const char *text)
{
	uint64_t ns;
	const char *wrong = parse_duration(text, &ns);

	if (wrong)
		die(STATUS_USAGE, "%s: '%s' %s", parser->option, text, wrong);
	return ns;
}

/* Rounds up, since 0 would mean no limit. */
static int64_t time_as_ms(struct parser *parser)
{
	return (int64_t)((to_ns(parser, value(parser)) + MSEC - 1) / MSEC);
}

static struct program *current(const struct parser *parser)
{
	return &parser->options->programs[parser->options->nprograms];
}

/* For all programs, and over any value that -x has given this one so far */
static void set_variable(const struct parser *parser, const char *name, const char *text)
{
	if (setenv(name, text, 1))
		die(STATUS_FAILED, "%s: %s", parser->option, strerror(errno));
	if (current(parser)->variables.size)
		buffer_add_pointer(&current(parser)->variables, formatted("%s=%s", name, text));
}

/* NAME or NAME=VALUE */
static char *variable(struct parser *parser)
{
	char *text = value(parser);

	if (!strcspn(text, "="))
		die(STATUS_USAGE, "%s: '' is not a variable's name", parser->option);
	return text;
}

/* MPICH's NAME VALUE, or NAME=VALUE, as the latter */
static char *assignment(struct parser *parser)
{
	char *text = variable(parser);

	return strchr(text, '=') ? text : formatted("%s=%s", text, value(parser));
}

static void opt_npes(struct parser *parser)
{
	current(parser)->npes = to_count(parser, value(parser));
}

static void opt_per_host(struct parser *parser)
{
	parser->options->per_host = to_count(parser, value(parser));
}

static void opt_hosts(struct parser *parser)
{
	hostlist_add(&current(parser)->hosts, parser->option, value(parser));
	parser->options->has_hosts = true;
}

static void opt_hostfile(struct parser *parser)
{
	if (current(parser)->hostfile)
		die(STATUS_USAGE, "%s: a program can have one hostfile; join them with cat",
		    parser->option);
	current(parser)->hostfile = hostfile_translate(parser->option, value(parser));
	parser->options->has_hosts = true;
}

/* PEs on this host inherit the whole environment, so a bare name matters only on others. */
static void opt_export(struct parser *parser)
{
	buffer_add_pointer(&current(parser)->variables, variable(parser));
}

static void opt_env(struct parser *parser)
{
	buffer_add_pointer(&current(parser)->variables, assignment(parser));
}

static void opt_genv(struct parser *parser)
{
	char *text = assignment(parser);

	if (putenv(text))
		die(STATUS_FAILED, "out of memory");
	handover_export(text);
}

static void opt_wdir(struct parser *parser)
{
	current(parser)->folder = value(parser);
}

static void opt_gwdir(struct parser *parser)
{
	parser->folder = value(parser);
}

static void opt_backend(struct parser *parser)
{
	const char *name = value(parser);

	if (parse_choice(name, "auto|device|memfd") < 0)
		die(STATUS_USAGE, "%s: '%s' is not one of auto, device, memfd", parser->option,
		    name);
	set_variable(parser, "SHMEMDEV_BACKEND", name);
}

static void opt_device(struct parser *parser)
{
	const char *name = value(parser);

	if (!*name)
		die(STATUS_USAGE, "%s needs a name such as shmem0", parser->option);
	set_variable(parser, "SHMEMDEV_DEVICE", name);
}

static bool is_listed(const char *list, const char *word, size_t length)
{
	while (*list) {
		size_t span = strcspn(list, " ");

		if (span == length && !strncmp(list, word, length))
			return true;
		list += span + (list[span] == ' ');
	}
	return false;
}

/* Open MPI's qualifiers permit what is always permitted here, except for PE=n. */
static void apply_qualifier(struct parser *parser, char *word)
{
	for (char *letter = word; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	if (!strncmp(word, "pe=", 3))
		parser->options->binding.width = to_count(parser, word + 3);
	else if (!is_listed("overload-allowed if-supported oversubscribe span", word, strlen(word)))
		die(STATUS_USAGE, "%s: unknown qualifier '%s'", parser->option, word);
}

/* LEVEL[:QUALIFIER,...], or the qualifiers alone */
static const struct level *to_level(struct parser *parser, const char *given)
{
	char text[128], *rest = text, *name;
	const struct level *level;

	snprintf(text, sizeof(text), "%s", given);
	name = strsep(&rest, ":");
	level = binding_level(*name || !rest ? name : "core");
	if (!level)
		die(STATUS_USAGE, "%s: '%s' is not one of " BINDING_LEVELS, parser->option, name);
	while (rest)
		apply_qualifier(parser, strsep(&rest, ":,"));
	return level;
}

static void opt_bind_to(struct parser *parser)
{
	parser->options->bound_to = value(parser);
	parser->options->binding.bind_to = to_level(parser, parser->options->bound_to);
}

/* LEVEL, or Open MPI's ppr:COUNT:LEVEL, and then any qualifiers */
static void set_mapping(struct parser *parser, const char *text)
{
	struct binding_policy *binding = &parser->options->binding;

	parser->options->mapping = text;
	binding->per_domain = 0;
	if (!strncasecmp(text, "ppr:", strlen("ppr:"))) {
		const char *count = text + strlen("ppr:");
		int length = (int)strcspn(count, ":");
		char *number = formatted("%.*s", length, count);

		if (!count[length] || !isalpha((unsigned char)count[length + 1]))
			die(STATUS_USAGE, "%s: '%s' names no level; write it like ppr:2:socket",
			    parser->option, text);
		binding->per_domain = to_count(parser, number);
		free(number);
		text = count + length + 1;
	}
	binding->map_by = to_level(parser, text);
}

static void opt_map_by(struct parser *parser)
{
	set_mapping(parser, value(parser));
}

static void opt_per_socket(struct parser *parser)
{
	set_mapping(parser, formatted("ppr:%d:socket", to_count(parser, value(parser))));
}

static void opt_one_per_host(struct parser *parser)
{
	set_mapping(parser, "ppr:1:node");
}

static void opt_hwthreads(struct parser *parser)
{
	parser->options->binding.bind_to = binding_level("hwthread");
}

static void opt_width(struct parser *parser)
{
	parser->options->binding.width = to_count(parser, value(parser));
}

static void opt_cpu_list(struct parser *parser)
{
	parser->options->binding.cpu_list = value(parser);
}

static void opt_report_bindings(struct parser *parser)
{
	parser->options->report_bindings = true;
}

static void opt_tag_output(struct parser *parser)
{
	parser->options->tag_output = true;
}

static void opt_timeout(struct parser *parser)
{
	parser->options->timeout_ms = time_as_ms(parser);
}

static void opt_grace(struct parser *parser)
{
	parser->options->grace_ms = time_as_ms(parser);
}

static void opt_check(struct parser *parser)
{
	set_variable(parser, "SHMEMDEV_CHECK", "1");
}

static void opt_batch(struct parser *parser)
{
	set_variable(parser, "SHMEMDEV_BATCH", "1");
}

static void opt_survive(struct parser *parser)
{
	parser->options->survive = true;
}

static void opt_debug(struct parser *parser)
{
	const char *text = value(parser);
	uint64_t pe;

	if (parse_count(text, &pe) || pe >= JOBFILE_MAX_PES)
		die(STATUS_USAGE, "%s: '%s' is not the number of a PE", parser->option, text);
	parser->options->debug_pe = (int)pe;
}

/* Only "=" can give it a value, or it would take the program's name for one. */
static void opt_profile(struct parser *parser)
{
	const char *suffix = *parser->next ? strrchr(*parser->next, '.') : NULL;

	if (!parser->attached && suffix && !strcmp(suffix, ".html"))
		die(STATUS_USAGE, "write --profile=%s to name the report", *parser->next);
	parser->options->profile = parser->attached ? value(parser) : "";
}

static void opt_trace(struct parser *parser)
{
	parser->options->trace = value(parser);
}

static void choose_time(struct parser *parser, const char *variable)
{
	const char *text = value(parser);

	to_ns(parser, text);
	parser->options->trace_choice = parser->option;
	set_variable(parser, variable, text);
}

static void opt_trace_from(struct parser *parser)
{
	choose_time(parser, "SHMEMDEV_TRACE_FROM");
}

static void opt_trace_until(struct parser *parser)
{
	choose_time(parser, "SHMEMDEV_TRACE_UNTIL");
}

static void opt_trace_min(struct parser *parser)
{
	choose_time(parser, "SHMEMDEV_TRACE_MIN");
}

static void opt_trace_region(struct parser *parser)
{
	parser->options->trace_choice = parser->option;
	set_variable(parser, "SHMEMDEV_TRACE_REGION", value(parser));
}

static void opt_wrap(struct parser *parser)
{
	parser->options->wraps = true;
}

static void opt_mpi(struct parser *parser)
{
	parser->options->mpi = MPI_ALWAYS;
}

static void opt_no_mpi(struct parser *parser)
{
	parser->options->mpi = MPI_NEVER;
}

static void opt_mca(struct parser *parser)
{
	value(parser);
	value(parser);
}

static void opt_version(struct parser *parser)
{
	(void)parser;
	puts("oshrun (shmemdev) " SHMEMDEV_VERSION);
	exit(0);
}

static void opt_help(struct parser *parser);

static const struct option_spec specs[] = {
	{ "n np c", opt_npes, "-n, -np N", "start N PEs (default: one for each core)",
	  .per_program = true },
	{ "N ppn npernode", opt_per_host, "-N, -ppn N", "PEs on each host; without -n, the same",
	  "-N" },
	{ "npersocket", opt_per_socket },
	{ "pernode", opt_one_per_host },
	{ "host hosts H", opt_hosts, "--host A:N,B:N", "run on these hosts, through mpirun",
	  .per_program = true },
	{ "hostfile machinefile", opt_hostfile, "--hostfile FILE",
	  "the same, with a host on each line", .per_program = true },
	/* Too many programs have a -f for it to make a colon start another. */
	{ "f", opt_hostfile },
	{ "mpi", opt_mpi, "--mpi", "start through mpirun, for a script that uses MPI too" },
	{ "no-mpi", opt_no_mpi, "--no-mpi", "do not, though the program has calls of MPI" },
	{ "x", opt_export, "-x NAME[=VALUE]", "set a variable (PEs inherit all the others)",
	  .per_program = true },
	{ "env", opt_env, .per_program = true },
	{ "genv", opt_genv, "-genv NAME VALUE", "the same, for all programs of the job" },
	{ "wdir wd", opt_wdir, "--wdir FOLDER", "start in FOLDER", .per_program = true },
	{ "gwdir", opt_gwdir },
	{ "backend", opt_backend, "--backend NAME", "auto, device or memfd (SHMEMDEV_BACKEND)" },
	{ "device", opt_device, "--device NAME", "such as shmem1 (SHMEMDEV_DEVICE)" },
	{ "bind-to", opt_bind_to, "--bind-to LEVEL", "bind each PE to a LEVEL (default: core)" },
	{ "map-by", opt_map_by, "--map-by LEVEL",
	  "deal PEs to each LEVEL in turn; ppr:N:LEVEL puts N on each" },
	{ "cpus-per-pe cpus-per-proc cpus-per-rank", opt_width, "--cpus-per-pe N",
	  "bind each PE to N cores (or LEVELs), for its threads" },
	{ "cpu-list cpu-set", opt_cpu_list, "--cpu-list LIST", "use only these CPUs, as in 0-3,8",
	  "--cpu-set" },
	{ "use-hwthread-cpus", opt_hwthreads, NULL, NULL, "--use-hwthread-cpus" },
	{ "report-bindings", opt_report_bindings, "--report-bindings", "print each PE's CPUs",
	  "--report-bindings" },
	{ "tag-output prepend-rank l", opt_tag_output, "--tag-output",
	  "start each line with [PE n]", "--tag-output" },
	{ "timeout", opt_timeout, "--timeout TIME",
	  "end the job after 30, 90s or 5min (status 124)" },
	{ "grace", opt_grace, "--grace TIME",
	  "time for PEs to handle Ctrl-C or SIGTERM (default: 1s)", ONE_HOST },
	{ "check", opt_check, "--check", "check bounds, freed memory and more (SHMEMDEV_CHECK)" },
	{ "batch", opt_batch, "--batch", "batch small puts, gets and atomics (SHMEMDEV_BATCH)" },
	{ "survive", opt_survive, "--survive", "go on when a PE dies, for shmemx_shrink",
	  ONE_HOST },
	{ "debug", opt_debug, "--debug PE", "start that PE under gdb, with no time limits",
	  ONE_HOST },
	{ "profile", opt_profile, "--profile[=FILE]",
	  "sum up where the time went, and write it as HTML", .wraps = true },
	{ "trace", opt_trace, "--trace FILE",
	  "write calls as JSON for Perfetto; FILE.gz is compressed", .wraps = true },
	{ "trace-from", opt_trace_from, "--trace-from TIME",
	  "trace from this long after shmem_init", .wraps = true },
	{ "trace-until", opt_trace_until, "--trace-until TIME", "and until this long after it",
	  .wraps = true },
	{ "trace-region", opt_trace_region, "--trace-region LABEL",
	  "trace only inside the regions with this label", .wraps = true },
	{ "trace-min", opt_trace_min, "--trace-min TIME",
	  "trace only what takes this long or longer", .wraps = true },
	{ "wrap", opt_wrap, "--wrap", "PROGRAM is another launcher: profile or trace its job",
	  .wraps = true },
	{ "oversubscribe", NULL, NULL, NULL, "--oversubscribe" },
	{ "allow-run-as-root", NULL, NULL, NULL, "--allow-run-as-root" },
	{ "genvall quiet q", NULL, NULL, NULL },
	{ "mca gmca", opt_mca, NULL, NULL, "--mca" },
	{ "version V", opt_version, "-V, --version", "print the version" },
	{ "help h", opt_help, "-h, --help", "print this text" },
};

static void opt_help(struct parser *parser)
{
	(void)parser;
	puts("Usage: oshrun [OPTION]... PROGRAM [ARGUMENT]... [: [OPTION]... -n N PROGRAM ...]...");
	puts("Runs an OpenSHMEM job and returns its status.\n");
	for (size_t i = 0; i < ARRAY_SIZE(specs); i++)
		if (specs[i].synopsis)
			printf("  %-20s %s\n", specs[i].synopsis, specs[i].help);
	puts("\nLEVEL: " BINDING_LEVELS ".");
	puts("-n, -x, --wdir, --host and --hostfile hold for the program that they precede.");
	puts("--oversubscribe, --allow-run-as-root and --mca NAME VALUE matter only with mpirun.");
	exit(0);
}

static const struct option_spec *find_spec(const char *argument)
{
	const char *name = argument + strspn(argument, "-");

	if (name == argument || name > argument + 2)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(specs); i++)
		if (is_listed(specs[i].names, name, strcspn(name, "=")))
			return &specs[i];
	return NULL;
}

/* The count in "-n4" or "-np4", or NULL. */
static char *joined_count(char *argument)
{
	size_t letters = strncmp(argument, "-np", 3) ? 2 : 3;

	if (strncmp(argument, "-n", 2) != 0 || !isdigit((unsigned char)argument[letters]))
		return NULL;
	return argument + letters;
}

/* Its values are the one that was @attached, and the arguments from @first that it has used. */
static void pass_on(struct parser *parser, const struct option_spec *spec, const char *attached,
		    char **first)
{
	if (!spec->passed_as)
		return;
	if (!*spec->passed_as) {
		parser->options->local_only = parser->option;
		return;
	}
	handover_add(spec->passed_as);
	if (attached)
		handover_add(attached);
	while (first < parser->next)
		handover_add(*first++);
}

static void parse_option(struct parser *parser, char *argument)
{
	const struct option_spec *spec = find_spec(argument);
	char *equals = strchr(argument, '='), **first = parser->next;

	parser->option = argument;
	parser->attached = equals ? equals + 1 : NULL;
	if (!spec || !spec->wraps)
		parser->for_own_job = argument;
	if (joined_count(argument)) {
		parser->attached = joined_count(argument);
		opt_npes(parser);
		return;
	}
	if (!spec)
		die(STATUS_USAGE, "unknown option '%s' (see oshrun --help)%s", argument,
		    parser->options->nprograms ? "; " COLON_HINT : "");
	if (spec->apply)
		spec->apply(parser);
	if (parser->attached)
		die(STATUS_USAGE, "%s: this option takes no value", argument);
	pass_on(parser, spec, equals ? equals + 1 : NULL, first);
}

/* Whether "-n 4" or the like comes before the next colon */
static bool count_follows(char **word)
{
	for (; *word && strcmp(*word, ":") != 0; word++) {
		const struct option_spec *spec = find_spec(*word);
		const char *count = strchr(*word, '=') ? strchr(*word, '=') + 1 : word[1];

		if (joined_count(*word) || (spec && spec->apply == opt_npes && strchr(*word, 'n') &&
					    count && isdigit((unsigned char)*count)))
			return true;
	}
	return false;
}

static bool is_program(const struct parser *parser, const char *word)
{
	struct program next = { .folder = parser->folder };
	char path[PATH_MAX];

	return !program_find(&next, word, path);
}

static bool program_follows(const struct parser *parser, char **word)
{
	for (; *word && strcmp(*word, ":") != 0; word++)
		if (is_program(parser, *word))
			return true;
	return false;
}

/*
 * For other launchers every colon starts a program. Here one that is followed by nothing of the kind
 * stays an argument, as in "cut -d : -f 1". After "--", only a count makes it start one.
 */
static bool is_separator(const struct parser *parser, char **argument)
{
	const struct option_spec *spec;

	if (strcmp(argument[0], ":") != 0 || !argument[1] || parser->options->wraps)
		return false;
	spec = find_spec(argument[1]);
	if (joined_count(argument[1]) || (spec && spec->apply == opt_npes))
		return true;
	if (parser->literal)
		return false;
	if (*argument[1] != '-')
		return is_program(parser, argument[1]);
	if (spec)
		return spec->per_program || count_follows(argument + 1);
	return count_follows(argument + 1) && program_follows(parser, argument + 1);
}

static void parse_program(struct parser *parser)
{
	struct options *options = parser->options;

	parser->literal = false;
	while (!parser->literal && *parser->next && **parser->next == '-') {
		char *argument = *parser->next++;

		parser->literal = !strcmp(argument, "--");
		if (!parser->literal)
			parse_option(parser, argument);
	}
	if (!*parser->next)
		die(STATUS_USAGE, "no program to run (see oshrun --help)%s",
		    options->nprograms ? "; " COLON_HINT : "");
	options->programs[options->nprograms++].argv = parser->next++;
	while (*parser->next && !is_separator(parser, parser->next))
		parser->next++;
	if (*parser->next)
		*parser->next++ = NULL;
}

static void count_pes(struct options *options)
{
	/* Open MPI would give it all slots, and MPICH one. */
	for (int i = 0; options->nprograms > 1 && i < options->nprograms; i++)
		if (!options->programs[i].npes)
			die(STATUS_USAGE,
			    "each of several programs needs its own -n, and '%s' has none; " COLON_HINT,
			    options->programs[i].argv[0]);
	if (!options->programs[0].npes && !options->has_hosts)
		options->programs[0].npes = options->per_host;
	for (int i = 0; i < options->nprograms; i++) {
		options->npes += options->programs[i].npes;
		if (options->npes > JOB_MAX_PES)
			die(STATUS_USAGE, "a job can have at most %d PEs", JOB_MAX_PES);
	}
	if (options->per_host > JOBFILE_MAX_PES ||
	    (!options->has_hosts && options->npes > JOBFILE_MAX_PES))
		die(STATUS_USAGE, "a host can have at most %d PEs; spread them with --host",
		    JOBFILE_MAX_PES);
	if (!options->has_hosts && options->per_host && options->npes > options->per_host)
		die(STATUS_USAGE, "%d PEs at %d for each host do not fit on this one host",
		    options->npes, options->per_host);
}

/* After all options, so that a hostfile is found where the user is, whatever their order. */
static void enter_folders(struct options *options, const char *common)
{
	for (int i = 0; i < options->nprograms; i++) {
		options->programs[i].folder = options->programs[i].folder ?: common;
		program_check_folder(&options->programs[i]);
	}
	/* A profile is then written there, and HWLOC's variables hold for the binding. */
	if (options->nprograms == 1 && program_enter(options->programs))
		die(STATUS_FAILED, "cannot set the folder and the variables: %s", strerror(errno));
}

void options_parse(struct options *options, int argc, char **argv)
{
	/* A copy, since the end of each program's arguments is marked in it. */
	char **arguments = allocate(argc + 2, sizeof(*arguments));
	struct parser parser = { .options = options, .next = arguments + 1 };

	memcpy(arguments, argv, argc * sizeof(*arguments));
	*options = (struct options){
		.arguments = arguments,
		.programs = allocate(argc, sizeof(struct program)),
		.binding = { .bind_to = binding_level("core"), .width = 1 },
		.grace_ms = DEFAULT_GRACE_MS,
		.debug_pe = -1,
	};
	do {
		parse_program(&parser);
	} while (*parser.next);
	if (options->wraps && parser.for_own_job)
		die(STATUS_USAGE, "%s does not go with --wrap, which leaves the job to '%s'",
		    parser.for_own_job, *options->programs[options->nprograms - 1].argv);
	if (options->wraps && !options->profile && !options->trace)
		die(STATUS_USAGE, "--wrap needs --profile or --trace");
	count_pes(options);
	enter_folders(options, parser.folder);
}
