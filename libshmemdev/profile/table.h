/* SPDX-License-Identifier: MIT */
/* Finds, or makes, the profile's record of a routine, a region or a call site. Any thread may. */
#ifndef SHMEMDEV_PROFILE_TABLE_H
#define SHMEMDEV_PROFILE_TABLE_H

#include "status/profile_layout.h"

/* @call is remembered by its address, and so must be a constant. */
struct profile_entry *profile_routine(struct profile *table, const char *call,
				      enum profile_kind kind);
struct profile_entry *profile_region(struct profile *table, const char *label);

/* Adds @time to the site from which the calling thread entered @routine, if there is room. */
void profile_charge_site(struct profile *table, const struct profile_entry *routine, uint64_t time);

#endif
