// SPDX-License-Identifier: MIT
/* An MPI in the same process, which shares the launcher with us. The library is not linked to it. */
#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "boot/boot.h"

struct search {
	int passed; /* libraries that are named like an MPI, and still to be passed over */
	const char *path;
};

static int find_library(struct dl_phdr_info *library, size_t size, void *arg)
{
	struct search *search = arg;

	(void)size;
	search->path = library->dlpi_name;
	return strstr(search->path, "/libmpi") && !search->passed--;
}

static void *find_routine(const char *name)
{
	void *routine = dlsym(RTLD_DEFAULT, name);

	/* Python loads it where dlsym() does not look. */
	for (int tried = 0; !routine; tried++) {
		struct search search = { tried };
		void *library;

		if (!dl_iterate_phdr(find_library, &search))
			break;
		library = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
		if (!library)
			continue;
		routine = dlsym(library, name);
		dlclose(library);
	}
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
