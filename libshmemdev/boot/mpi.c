// SPDX-License-Identifier: MIT
/* An MPI in the same process, which shares the launcher with us. The library is not linked to it. */
#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "boot/boot.h"

static int find_library(struct dl_phdr_info *library, size_t size, void *path)
{
	(void)size;
	*(const char **)path = library->dlpi_name;
	return !!strstr(library->dlpi_name, "/libmpi");
}

static void *find_routine(const char *name)
{
	void *routine = dlsym(RTLD_DEFAULT, name), *library;
	const char *path;

	/* Python loads it where dlsym() does not look. */
	if (routine || !dl_iterate_phdr(find_library, &path))
		return routine;
	library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
	if (!library)
		return NULL;
	routine = dlsym(library, name);
	dlclose(library);
	return routine;
}

static bool says(const char *question)
{
	int (*routine)(int *flag) = find_routine(question);
	int flag = 0;

	return routine && !routine(&flag) && flag;
}

enum mpi_state mpi_state(void)
{
	if (!find_routine("MPI_Init"))
		return MPI_ABSENT;
	if (says("MPI_Finalized"))
		return MPI_FINALIZED;
	return says("MPI_Initialized") ? MPI_RUNNING : MPI_LOADED;
}

void mpi_end(void)
{
	int (*finalize)(void) = find_routine("MPI_Finalize");

	if (finalize)
		finalize();
}
