// SPDX-License-Identifier: MIT
/*
 * torchrun, by the TCPStore that its agent keeps at MASTER_ADDR. A query is a byte and its arguments,
 * in the host's byte order. A key or value is its length in 8 bytes, and then its bytes.
 */
#include <dlfcn.h>
#include <inttypes.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "boot/boot.h"
#include "boot/dialogue.h"

#define STORE_MAGIC 0x3C85F7CEU

enum query {
	VALIDATE = 0,
	SET = 1,
	GET = 3,
	ADD = 4,
	WAIT = 6,
};

static struct {
	struct dialogue dialogue;
	int rank;
	char prefix[64];
	/* Queries go out whole: the store can drop a client whose first one comes in pieces. */
	char queries[sizeof(shmemx_uniqueid_t) + 512];
	size_t length;
} store;

static void add_bytes(const void *data, size_t bytes)
{
	memcpy(store.queries + store.length, data, bytes);
	store.length += bytes;
}

static void add_query(enum query query)
{
	add_bytes(&(uint8_t){ query }, 1);
}

static void add_number(uint64_t number)
{
	add_bytes(&number, sizeof(number));
}

static void receive(void *data, size_t bytes)
{
	dialogue_send(&store.dialogue, store.queries, store.length);
	store.length = 0;
	dialogue_receive(&store.dialogue, data, bytes);
}

static uint64_t receive_number(void)
{
	uint64_t number;

	receive(&number, sizeof(number));
	return number;
}

static void add_key(const char *name, uint64_t number)
{
	char key[128];
	int length = snprintf(key, sizeof(key), "%s/%s/%" PRIu64, store.prefix, name, number);

	add_number((uint64_t)length);
	add_bytes(key, (size_t)length);
}

static int connect_to_any(const struct addrinfo *address)
{
	for (; address; address = address->ai_next) {
		int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

		if (fd >= 0 && !connect(fd, address->ai_addr, address->ai_addrlen))
			return fd;
		if (fd >= 0)
			close(fd);
	}
	return -1;
}

static void connect_to_store(void)
{
	/* A direct reference would draw a warning from every static link. */
	typeof(getaddrinfo) *resolve = dlsym(RTLD_DEFAULT, "getaddrinfo");
	typeof(freeaddrinfo) *release = dlsym(RTLD_DEFAULT, "freeaddrinfo");
	const char *host = getenv("MASTER_ADDR") ?: "", *port = getenv("MASTER_PORT") ?: "";
	struct addrinfo *found;
	int err;

	if (!resolve || !release) {
		dialogue_fail(&store.dialogue, "a static program cannot look up MASTER_ADDR");
		return;
	}
	err = resolve(host, port, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);
	if (err) {
		dialogue_fail(&store.dialogue, "MASTER_ADDR and MASTER_PORT name no address");
		return;
	}
	store.dialogue.fd = connect_to_any(found);
	if (store.dialogue.fd < 0)
		dialogue_fail(&store.dialogue, "at MASTER_ADDR and MASTER_PORT: %m");
	release(found);
}

static const char *store_open(struct launch *launch)
{
	struct dialogue *dialogue = &store.dialogue;

	dialogue->timeout = launch->timeout;
	if (strcmp(getenv("TORCHELASTIC_USE_AGENT_STORE") ?: "", "True") != 0)
		return "it does not share one with its workers; use --rdzv-backend static";
	launch->rank = store.rank = dialogue_number(dialogue, "RANK");
	launch->npes = dialogue_number(dialogue, "WORLD_SIZE");
	launch->one_host = dialogue_number(dialogue, "LOCAL_WORLD_SIZE") == launch->npes;
	/* Each host counts its own restarts, so their keys would not meet. */
	if (!launch->one_host && strtol(getenv("TORCHELASTIC_MAX_RESTARTS") ?: "", NULL, 10))
		dialogue_fail(dialogue, "a job on several hosts needs --max-restarts 0");
	snprintf(store.prefix, sizeof(store.prefix), "shmemdev/%d/%d",
		 dialogue_number(dialogue, "TORCHELASTIC_RESTART_COUNT"), launch->npes);
	if (!dialogue_failure(dialogue))
		connect_to_store();
	add_query(VALIDATE);
	add_bytes(&(uint32_t){ STORE_MAGIC }, sizeof(uint32_t));
	return dialogue_failure(dialogue);
}

static const char *store_broadcast(void *data, size_t bytes)
{
	uint64_t start;

	/* A script may run one program after another. */
	add_query(ADD);
	add_key("starts", (uint64_t)store.rank);
	add_number(1);
	start = receive_number();
	if (!store.rank) {
		add_query(SET);
		add_key("id", start);
		add_number(bytes);
		add_bytes(data, bytes);
	}
	add_query(WAIT);
	add_number(1);
	add_key("id", start);
	receive(&(uint8_t){ 0 }, 1);
	add_query(GET);
	add_key("id", start);
	if (receive_number() != bytes)
		dialogue_fail(&store.dialogue, "it answers in a protocol that is unknown here");
	receive(data, bytes);
	/* torchrun judges a process by its status alone. */
	close(store.dialogue.fd);
	return dialogue_failure(&store.dialogue);
}

const struct launcher_ops torchrun_launcher = {
	.open = store_open,
	.broadcast = store_broadcast,
};
