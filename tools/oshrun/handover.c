// SPDX-License-Identifier: MIT
#include "handover.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "linkage.h"
#include "output.h"
#include "profiler.h"
#include "signals.h"
#include "status/hang.h"
#include "util.h"

#define LAUNCHER_VARIABLE "SHMEMDEV_LAUNCHER"

/* Of pointers, from the second on: the first is left for the launcher's name. */
static struct buffer words;
/* Of pointers to the variables of all programs */
static struct buffer exports;
static const char *folder; /* for the profile, or NULL */
static char **wrapped; /* the user's own command for a launcher, or NULL */
static pid_t launcher;

void handover_add(const char *word)
{
	if (!words.size)
		buffer_add_pointer(&words, NULL);
	buffer_add_pointer(&words, word);
}

void handover_export(const char *variable)
{
	buffer_add_pointer(&exports, variable);
}

static void add_option(const char *name, const char *value)
{
	handover_add(name);
	handover_add(value);
}

static void add_number(const char *name, long long number)
{
	add_option(name, formatted("%lld", number));
}

static const char *replaced(const char *text, const char *word, const char *other)
{
	const char *at = strcasestr(text, word);

	return at ? formatted("%.*s%s%s", (int)(at - text), text, other, at + strlen(word)) : text;
}

/* Open MPI 4 knows a package only as a socket, which Open MPI 5 accepts too. */
static const char *with_its_levels(const char *text)
{
	return replaced(text, "package", "socket");
}

/* What comes between @level, which may have qualifiers already, and one more */
static char qualifier_sign(const char *level)
{
	return strchr(level, ':') ? ',' : ':';
}

/* On one host, PEs may outnumber the cores, and stay inside the CPUs that oshrun may use. */
static void add_binding(const struct options *options)
{
	const struct binding_policy *binding = &options->binding;
	const char *text = options->bound_to;

	if (!options->has_hosts && !text && !binding->cpu_list && binding->width == 1 &&
	    binding_is_confined())
		text = "none";
	else if (!options->has_hosts && text && !binding_is_host(binding->bind_to) &&
		 !strcasestr(text, "overload-allowed"))
		text = formatted("%s%coverload-allowed", text, qualifier_sign(text));
	if (text)
		add_option("--bind-to", with_its_levels(text));
}

/* Open MPI has deprecated its own option for the width, and says so at length. */
static void add_mapping(const char *mapping, const struct binding_policy *binding)
{
	const char *text = mapping ?: "slot", *level = text;

	if (binding->per_domain)
		level = strchr(text + strlen("ppr:"), ':') + 1;
	if (binding->width > 1 && !strcasestr(text, "PE="))
		text = formatted("%s%cPE=%d", text, qualifier_sign(level), binding->width);
	if (mapping || binding->width > 1)
		add_option("--map-by", replaced(with_its_levels(text), "none", "slot"));
}

/* A remote PE does not inherit our environment. Of two values of a variable, the later holds. */
static void add_variables(const struct program *program)
{
	static const char *const prefixes[] = { "SHMEM_", "SHMEMDEV_", "SMA_", "UCX_" };

	for (char **entry = environ; *entry; entry++)
		for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
			if (!strncmp(*entry, prefixes[i], strlen(prefixes[i])))
				add_option("-x", *entry);
	for_each_item(const char *, variable, &exports)
		add_option("-x", *variable);
	for_each_item(const char *, variable, &program->variables)
		add_option("-x", *variable);
}

/* The slots that each bare host needs for -N or "ppr", or 0 */
static int slots_for_mapping(const struct options *options)
{
	const struct binding_policy *binding = &options->binding;

	if (!binding->per_domain)
		return options->per_host;
	return binding_is_host(binding->map_by) ? binding->per_domain : SLOTS_ALL_CORES;
}

/* The programs that name no hosts run on those of the others, so the first list makes room. */
static void deal_hosts(const struct options *options)
{
	int guests = 0;

	for (int i = 0; i < options->nprograms; i++)
		if (!program_has_hosts(&options->programs[i]))
			guests += options->programs[i].npes;
	for (int i = 0; i < options->nprograms; i++) {
		struct program *program = &options->programs[i];

		if (!program_has_hosts(program))
			continue;
		/* A hostfile has the slots, and a list only chooses among its hosts. */
		if (!program->hostfile)
			hostlist_deal(&program->hosts, program->npes + guests,
				      slots_for_mapping(options));
		guests = 0;
	}
}

/* Open MPI does not add up the slots that two programs give a host, and would refuse the second. */
static bool programs_share_a_host(const struct options *options)
{
	for (int i = 0; i < options->nprograms; i++)
		for (int j = 0; j < i; j++)
			if (hostlists_overlap(&options->programs[i].hosts,
					      &options->programs[j].hosts))
				return true;
	return false;
}

static void add_program(const struct options *options, const struct program *program)
{
	const char *hosts = hostlist_words(&program->hosts);

	if (program != options->programs)
		handover_add(":");
	if (program->hostfile)
		add_option("--hostfile", program->hostfile);
	if (hosts)
		add_option("--host", hosts);
	if (program->npes)
		add_number("-n", program->npes);
	if (program->folder)
		add_option("--wdir", program->folder);
	add_variables(program);
	for (char **argument = program->argv; *argument; argument++) {
		if (!strcmp(*argument, ":"))
			die(STATUS_USAGE,
			    "mpirun cannot pass ':' as an argument; start '%s' from a script",
			    program->argv[0]);
		handover_add(*argument);
	}
}

static _Noreturn void become_launcher(void)
{
	/* Debian's plain mpirun may be MPICH's, which has no PMIx. */
	static const char *const launchers[] = { "mpirun.openmpi", "prterun", "mpirun" };
	const char **command = (const char **)words.data;
	const char *chosen = getenv(LAUNCHER_VARIABLE);
	size_t count = chosen && *chosen ? 1 : ARRAY_SIZE(launchers);

	if (wrapped) {
		execvp(*wrapped, wrapped);
		die(STATUS_NOT_FOUND, "cannot run '%s': %s", *wrapped, strerror(errno));
	}
	/* The PEs would take these for the marks of their own launcher. */
	unsetenv("TORCHELASTIC_RUN_ID");
	unsetenv("PMI_FD");
	for (size_t i = 0; i < count; i++) {
		command[0] = count == 1 ? chosen : launchers[i];
		execvp(command[0], (char **)command);
	}
	die(STATUS_NOT_FOUND,
	    "other hosts and MPI need a launcher, and %s does not run: %s; install openmpi-bin, or set " LAUNCHER_VARIABLE,
	    command[0], strerror(errno));
}

static void forward(int signo)
{
	kill(launcher, signo);
}

/* Returns its status. It follows if we, or the front, are killed. */
static int outlive_launcher(int link)
{
	struct pollfd ends[] = { { .fd = signals_open(), .events = POLLIN },
				 { .fd = link, .events = POLLIN } };
	int wstatus;

	launcher = fork();
	if (launcher < 0)
		die(STATUS_FAILED, "cannot start a process: %s", strerror(errno));
	if (!launcher) {
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		signals_restore();
		become_launcher();
	}
	while (waitpid(launcher, &wstatus, WNOHANG) != launcher) {
		struct signal_news news;

		poll(ends, ARRAY_SIZE(ends), -1);
		news = signals_receive(link, forward);
		if (news.wants_report) {
			output_message("oshrun: asking PE 0 for the state of the job");
			forward(REPORT_SIGNAL);
		}
		if (news.front_died && ends[1].fd >= 0) {
			ends[1].fd = -1;
			forward(SIGTERM);
		}
	}
	return WIFSIGNALED(wstatus) ? STATUS_SIGNAL + WTERMSIG(wstatus) : WEXITSTATUS(wstatus);
}

/* With MPI's library started by us, every rank would be 0 of 1. */
static bool needs_launcher_for_mpi(const struct options *options, const struct program *program)
{
	const char *word;
	enum mpi mpi = linkage_find_mpi(program, &word);

	if (mpi == MPICH)
		die(STATUS_USAGE,
		    "'%s' uses MPICH, which only its own mpiexec can start; if this run calls no MPI_Init, add --no-mpi",
		    word);
	if (mpi && options->local_only && !options->has_hosts && options->mpi != MPI_ALWAYS)
		die(STATUS_USAGE,
		    "'%s' uses MPI and so needs mpirun, which has no %s; if this run calls no MPI_Init, add --no-mpi",
		    word, options->local_only);
	return mpi;
}

bool handover_is_needed(const struct options *options)
{
	bool needed = options->has_hosts || options->mpi == MPI_ALWAYS;

	if (options->wraps)
		return true;
	if (options->mpi == MPI_NEVER || options->npes == 1)
		return needed;
	for (int i = 0; i < options->nprograms; i++)
		needed |= needs_launcher_for_mpi(options, &options->programs[i]);
	return needed;
}

void handover_prepare(const struct options *options)
{
	/* With --enable-recovery the PEs do go on, but mpirun then never ends, or hides their status. */
	if (options->survive && options->has_hosts)
		die(STATUS_USAGE,
		    "--survive works on one host only, as mpirun cannot outlive a PE; on several, set SHMEMDEV_SURVIVE=1 and start the job by srun --no-kill -K0, by MPICH's mpiexec -disable-auto-cleanup, or from a unique id");
	if (options->local_only && options->has_hosts)
		die(STATUS_USAGE,
		    "%s works on one host only; leave it out, or --host and --hostfile",
		    options->local_only);
	if (options->local_only)
		die(STATUS_USAGE, "%s does not work through mpirun; leave it out, or --mpi",
		    options->local_only);
	profiler_prepare(options);
	folder = profiler_make_folder();
	if (folder) {
		setenv("SHMEMDEV_PROFILE", "1", 1);
		setenv(PROFILE_FOLDER_VARIABLE, folder, 1);
	}
	if (options->trace)
		setenv(PROFILE_TRACE_VARIABLE, "1", 1);
	setenv(REPORT_VARIABLE, "1", 1);
	if (options->wraps) {
		wrapped = options->programs->argv;
		return;
	}
	/* On one host, oshrun refuses neither root nor more PEs than cores. */
	if (!options->has_hosts)
		handover_add("--allow-run-as-root");
	if (!options->has_hosts || programs_share_a_host(options))
		handover_add("--oversubscribe");
	if (!options->has_hosts && !options->npes)
		options->programs->npes = binding_plan(&options->binding, 0);
	deal_hosts(options);
	add_binding(options);
	add_mapping(options->mapping, &options->binding);
	if (options->timeout_ms)
		add_number("--timeout", (options->timeout_ms + 999) / 1000);
	for (int i = 0; i < options->nprograms; i++)
		add_program(options, &options->programs[i]);
	handover_add(NULL);
}

int handover_run(int link)
{
	int status = outlive_launcher(link);

	return folder && !profiler_finish_folder(folder) && !status ? STATUS_FAILED : status;
}
