// SPDX-License-Identifier: MIT
/* --doctor: what keeps jobs on this machine from the device, huge pages, pins and DMA. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/machine.h"
#include "base/text.h"
#include "module.h"
#include "shmemtool.h"

#define SHMEM_ENABLED "/sys/kernel/mm/transparent_hugepage/shmem_enabled"
#define SHMEM_ENABLED_2M "/sys/kernel/mm/transparent_hugepage/hugepages-2048kB/shmem_enabled"
#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define SIG_ENFORCE "/sys/module/module/parameters/sig_enforce"
#define UDEV_REMEDY \
	"create the group shmem, install 60-shmemdev.rules in /etc/udev/rules.d, and load the module again"

struct patient {
	bool loaded;
	json_object *settings; /* NULL without the module */
	json_object *channels;
	char name[32], path[40];
};

static void passes(json_object *check, const char *finding)
{
	put_text(check, "result", "ok");
	put_text(check, "finding", "%s", finding);
}

/* A "problem" keeps jobs from the device; a "warning" only from its best. */
static PRINTF(4, 5) void fails(json_object *check, const char *result, const char *finding,
			       const char *remedy, ...)
{
	char text[256] = "";
	va_list args;

	va_start(args, remedy);
	vappend(text, sizeof(text), remedy, args);
	va_end(args);
	put_text(check, "result", "%s", result);
	put_text(check, "finding", "%s", finding);
	put_text(check, "remedy", "%s", text);
}

/* Leaves @text all zeros if the file cannot be read. */
static void read_file(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	memset(text, 0, size);
	if (fd < 0)
		return;
	if (read(fd, text, size - 1) < 0)
		*text = '\0';
	close(fd);
}

static bool is_off(const struct patient *patient, const char *feature)
{
	return patient->settings && !get_number(patient->settings, feature);
}

static void check_module(json_object *check, const struct patient *patient)
{
	if (patient->loaded)
		passes(check, "shmemdev is loaded");
	else
		fails(check, "problem", "shmemdev is not loaded, so jobs run on memfd",
		      LOAD_REMEDY " (after sudo make dkms-install in the source tree)");
}

static void check_permissions(json_object *check, const struct patient *patient)
{
	int fd = open(patient->path, O_RDWR | O_CLOEXEC), err = errno;
	char finding[128] = "";
	struct stat node;

	if (fd >= 0) {
		close(fd);
		passes(check, "you can open the device");
		return;
	}
	append(finding, sizeof(finding), "cannot open %s: %s", patient->path, strerror(err));
	if (err == ENOENT)
		fails(check, "problem", finding, "%s",
		      patient->loaded ? "in a container, pass the device in (--device)" :
					"load the module");
	else if (err != EACCES)
		fails(check, "problem", finding,
		      "allow it in the container's or unit's device list");
	else if (stat(patient->path, &node) || !node.st_gid || (node.st_mode & 060) != 060)
		fails(check, "problem", finding, UDEV_REMEDY);
	else
		fails(check, "problem", finding, "sudo usermod -aG shmem $USER, and log in again");
}

static void check_memlock(json_object *check, const struct patient *patient)
{
	uint64_t share = machine_pin_share();
	char finding[160] = "";

	if (share)
		append(finding, sizeof(finding), "heaps of more than %s in all run unpinned",
		       size_words(share).text);
	else
		append(finding, sizeof(finding), "heaps run unpinned");
	append(finding, sizeof(finding), ", or with SHMEMDEV_PIN=on those of more than %s",
	       size_words(machine_rlimit(RLIMIT_MEMLOCK)).text);
	if (is_off(patient, "pinning"))
		fails(check, "warning", "pinning is turned off", "sudo shmemtool -K %s pinning on",
		      patient->name);
	else if (share >= machine_memory())
		passes(check, "heaps of any size can be pinned");
	else
		fails(check, "warning", finding,
		      "add '@shmem - memlock unlimited' to /etc/security/limits.conf, and log in again");
}

static void check_huge_pages(json_object *check, const struct patient *patient)
{
	char policy[128], policy_2m[128];

	read_file(SHMEM_ENABLED, policy, sizeof(policy));
	read_file(SHMEM_ENABLED_2M, policy_2m, sizeof(policy_2m));
	if (!*policy)
		fails(check, "warning", "the kernel shows no transparent huge pages",
		      "use a kernel with CONFIG_TRANSPARENT_HUGEPAGE");
	else if (strstr(policy, "[deny]"))
		fails(check, "warning", "they are denied to all shared memory",
		      "echo never | sudo tee " SHMEM_ENABLED);
	else if (strstr(policy_2m, "[never]"))
		fails(check, "warning", "the 2 MiB size is denied to shared memory",
		      "echo inherit | sudo tee " SHMEM_ENABLED_2M);
	else if (prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) > 0)
		fails(check, "warning", "they are off for this process and its children",
		      "start jobs from a process that has not set PR_SET_THP_DISABLE");
	else if (is_off(patient, "huge_pages"))
		fails(check, "warning", "they are turned off on the device",
		      "sudo shmemtool -K %s huge-pages on", patient->name);
	else
		passes(check, "heaps can have 2 MiB pages");
}

/* How many files match @pattern and start with @text */
static size_t count_files(const char *pattern, const char *text)
{
	size_t count = 0;
	char start[32];
	glob_t found;

	if (glob(pattern, 0, NULL, &found))
		return 0;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		read_file(found.gl_pathv[i], start, sizeof(start));
		count += !strncmp(start, text, strlen(text));
	}
	globfree(&found);
	return count;
}

static bool has_retired_channel(const struct patient *patient)
{
	json_object *channel;

	for_each_item(channel, patient->channels)
		if (get_number(channel, "retired"))
			return true;
	return false;
}

static void check_dma(json_object *check, const struct patient *patient)
{
	if (has_retired_channel(patient))
		fails(check, "warning",
		      "a channel hung or failed its trial copies, and has been retired",
		      "unload the module, disable and enable the queue with accel-config, and load it again");
	else if (is_off(patient, "dma"))
		fails(check, "warning", "DMA is turned off", "sudo shmemtool -K %s dma on",
		      patient->name);
	else if (get_number(patient->settings, "dma_channels"))
		passes(check, "the device uses DMA channels");
	else if (patient->channels || count_files("/sys/class/dma/*/in_use", "0"))
		fails(check, "warning", "the device uses no DMA channel, though one is idle",
		      "if it can copy memory: sudo shmemtool -L %s dma 1", patient->name);
	else if (count_files("/sys/bus/dsa/devices/dsa*/state", ""))
		fails(check, "warning", "this machine has DSA, but no free queue of type kernel",
		      "make one with accel-config, as shmemtool(8) shows, then: sudo shmemtool -L %s dma 1",
		      patient->name);
	else
		passes(check, "no DMA channel is free, so the CPU copies");
}

static void check_secure_boot(json_object *check, const struct patient *patient)
{
	char variable[8], enforced[4];

	/* The variable's value follows four bytes of attributes. */
	read_file(SECURE_BOOT, variable, sizeof(variable));
	read_file(SIG_ENFORCE, enforced, sizeof(enforced));
	if (!variable[4] && *enforced != 'Y')
		passes(check, "off: modules need no signature");
	else if (patient->loaded)
		passes(check, "modules need a signature, and this one was accepted");
	else
		fails(check, "warning",
		      "the kernel loads only modules with a signature that it trusts",
		      "enrol DKMS's key with sudo mokutil --import /var/lib/dkms/mok.pub, and reboot");
}

static int run_doctor(const struct request *request)
{
	static const struct {
		const char *name;
		void (*run)(json_object *check, const struct patient *patient);
	} checks[] = {
		{ "module", check_module },   { "permissions", check_permissions },
		{ "memlock", check_memlock }, { "huge-pages", check_huge_pages },
		{ "dma", check_dma },	      { "secure-boot", check_secure_boot },
	};
	struct patient patient = { .loaded = module_is_loaded() };
	json_object *device = patient.loaded ? module_get_device(device_of(request)) : NULL;
	json_object *result = new_result(), *list = put(result, "checks", new_list());
	bool problem = false;

	patient.settings = get(device, "settings");
	patient.channels = get(device, "channels");
	snprintf(patient.name, sizeof(patient.name), "shmem%d", device_of(request));
	snprintf(patient.path, sizeof(patient.path), "/dev/%s", patient.name);
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		json_object *check = push(list, new_object());

		put_text(check, "check", "%s", checks[i].name);
		checks[i].run(check, &patient);
		problem |= has_text(check, "result", "problem");
	}
	json_object_put(device);
	emit(request, result);
	return problem ? EXIT_FAILURE : 0;
}

static void print_doctor(json_object *result)
{
	json_object *check;

	for_each_item(check, get(result, "checks")) {
		printf("%-12s %-8s %s\n", get_text(check, "check"), get_text(check, "result"),
		       get_text(check, "finding"));
		if (get(check, "remedy"))
			printf("%-12s %-8s %s\n", "", "remedy:", get_text(check, "remedy"));
	}
}

const struct command doctor_command = { run_doctor, print_doctor };
