/* SPDX-License-Identifier: MIT */
/*
 * Memory is registered with the network in chunks, each when a peer first asks for its key. So an
 * allocation sends nothing, and a PE holds keys only for what it has used.
 */
#ifndef SHMEMDEV_KEYS_H
#define SHMEMDEV_KEYS_H

#include "net/link.h"

/* Fills in @offer for the chunk at @offset. False if there is no such chunk. */
bool keys_offer(uint64_t offset, struct key_offer *offer);

/*
 * Cuts @copy down to the chunk at @offset, and sets its key and remote address. False if the peer
 * offers none. It may have to ask, and then drops the lock while it waits.
 */
bool keys_aim(const char *call, struct link *link, uint64_t offset, struct wire_copy *copy);

void keys_close(void);

#endif
