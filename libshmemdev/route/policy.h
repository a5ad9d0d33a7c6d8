/* SPDX-License-Identifier: MIT */
/* Which transfers take the ring. */
#ifndef SHMEMDEV_POLICY_H
#define SHMEMDEV_POLICY_H

#include "base/compiler.h"
#include "base/machine.h"
#include "base/vars.h"

struct policy {
	size_t offload_bytes; /* non-blocking transfers of this size and up take the ring */
	enum distance reach; /* payloads for PEs further away must take it; the same on all PEs */
	bool private_on_ring;
	struct place *places; /* of each PE */
};

extern HIDDEN struct policy policy;

/* Takes over @places. @has_helper: a DMA channel or an idle CPU can do the copying. */
void policy_open(enum distance reach, struct place *places, bool has_helper);
void policy_close(void);

bool policy_is_far(int pe);

#endif
