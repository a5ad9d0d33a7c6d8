// SPDX-License-Identifier: MIT
/* What each PE makes of a tuning file. */
#include <dlfcn.h>
#include <shmemx.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "cases.h"

#define BLOCK ((size_t)32 << 10)

static int pulls;

ssize_t process_vm_readv(pid_t pid, const struct iovec *local, unsigned long count,
			 const struct iovec *remote, unsigned long remote_count,
			 unsigned long flags)
{
	pulls++;
	return syscall(SYS_process_vm_readv, pid, local, count, remote, remote_count, flags);
}

/* With STRANGER, the PE is on another kind of machine. */
long sysconf(int name)
{
	long (*real)(int) = (long (*)(int))dlsym(RTLD_NEXT, "sysconf");

	return real(name) + (name == _SC_NPROCESSORS_ONLN && getenv("STRANGER"));
}

static void value(const char *name)
{
	struct shmemx_setting setting;

	for (int index = 0; !shmemx_tuning_get(index, &setting); index++)
		if (!strcmp(setting.name, name))
			printf("%llu\n", (unsigned long long)setting.value);
}

/* Says how a private all-to-all travels, whose blocks are below the default pull_size. */
static void exchange(const char *label, shmem_team_t team)
{
	size_t bytes = BLOCK * (size_t)shmem_team_n_pes(team);
	char *source = malloc(bytes), *dest = calloc(1, bytes);

	pulls = 0;
	memset(source, shmem_team_my_pe(team) + 1, bytes);
	CHECK(!shmem_alltoallmem(team, dest, source, BLOCK));
	for (size_t i = 0; i < bytes; i++)
		CHECK(dest[i] == (char)(i / BLOCK + 1));
	printf("%s %s\n", label, pulls ? "pulled" : "staged");
	free(source);
	free(dest);
}

/* The last PE is the communicator's first. */
static void routes(const char *unused)
{
	shmem_team_t comm;

	(void)unused;
	exchange("job", SHMEM_TEAM_WORLD);
	CHECK(!shmemx_comm_split(SHMEM_TEAM_WORLD, 0, -shmem_my_pe(), &comm));
	exchange("communicator", comm);
	CHECK(!shmemx_comm_destroy(comm));
}

static void disagree(const char *unused)
{
	(void)unused;
	CHECK(shmemx_tuning_set("spins", 1) == -1 && shmemx_tuning_set("nothing", 500) == -1);
	shmemx_tuning_set("spins", 500 + (uint64_t)shmem_my_pe());
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "value", value }, { "routes", routes }, { "disagree", disagree }, { 0 }
	};
	int status;

	shmem_init();
	status = run_case(cases, argc, argv);
	shmem_finalize();
	return status;
}
