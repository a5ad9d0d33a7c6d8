// SPDX-License-Identifier: MIT
/* Where a tuning file is, and how it is read and replaced. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/parse.h"
#include "base/tuning.h"
#include "base/vars.h"

#define PLACE "shmemdev/tuning"

static enum tuning_outcome complain(struct tuning_file *file, const char *words)
{
	snprintf(file->complaint, sizeof(file->complaint), "%s", words);
	return TUNING_REFUSED;
}

static enum tuning_outcome read_open(struct tuning_file *file, int fd)
{
	enum tuning_outcome outcome = TUNING_REFUSED;
	struct stat status;
	size_t length = 0;
	ssize_t got = 1;
	char *text;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return complain(file, "it is not a regular file");
	text = malloc(TUNING_FILE_BYTES + 1);
	while (text && length <= TUNING_FILE_BYTES && (got > 0 || (got && errno == EINTR))) {
		got = read(fd, text + length, TUNING_FILE_BYTES + 1 - length);
		length += got > 0 ? (size_t)got : 0;
	}
	if (!text || got < 0)
		complain(file, strerror(errno));
	else if (length > TUNING_FILE_BYTES)
		complain(file, "it is longer than 64 KiB");
	else if (tuning_parse(file, text, length, machine_kind().text))
		outcome = TUNING_TAKEN;
	free(text);
	return outcome;
}

/* A path that leads through a folder which is closed to us, as another user's home is, is absent. */
static enum tuning_outcome read_path(struct tuning_file *file, const char *path)
{
	/* Opening a FIFO would wait for a writer. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY), err = errno;
	enum tuning_outcome outcome;

	*file = (struct tuning_file){ default_tuning };
	if (fd < 0) {
		complain(file, strerror(err));
		return err == ENOENT || err == ENOTDIR || faccessat(AT_FDCWD, path, F_OK, 0) ?
			       TUNING_ABSENT :
			       TUNING_REFUSED;
	}
	outcome = read_open(file, fd);
	close(fd);
	return outcome;
}

/* The XDG specification has a relative path ignored. */
static bool users_path(char path[TUNING_PATH_BYTES])
{
	const char *config, *home;
	int length = TUNING_PATH_BYTES;

	pthread_mutex_lock(&environment_lock);
	config = secure_getenv("XDG_CONFIG_HOME");
	home = secure_getenv("HOME");
	if (config && *config == '/')
		length = snprintf(path, TUNING_PATH_BYTES, "%s/" PLACE, config);
	else if (home && *home == '/')
		length = snprintf(path, TUNING_PATH_BYTES, "%s/.config/" PLACE, home);
	pthread_mutex_unlock(&environment_lock);
	return length < TUNING_PATH_BYTES;
}

static bool names_a_file(const struct vars *vars)
{
	return vars->tuning.set && !parse_is_off(vars->tuning.text);
}

enum tuning_outcome tuning_load(struct tuning_file *file, const struct vars *vars,
				char path[TUNING_PATH_BYTES])
{
	enum tuning_outcome outcome = TUNING_ABSENT;

	if (names_a_file(vars)) {
		snprintf(path, TUNING_PATH_BYTES, "%s", vars->tuning.text);
		return read_path(file, path) ?: TUNING_REFUSED;
	}
	if (!vars->tuning.set && users_path(path))
		outcome = read_path(file, path);
	if (!vars->tuning.set && !outcome) {
		snprintf(path, TUNING_PATH_BYTES, "/etc/" PLACE);
		outcome = read_path(file, path);
	}
	if (!outcome)
		*file = (struct tuning_file){ default_tuning };
	return outcome;
}

/* What goes wrong here shows when the file is made. */
static void make_folders(char *path)
{
	for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
}

/* A reader sees the old file or all of the new. With no @text it only tries. Returns an errno. */
static int replace(char *path, const struct stat *old, const char *text)
{
	char beside[PATH_MAX + 32];
	FILE *stream;
	int err = 0;

	make_folders(path);
	snprintf(beside, sizeof(beside), "%s.%llx", path,
		 (unsigned long long)hash_mix(clock_now(), (uint64_t)getpid()));
	stream = fopen(beside, "wxe");
	if (!stream)
		return errno;
	if ((old && fchmod(fileno(stream), old->st_mode & 0777)) ||
	    (text && (fputs(text, stream) < 0 || fflush(stream) || fsync(fileno(stream)))))
		err = errno;
	if (fclose(stream) && !err)
		err = errno;
	if (text && !err && rename(beside, path))
		err = errno;
	if (err || !text)
		unlink(beside);
	return err;
}

static bool merge(struct tuning *tuning, const char **notes, const struct shmemx_finding *findings,
		  int count)
{
	for (int i = 0; i < TUNABLE_COUNT; i++)
		notes[i] =
			tuning->values[i] != default_tuning.values[i] ? "kept from before" : NULL;
	for (int i = 0; i < count; i++) {
		int index = findings[i].name ? tunable_find(findings[i].name) : -1;

		if (index < 0 || !tunable_admits(index, findings[i].value))
			return false;
		tuning->values[index] = findings[i].value;
		notes[index] = findings[i].note;
	}
	return true;
}

bool tuning_save(const struct vars *vars, const char *path, const char *heading,
		 const struct shmemx_finding *findings, int count, char *report, size_t size)
{
	char users[TUNING_PATH_BYTES], target[PATH_MAX], text[8 * KIB];
	const char *notes[TUNABLE_COUNT];
	struct tuning_file old;
	struct stat status;
	bool exists;
	int err;

	path = path ?: names_a_file(vars) ? vars->tuning.text : users_path(users) ? users : NULL;
	if (!path || !*path || strlen(path) >= TUNING_PATH_BYTES) {
		snprintf(report, size, "%s",
			 path ? "the file's name is empty or too long" :
				"neither XDG_CONFIG_HOME nor HOME gives the file a place");
		return false;
	}
	/* A symbolic link stays one. */
	if (!realpath(path, target))
		snprintf(target, sizeof(target), "%s", path);
	exists = !lstat(target, &status);
	read_path(&old, target);
	if (exists && !old.marked) {
		snprintf(report, size, "%s is no tuning file, and is left alone: %s", path,
			 old.complaint);
		return false;
	}
	if (!merge(&old.tuning, notes, findings, findings ? count : 0)) {
		snprintf(report, size, "a setting is unknown or out of its range");
		return false;
	}
	tuning_format(text, sizeof(text), &old.tuning, machine_kind().text, heading, notes);
	err = replace(target, exists ? &status : NULL, findings ? text : NULL);
	if (err)
		snprintf(report, size, "cannot write %s: %s", path, strerror(err));
	else
		snprintf(report, size, "%s", path);
	return !err;
}
