// SPDX-License-Identifier: MIT
#include "plugin/load.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "job/job.h"
#include "plugin/gpu.h"
#include "plugin/wire.h"

struct plugin {
	const char *file, *table, *need, *package;
};

/* Beside the library, or else wherever the loader finds it, as for a program with libshmemdev.a. */
static void find(const char *file, char path[PATH_MAX])
{
	const char *slash = NULL;
	Dl_info info;

	if (dladdr((void *)find, &info) && info.dli_fname)
		slash = strrchr(info.dli_fname, '/');
	if (slash)
		snprintf(path, PATH_MAX, "%.*s/%s", (int)(slash - info.dli_fname), info.dli_fname,
			 file);
	if (!slash || access(path, F_OK))
		snprintf(path, PATH_MAX, "%s", file);
}

/*
 * Loads another copy of a plug-in and of all that it needs. That includes a C library, whose
 * environment must not be an array that ours may free.
 */
static void *open_anew(const char *path, int flags)
{
	void *(*open_apart)(Lmid_t, const char *, int) = dlsym(RTLD_DEFAULT, "dlmopen");
	void *library = open_apart ? open_apart(LM_ID_NEWLM, path, flags & ~RTLD_GLOBAL) : NULL;
	char ***theirs = library ? dlsym(library, "environ") : NULL;
	size_t count = 0;

	if (!theirs)
		return NULL;
	while (environ && environ[count])
		count++;
	*theirs = calloc(count + 1, sizeof(*environ));
	if (*theirs && count)
		memcpy(*theirs, environ, count * sizeof(*environ));
	return library;
}

static const void *load(struct job *job, const char *call, const struct plugin *plugin, bool anew)
{
	/* A direct reference would draw a warning from every static link. */
	void *(*open_library)(const char *path, int flags) =
		anew ? open_anew : (typeof(&open_anew))dlsym(RTLD_DEFAULT, "dlopen");
	const char *const *version;
	char path[PATH_MAX];
	void *library;

	if (!open_library) {
		job_fail(job, call, "%s, which a static program cannot load; link without -static",
			 plugin->need);
		return NULL;
	}
	find(plugin->file, path);
	/* Global, as their own components look for their symbols. */
	library = open_library(path, RTLD_NOW | RTLD_GLOBAL);
	version = library ? dlsym(library, plugin->table) : NULL;
	if (!version && anew)
		job_fail(
			job, call,
			"%s, but this process was forked while its parent used it, and a second copy does not load: %s; fork earlier",
			plugin->need, dlerror());
	else if (!version)
		job_fail(job, call,
			 "%s, but its plug-in does not load: %s; install %s and build again",
			 plugin->need, dlerror(), plugin->package);
	else if (strcmp(*version, SHMEMDEV_VERSION) != 0)
		job_fail(job, call,
			 "%s is of version %s, not " SHMEMDEV_VERSION "; install both anew", path,
			 *version);
	else
		return version;
	return NULL;
}

static const struct wire_ops *load_ucx(struct job *job, const char *call, bool anew)
{
	static const struct plugin ucx = { "libshmemdev-ucx.so", "shmemdev_wire",
					   "the job needs UCX for the network", "libucx-dev" };
	const struct {
		const char *name, *value;
	} defaults[] = {
		/* As it loads, UCX would take SIGSEGV, SIGHUP and more from the program. */
		{ "UCX_ERROR_SIGNALS", "" },
		{ "UCX_DEBUG_SIGNO", "0" },
		/*
		 * Its hook on madvise() would run in a thread that ThreadSanitizer has let go of. A
		 * second copy would hook the wrong C library, and trust stale registrations.
		 */
		{ "UCX_MEM_EVENTS", anew || dlsym(RTLD_DEFAULT, "__tsan_init") ? "no" : NULL },
	};
	bool ours[ARRAY_SIZE(defaults)];
	const void *table;

	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++)
		ours[i] = defaults[i].value && !getenv(defaults[i].name) &&
			  !setenv(defaults[i].name, defaults[i].value, 0);
	table = load(job, call, &ucx, anew);
	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++)
		if (ours[i])
			unsetenv(defaults[i].name);
	return table;
}

static const struct wire_ops *loaded; /* set under environment_lock */

bool plugin_has_ucx(void)
{
	return load_relaxed(&loaded);
}

/* UCX has a thread of its own, which fork() leaves behind, and which it cannot start again. */
static const struct wire_ops *usable_ucx(struct job *job, const char *call)
{
	if (loaded && !loaded->is_inherited())
		return loaded;
	store_relaxed(&loaded, load_ucx(job, call, loaded) ?: loaded);
	return loaded && !loaded->is_inherited() ? loaded : NULL;
}

int plugin_make_secret(struct job *job, const char *call, struct wire_secret *secret)
{
	ssize_t got = TEMP_FAILURE_RETRY(getrandom(secret, sizeof(*secret), 0));

	if (got == sizeof(*secret))
		return 0;
	return job_fail(job, call, "cannot make a secret: getrandom: %s", strerror(errno));
}

struct wire *plugin_wire(struct job *job, const char *call, struct wire_events *events,
			 const struct wire_ops **ops)
{
	struct wire *wire;
	const char *why = NULL;
	sigset_t signals;

	pthread_mutex_lock(&environment_lock);
	threads_adopt_begin(&signals);
	*ops = usable_ucx(job, call);
	wire = *ops ? (*ops)->open(events, &why) : NULL;
	threads_adopt_end(&signals);
	pthread_mutex_unlock(&environment_lock);
	if (*ops && !wire && machine_process_state(getpid()) == 'Z')
		job_fail(
			job, call,
			"UCX does not start: %s; it needs /proc/net, which goes when main() calls pthread_exit; start before that",
			why);
	else if (*ops && !wire)
		job_fail(
			job, call,
			"UCX does not start: %s; check UCX_TLS and UCX_NET_DEVICES against ucx_info -d",
			why);
	return wire;
}

const struct launcher_ops *plugin_launcher(struct job *job, const char *call)
{
	static const struct plugin pmix = { "libshmemdev-pmix.so", "shmemdev_launcher",
					    "the job's launcher needs PMIx", "libpmix-dev" };

	return load(job, call, &pmix, false);
}

const struct gpu_ops *plugin_gpu(struct job *job, const char *call)
{
	static const struct plugin cuda = { "libshmemdev-cuda.so", "shmemdev_gpu",
					    "the job needs CUDA", "all of shmemdev" };
	const struct gpu_ops *ops = load(job, call, &cuda, false);
	const char *why = ops ? ops->start() : NULL;

	if (why)
		job_fail(job, call, "no GPU: %s", why);
	return why ? NULL : ops;
}
