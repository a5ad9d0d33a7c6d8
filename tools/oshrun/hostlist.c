// SPDX-License-Identifier: MIT
#include "hostlist.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "util.h"

#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MOST_FILE_BYTES (16 * MIB)

/* Of pointers to "NAME" or "NAME:COUNT" */
static struct buffer listed;
/* The list then only chooses among the hosts of the file, which has their slots. */
static bool has_file;

static void add_text(struct buffer *buffer, const char *text)
{
	buffer_append(buffer, text, strlen(text));
}

static void require_name(const char *where, const char *name, size_t length)
{
	if (memchr(name, '[', length))
		die(STATUS_USAGE, "%s: '%.*s' is a range; name each host (scontrol show hostnames)",
		    where, (int)length, name);
	for (size_t i = 0; i < length; i++)
		if (!isgraph((unsigned char)name[i]) || strchr(",;\"'", name[i]) || *name == ':')
			die(STATUS_USAGE, "%s: '%.*s' is not one host; write it like node1:4",
			    where, (int)length, name);
}

void hostlist_add(const char *option, const char *list)
{
	char *rest = memcpy(allocate(strlen(list) + 1, 1), list, strlen(list) + 1), *name;
	size_t before = listed.size;

	while ((name = strsep(&rest, "," BLANKS "\r\n"))) {
		require_name(option, name, strlen(name));
		if (*name)
			buffer_append(&listed, (const char *)&name, sizeof(name));
	}
	if (listed.size == before)
		die(STATUS_USAGE, "%s needs a value", option);
}

/* Open MPI gives a bare name one slot. MPICH deals the PEs out, as its users then expect here. */
const char *hostlist_words(int npes, int per_host)
{
	static struct buffer words;
	const char **names = (const char **)listed.data;
	int count = (int)(listed.size / sizeof(*names));
	bool bare = !has_file;

	for (int i = 0; i < count; i++)
		bare &= !strchr(names[i], ':');
	for (int i = 0; i < count; i++) {
		int slots = per_host ?: npes / count + (i < npes % count);
		char suffix[16] = "";

		if (bare && slots > 1)
			append(suffix, sizeof(suffix), ":%d", slots);
		add_text(&words, names[i]);
		add_text(&words, suffix);
		buffer_append(&words, i + 1 < count ? "," : "", 1);
	}
	return words.data;
}

/* Returns whether it can be read again, which a pipe cannot. */
static bool read_whole(const char *option, const char *path, struct buffer *text)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat file;
	char block[4096];
	ssize_t size = -1;

	while (fd >= 0 && text->size <= MOST_FILE_BYTES &&
	       (size = read(fd, block, sizeof(block))) > 0)
		buffer_append(text, block, size);
	if (size || fstat(fd, &file))
		die(STATUS_USAGE, "%s: cannot read '%s': %s", option, path,
		    strerror(size > 0 ? EFBIG : errno));
	close(fd);
	if (text->size && memchr(text->data, '\0', text->size))
		die(STATUS_USAGE, "%s: '%s' is not plain text; save it as UTF-8", option, path);
	buffer_append(text, "", 1);
	return S_ISREG(file.st_mode);
}

/* Adds @line to @tidy, with MPICH's "NAME:COUNT" as "NAME slots=COUNT". False if it has no host. */
static bool tidy_line(const char *where, char *line, struct buffer *tidy)
{
	char *name = line + strspn(line, BLANKS), *end = name + strcspn(name, BLANKS "#");
	char *colon = memchr(name, ':', end - name), *slots = strcasestr(end, "slots");

	require_name(where, name, end - name);
	for (size_t i = 0; slots && i < strlen("slots"); i++)
		slots[i] = (char)tolower((unsigned char)slots[i]);
	/* An IPv6 address has several. */
	if (colon && !memchr(colon + 1, ':', end - colon - 1)) {
		buffer_append(tidy, line, colon - line);
		add_text(tidy, " slots=");
		line = colon + 1;
	}
	add_text(tidy, line);
	add_text(tidy, "\n");
	return end > name;
}

static struct buffer tidy_lines(const char *path, char *text)
{
	struct buffer tidy = { 0 };
	bool has_host = false;

	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		text += strlen(BYTE_ORDER_MARK);
	for (int number = 1; *text; number++) {
		char where[MESSAGE_MAX / 2] = "", *line = text, *end = line + strcspn(line, "\r\n");

		text = end + (strncmp(end, "\r\n", 2) ? !!*end : 2);
		*end = '\0';
		append(where, sizeof(where), "%s:%d", path, number);
		has_host |= tidy_line(where, line, &tidy);
	}
	if (!has_host)
		die(STATUS_USAGE, "'%s' names no host; write one on each line", path);
	return tidy;
}

/* The launcher inherits it, and nothing is left to remove. */
static char *copy_in_memory(const struct buffer *tidy)
{
	int fd = memfd_create("hostfile", 0);
	char *path;

	if (fd < 0 || write(fd, tidy->data, tidy->size) != (ssize_t)tidy->size ||
	    asprintf(&path, "/proc/self/fd/%d", fd) < 0)
		die(STATUS_FAILED, "cannot copy the hostfile: %s", strerror(errno));
	return path;
}

const char *hostlist_file(const char *option, const char *path)
{
	struct buffer text = { 0 }, lines = { 0 }, tidy;
	bool lasts = read_whole(option, path, &text);
	char *usable = NULL;

	has_file = true;
	buffer_append(&lines, text.data, text.size);
	tidy = tidy_lines(path, lines.data);
	/* The launcher's own messages then name the user's file. */
	if (lasts && tidy.size == text.size - 1 && !memcmp(tidy.data, text.data, tidy.size))
		usable = realpath(path, NULL);
	usable = usable ?: copy_in_memory(&tidy);
	free(text.data);
	free(lines.data);
	free(tidy.data);
	return usable;
}
