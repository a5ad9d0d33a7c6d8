// SPDX-License-Identifier: MIT
#include "base/machine.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/compiler.h"
#include "base/text.h"
#include "base/vars.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define NO_LIMIT UINT64_MAX
/* A lower limit is a distribution's default, which io_uring and RDMA may need in full. */
#define AMPLE_MEMLOCK (256 * MIB)
/* The kernel's PROC_USER_INIT_INO */
#define FIRST_USER_NAMESPACE 0xEFFFFFFDU

static bool read_text(const char *folder, const char *name, char *text, size_t size)
{
	char path[PATH_MAX];
	ssize_t length;
	int fd;

	if (snprintf(path, sizeof(path), "%s/%s", folder, name) >= (int)sizeof(path))
		return false;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	length = read(fd, text, size - 1);
	close(fd);
	text[length > 0 ? length : 0] = '\0';
	return length > 0;
}

/* The number after @key in a file, or @missing if there is none; "max" and -1 are none. */
static uint64_t read_number(const char *folder, const char *name, const char *key, uint64_t missing)
{
	char text[4096];
	const char *at;

	if (!read_text(folder, name, text, sizeof(text)))
		return missing;
	at = strstr(text, key);
	if (!at)
		return missing;
	at += strlen(key);
	at += strspn(at, " \t");
	return *at >= '0' && *at <= '9' ? strtoull(at, NULL, 10) : missing;
}

/* Finds our folder in the version 1 hierarchy of @controller, or else in the unified one. */
static size_t cgroup_folder(const char *controller, char folder[PATH_MAX])
{
	char text[4096], *rest = text, *line;
	size_t root = 0;

	if (!read_text("/proc/thread-self", "cgroup", text, sizeof(text)))
		return 0;
	while ((line = strsep(&rest, "\n"))) {
		char *names, *name;

		strsep(&line, ":");
		names = strsep(&line, ":");
		if (!line)
			continue;
		if (!*names) {
			root = strlen(CGROUP_ROOT);
			snprintf(folder, PATH_MAX, CGROUP_ROOT "%s", line);
		}
		while ((name = strsep(&names, ","))) {
			if (strcmp(name, controller) != 0)
				continue;
			snprintf(folder, PATH_MAX, CGROUP_ROOT "/%s%s", controller, line);
			return strlen(CGROUP_ROOT "/") + strlen(controller);
		}
	}
	return root;
}

/*
 * The least of @measure over our cgroup and those above it. In a container the lower folders may
 * be missing, and the root is the container's own cgroup. Any @inode gets that of the highest
 * folder that has the least.
 */
static uint64_t cgroup_least(const char *controller, uint64_t (*measure)(const char *, bool),
			     bool *unified, uint64_t *inode)
{
	char folder[PATH_MAX];
	size_t root = cgroup_folder(controller, folder);
	uint64_t least = NO_LIMIT;

	*unified = root == strlen(CGROUP_ROOT);
	while (root) {
		uint64_t value = measure(folder, *unified);
		struct stat cgroup;

		if (inode && value != NO_LIMIT && value <= least)
			*inode = stat(folder, &cgroup) ? 0 : cgroup.st_ino;
		least = min_u64(least, value);
		if (strlen(folder) <= root)
			break;
		*strrchr(folder, '/') = '\0';
	}
	return least;
}

static const char *memory_limit_file(bool unified)
{
	return unified ? "memory.max" : "memory.limit_in_bytes";
}

static uint64_t memory_left(const char *folder, bool unified)
{
	uint64_t limit = read_number(folder, memory_limit_file(unified), "", NO_LIMIT);
	uint64_t used;

	if (limit >= 1ULL << 62)
		return NO_LIMIT;
	used = read_number(folder, unified ? "memory.current" : "memory.usage_in_bytes", "", 0);
	/* The page cache gives way. */
	limit += read_number(folder, "memory.stat",
			     unified ? "\nactive_file" : "\ntotal_active_file", 0);
	limit += read_number(folder, "memory.stat",
			     unified ? "\ninactive_file" : "\ntotal_inactive_file", 0);
	return limit > used ? limit - used : 0;
}

static uint64_t cpus_allowed(const char *folder, bool unified)
{
	uint64_t quota = read_number(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", "", 0);
	uint64_t period;

	if (!quota)
		return NO_LIMIT;
	period = unified ? read_number(folder, "cpu.max", " ", 0) :
			   read_number(folder, "cpu.cfs_period_us", "", 0);
	return period ? (min_u64(quota, UINT32_MAX) * 1000 - 1) / period + 1 : NO_LIMIT;
}

uint64_t machine_memory(void)
{
	return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

struct headroom machine_headroom(void)
{
	uint64_t available =
		KIB * read_number("/proc", "meminfo", "MemAvailable:", machine_memory() / KIB);
	bool unified;
	uint64_t allowed = cgroup_least("memory", memory_left, &unified, NULL);

	if (allowed < available)
		return (struct headroom){ allowed, memory_limit_file(unified) };
	return (struct headroom){ available, NULL };
}

struct cpu_quota machine_cpu_quota(void)
{
	struct cpu_quota quota = { 0 };
	bool unified;

	quota.thousandths = cgroup_least("cpu", cpus_allowed, &unified, &quota.cgroup);
	return quota;
}

/* 1 + the first CPU of a list such as "0-3,8" if all of @cpus are in it, or 0; -1 for no file. */
static int part_holding(const cpu_set_t *cpus, const char *folder, const char *name)
{
	char text[4096], *at = text;
	cpu_set_t outside = *cpus;

	if (!read_text(folder, name, text, sizeof(text)))
		return -1;
	do {
		unsigned long cpu = strtoul(at, &at, 10);
		unsigned long last = *at == '-' ? strtoul(at + 1, &at, 10) : cpu;

		for (; cpu <= last && cpu < CPU_SETSIZE; cpu++)
			CPU_CLR(cpu, &outside);
	} while (*at++ == ',');
	return CPU_COUNT(&outside) ? 0 : 1 + (int)(strtoul(text, NULL, 10) % CPU_SETSIZE);
}

static uint32_t node_holding(const cpu_set_t *cpus, const char *folder)
{
	int part = part_holding(cpus, folder, "node0/cpulist");
	struct dirent *entry;
	DIR *entries;
	char name[64];

	/* Listing the folder costs as much as all the other reads, in every PE's start. */
	if (part >= 0)
		return !!part;
	entries = opendir(folder);
	part = !!entries; /* a kernel without NUMA shows no node, and has node 0 */
	while (entries && (entry = readdir(entries))) {
		unsigned long node;

		if (strncmp(entry->d_name, "node", 4) != 0)
			continue;
		node = strtoul(entry->d_name + 4, NULL, 10);
		snprintf(name, sizeof(name), "node%lu/cpulist", node);
		part = part_holding(cpus, folder, name) ? 1 + (int)node : 0;
	}
	if (entries)
		closedir(entries);
	return (uint32_t)part;
}

/* Only a part of the first CPU can hold all, so the cost does not grow with the machine. */
struct locality machine_locality(const cpu_set_t *cpus)
{
	int first = 0, cache = -1, package;
	char folder[64], name[64];

	while (first < CPU_SETSIZE - 1 && !CPU_ISSET(first, cpus))
		first++;
	snprintf(folder, sizeof(folder), "/sys/devices/system/cpu/cpu%d", first);
	for (int index = 3; cache < 0 && index >= 0; index--) {
		snprintf(name, sizeof(name), "cache/index%d/shared_cpu_list", index);
		cache = part_holding(cpus, folder, name);
	}
	package = part_holding(cpus, folder, "topology/core_siblings_list");
	return (struct locality){ { cache > 0 ? (uint32_t)cache : 0, node_holding(cpus, folder),
				    package > 0 ? (uint32_t)package : 0 } };
}

uint64_t machine_id(void)
{
	char text[HOST_NAME_MAX + 1] = "";
	uint64_t id = 1;

	if (!read_text("/proc/sys/kernel/random", "boot_id", text, sizeof(text)))
		gethostname(text, sizeof(text) - 1);
	for (const char *at = text; *at; at++)
		id = hash_mix(id, (uint8_t)*at);
	return id;
}

uint64_t machine_namespace(const char *kind)
{
	struct stat link;
	char path[64];

	snprintf(path, sizeof(path), "/proc/thread-self/ns/%s", kind);
	return stat(path, &link) ? 0 : link.st_ino;
}

uint64_t machine_pid_namespace(void)
{
	return machine_namespace("pid");
}

/* As proc(5) numbers them, and include/linux/sched.h */
#define STAT_STATE 3
#define STAT_PARENT 4
#define STAT_FLAGS 9
#define STAT_BLOCKED 32
#define PF_EXITING 4

static bool read_stat(int pid, char *text, size_t size)
{
	char folder[32];

	snprintf(folder, sizeof(folder), "/proc/%d", pid);
	return read_text(folder, "stat", text, size);
}

/* A field after the process's name; empty if there is none. */
static const char *stat_field(const char *text, int field)
{
	const char *at = strrchr(text, ')');

	for (int i = STAT_STATE; at && i <= field; i++)
		at = strchr(at + 1, ' ');
	return at ? at + 1 : "";
}

char machine_process_state(int pid)
{
	char text[256];

	return read_stat(pid, text, sizeof(text)) ? *stat_field(text, STAT_STATE) : 0;
}

char machine_living_state(int pid)
{
	char state = machine_process_state(pid), folder[32];
	DIR *threads;

	snprintf(folder, sizeof(folder), "/proc/%d/task", pid);
	threads = state == 'Z' ? opendir(folder) : NULL;
	if (!threads)
		return state;
	for (struct dirent *entry; state == 'Z' && (entry = readdir(threads));)
		state = (char)(machine_process_state((int)strtol(entry->d_name, NULL, 10)) ?: 'Z');
	closedir(threads);
	return state;
}

uint64_t machine_run_delay(void)
{
	char text[80], *delay;

	/* It has the time on a CPU, the delay and a count of turns, or zeros if none are kept. */
	if (!read_text("/proc/thread-self", "schedstat", text, sizeof(text)) ||
	    !strncmp(text, "0 0 0", strlen("0 0 0")))
		return UINT64_MAX;
	delay = strchr(text, ' ');
	return delay ? strtoull(delay, NULL, 10) : UINT64_MAX;
}

uint64_t machine_blocked_signals(int thread)
{
	char text[1024];

	return read_stat(thread, text, sizeof(text)) ?
		       strtoull(stat_field(text, STAT_BLOCKED), NULL, 10) :
		       0;
}

uintptr_t machine_futex_of(int thread)
{
	char folder[32], text[256], *word;

	snprintf(folder, sizeof(folder), "/proc/%d", thread);
	if (!read_text(folder, "syscall", text, sizeof(text)) ||
	    strtol(text, &word, 10) != SYS_futex)
		return 0;
	return strtoul(word, NULL, 16);
}

int machine_thread_id(void)
{
	return (int)read_number("/proc/thread-self", "stat", "", 0);
}

int machine_thread_count(void)
{
	return (int)read_number("/proc/self", "status", "Threads:", 0);
}

bool machine_child_is_exiting(int pid)
{
	char text[256];

	return read_stat(pid, text, sizeof(text)) &&
	       strtol(stat_field(text, STAT_PARENT), NULL, 10) == getpid() &&
	       (strtoul(stat_field(text, STAT_FLAGS), NULL, 10) & PF_EXITING);
}

/* sysconf() can give the sum over a package's caches. */
uint64_t machine_cache_bytes(void)
{
	return KIB * read_number("/sys/devices/system/cpu/cpu0/cache/index3", "size", "", 0);
}

struct machine_kind machine_kind(void)
{
	/* Those of x86, arm64, POWER and RISC-V. A hypervisor may give many models one name. */
	static const char *const keys[] = { "\nmodel name\t", "\ncpu family\t",
					    "\nmodel\t\t",    "\nCPU implementer\t",
					    "\nCPU part\t",   "\ncpu\t",
					    "\nuarch\t" };
	struct machine_kind kind = { "" };
	char text[2048] = "";

	read_text("/proc", "cpuinfo", text, sizeof(text));
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		const char *at = strstr(text, keys[i]);

		/* Only these words and single blanks, so that it reads back from a file as it is. */
		for (at = at ? strchr(at, ':') : NULL; at && *at && *at != '\n';) {
			int length = (int)strcspn(at, " \t\r\n:#|\"'");

			if (length)
				append(kind.text, 96, "%s%.*s", *kind.text ? " " : "", length, at);
			at += length ?: 1;
		}
	}
	append(kind.text, sizeof(kind.text), "%s, %ld CPUs", *kind.text ? "" : "unknown",
	       sysconf(_SC_NPROCESSORS_ONLN));
	return kind;
}

bool machine_is_traced(void)
{
	return read_number("/proc/thread-self", "status", "TracerPid:", 0);
}

bool machine_is_valgrind(void)
{
	bool found;

	pthread_mutex_lock(&environment_lock);
	found = strstr(getenv("LD_PRELOAD") ?: "", "vgpreload");
	pthread_mutex_unlock(&environment_lock);
	return found;
}

int machine_node(void)
{
	unsigned int node;

	return syscall(SYS_getcpu, NULL, &node, NULL) ? -1 : (int)node;
}

uint64_t machine_address_room(void)
{
	uint64_t limit = machine_rlimit(RLIMIT_AS), pages;

	if (limit == NO_LIMIT)
		return NO_LIMIT;
	pages = read_number("/proc/thread-self", "statm", "", 0);
	return limit - min_u64(limit, pages * (uint64_t)sysconf(_SC_PAGESIZE));
}

uint64_t machine_descriptor_limit(int count)
{
	int fd = 0;

	while (count > 0)
		count -= fcntl(fd++, F_GETFD) < 0;
	return (uint64_t)fd;
}

uint64_t machine_raise_descriptor_limit(uint64_t wanted)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_cur < wanted) {
		/* On top of the soft limit, which the program may be counting on. */
		limit.rlim_cur = min_u64(limit.rlim_cur + wanted, limit.rlim_max);
		setrlimit(RLIMIT_NOFILE, &limit);
	}
	return machine_rlimit(RLIMIT_NOFILE);
}

uint64_t machine_rlimit(int resource)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) || limit.rlim_cur == RLIM_INFINITY)
		return NO_LIMIT;
	return limit.rlim_cur;
}

uint64_t machine_pinned(void)
{
	return read_number("/proc/thread-self", "status", "VmPin:", 0) * KIB;
}

/* The root of a container has the capability too, but there it lifts no limit. */
static bool may_lock_anything(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return !syscall(SYS_capget, &header, data) && (data[0].effective & 1U << CAP_IPC_LOCK) &&
	       machine_namespace("user") == FIRST_USER_NAMESPACE;
}

uint64_t machine_pin_share(void)
{
	uint64_t limit = machine_rlimit(RLIMIT_MEMLOCK);

	if (limit == NO_LIMIT || may_lock_anything())
		return NO_LIMIT;
	return limit < AMPLE_MEMLOCK ? 0 : limit / 4;
}
