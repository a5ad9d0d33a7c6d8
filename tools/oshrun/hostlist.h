/* SPDX-License-Identifier: MIT */
/*
 * The hosts of --host and --hostfile, as people write them. Open MPI's launcher takes one spelling,
 * and answers the others with an internal error or a call to a host that does not exist.
 */
#ifndef OSHRUN_HOSTLIST_H
#define OSHRUN_HOSTLIST_H

/* Both exit on a mistake. @option is for messages. */
void hostlist_add(const char *option, const char *list);
/* Returns the path of a file that the launcher can read, from any folder. */
const char *hostlist_file(const char *option, const char *path);

/* All that was added, as the launcher's --host, or NULL. Either count may be 0. */
const char *hostlist_words(int npes, int per_host);

#endif
