/* SPDX-License-Identifier: MIT */
/* What /proc says of a process. It may end at any time, so any answer can be empty. */
#ifndef SHMEMTOOL_PROCESS_H
#define SHMEMTOOL_PROCESS_H

#include <sys/types.h>

#include "base/text.h"

struct words process_name(pid_t pid);

/* The inode number of its PID namespace, and its id there */
uint64_t process_namespace(pid_t pid);
pid_t process_inner_pid(pid_t pid);

pid_t process_parent(pid_t pid);
bool process_belongs_to(pid_t pid, uid_t user);

/* Of all its threads, in nanoseconds */
uint64_t process_cpu_time(pid_t pid);

#endif
