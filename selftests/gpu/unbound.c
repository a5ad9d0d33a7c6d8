// SPDX-License-Identifier: MIT
/* Takes the place of oshrun's binding.c, so that make check-gpu needs no hwloc. It binds no PE. */
#include "../../tools/oshrun/binding.h"

struct level {
	char unused;
};

const struct level *binding_level(const char *name)
{
	static const struct level any;

	(void)name;
	return &any;
}

bool binding_is_host(const struct level *level)
{
	(void)level;
	return true;
}

bool binding_is_confined(void)
{
	return false;
}

int binding_plan(const struct binding_policy *policy, int npes)
{
	(void)policy;
	return npes ?: 1;
}

void binding_describe(struct jobfile *job)
{
	(void)job;
}

void binding_report(int npes)
{
	(void)npes;
}

void binding_apply(int rank)
{
	(void)rank;
}
