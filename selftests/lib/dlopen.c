// SPDX-License-Identifier: MIT
/* Loads the library late, as Python does. Usage: dlopen PLUGIN [static] */
#include <dlfcn.h>

#include "cases.h"

int main(int argc, char **argv)
{
	void *plugin = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
	void (*run)(long *host_static);
	static long word;

	CHECK(plugin);
	run = dlsym(plugin, "plugin_run");
	run(argc > 2 ? &word : NULL);
	return dlclose(plugin);
}
