// SPDX-License-Identifier: MIT
/*
 * MPICH's Hydra and srun --mpi=pmi2, by the lines of PMI version 1 on the socket that PMI_FD names.
 * Both serve that version, and MPICH speaks it on the same socket. A client library would take the
 * socket for itself, and Slurm's speaks version 2.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "boot/boot.h"
#include "boot/dialogue.h"

/* Time for the launcher to pass on what we have printed, which an abort would drop */
#define LAST_WORDS (300 * MSEC)
#define LINE_BYTES 1024 /* the protocol's limit */
#define PART_BYTES 256 /* of data in one line, as two digits each */

static struct {
	struct dialogue dialogue;
	ino_t inode; /* of the socket, if we have opened the conversation */
	int rank;
	char space[LINE_BYTES / 4 + 1]; /* the name of the job's keys */
	char answer[LINE_BYTES + 2]; /* with a blank before each word */
} pmi;

/* The answer's value of " key=", which ends at a blank; or an empty one */
static const char *value_of(const char *key)
{
	const char *at = strstr(pmi.answer, key);

	return at ? at + strlen(key) : "";
}

/* Byte by byte, as what follows the line may be MPI's. */
static void read_answer(void)
{
	char *at = pmi.answer;

	*at = ' ';
	do
		dialogue_receive(&pmi.dialogue, ++at, 1);
	while (*at && *at != '\n' && at < pmi.answer + LINE_BYTES);
	*at = '\0';
}

static PRINTF(2, 3) void ask(const char *answer, const char *format, ...)
{
	char line[LINE_BYTES] = "cmd=", shown[100];
	va_list args;

	va_start(args, format);
	vappend(line, sizeof(line), format, args);
	va_end(args);
	append(line, sizeof(line), "\n");
	dialogue_send(&pmi.dialogue, line, strlen(line));
	if (!answer)
		return;
	read_answer();
	if (!strncmp(value_of(" cmd="), answer, strlen(answer)) &&
	    !strtol(value_of(" rc="), NULL, 10))
		return;
	printable(shown, sizeof(shown), pmi.answer + 1, LINE_BYTES);
	dialogue_fail(&pmi.dialogue, "it answers '%s' in place of %s", shown, answer);
}

static ino_t socket_inode(void)
{
	struct stat file;

	return !fstat(pmi.dialogue.fd, &file) && S_ISSOCK(file.st_mode) ? file.st_ino : 0;
}

static bool is_on_one_host(int npes)
{
	const char *here = getenv("MPI_LOCALNRANKS"), *nodes = getenv("SLURM_STEP_NUM_NODES");

	return here ? strtol(here, NULL, 10) == npes : nodes && !strcmp(nodes, "1");
}

static const char *pmi_open(struct launch *launch)
{
	const char *name;

	pmi.dialogue.timeout = launch->timeout;
	pmi.dialogue.fd = dialogue_number(&pmi.dialogue, "PMI_FD");
	launch->rank = pmi.rank = dialogue_number(&pmi.dialogue, "PMI_RANK");
	launch->npes = dialogue_number(&pmi.dialogue, "PMI_SIZE");
	launch->one_host = is_on_one_host(launch->npes);
	if (!socket_inode())
		dialogue_fail(&pmi.dialogue,
			      "descriptor %d is no socket: a wrapper or MPI_Finalize has closed it",
			      pmi.dialogue.fd);
	/* Slurm takes only one greeting. */
	if (mpi_state() < MPI_RUNNING) {
		ask("response_to_init", "init pmi_version=1 pmi_subversion=1");
		pmi.inode = socket_inode();
	}
	ask("my_kvsname", "get_my_kvsname");
	name = value_of(" kvsname=");
	snprintf(pmi.space, sizeof(pmi.space), "%.*s", (int)strcspn(name, " "), name);
	return dialogue_failure(&pmi.dialogue);
}

static void put_part(size_t at, const unsigned char *data, size_t bytes)
{
	char digits[2 * PART_BYTES + 1] = "";

	for (size_t i = 0; i < bytes; i++)
		snprintf(digits + 2 * i, 3, "%02x", data[i]);
	ask("put_result", "put kvsname=%s key=shmemdev-%zu value=%s", pmi.space, at, digits);
}

static void get_part(size_t at, unsigned char *data, size_t bytes)
{
	const char *digits;

	ask("get_result", "get kvsname=%s key=shmemdev-%zu", pmi.space, at);
	digits = value_of(" value=");
	if (strspn(digits, "0123456789abcdef") != 2 * bytes) {
		dialogue_fail(&pmi.dialogue, "it has changed a value");
		return;
	}
	for (size_t i = 0; i < bytes; i++)
		data[i] = (unsigned char)strtol((char[]){ digits[2 * i], digits[2 * i + 1], 0 },
						NULL, 16);
}

static const char *pmi_broadcast(void *data, size_t bytes)
{
	for (size_t at = 0; !pmi.rank && at < bytes; at += PART_BYTES)
		put_part(at, (unsigned char *)data + at, min_u64(bytes - at, PART_BYTES));
	ask("barrier_out", "barrier_in");
	for (size_t at = 0; pmi.rank && at < bytes; at += PART_BYTES)
		get_part(at, (unsigned char *)data + at, min_u64(bytes - at, PART_BYTES));
	return dialogue_failure(&pmi.dialogue);
}

/* MPI_Finalize ends the conversation, whoever has opened it. */
static bool is_ours(void)
{
	return pmi.inode && pmi.inode == socket_inode() && mpi_state() != MPI_FINALIZED;
}

static void pmi_abort(int status)
{
	*pmi.dialogue.why = '\0';
	if (!is_ours())
		return;
	clock_sleep(LAST_WORDS);
	ask(NULL, "abort exitcode=%d", status);
}

static void pmi_close(void)
{
	if (!is_ours())
		return;
	ask("finalize_ack", "finalize");
	close(pmi.dialogue.fd);
}

const struct launcher_ops pmi_launcher = {
	.open = pmi_open,
	.broadcast = pmi_broadcast,
	.abort = pmi_abort,
	.close = pmi_close,
};
