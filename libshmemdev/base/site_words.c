// SPDX-License-Identifier: MIT
/* Call sites in words, with the names and lines that addr2line finds. */
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/site.h"
#include "base/text.h"

#define UNKNOWN "an unknown place"
#define NAME_BYTES 80
#define CALL_BYTES (2 * NAME_BYTES)
/* A frame can hold inlined calls. Of those, the innermost and the two outermost are kept. */
#define FRAME_CALLS 3
#define MOST_CALLS 8

struct call {
	char text[CALL_BYTES];
	bool after_gap, in_executable;
};

struct lookup {
	const struct site_frame *frame; /* NULL past the depth of its site */
	bool asked;
	char number[20];
	int count;
	struct call calls[FRAME_CALLS];
};

/* For each address in @argv, it answers with that, and a name and a place for each call there. */
static FILE *start_addr2line(char **argv, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	int ends[2], err;

	if (pipe2(ends, O_CLOEXEC))
		return NULL;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	err = posix_spawnp(pid, argv[0], &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (!err)
		return fdopen(ends[0], "r");
	close(ends[0]);
	return NULL;
}

/* Keeps the start of a line, less the arguments of C++ templates, which can fill a screen. */
static bool read_answer(FILE *answers, char text[NAME_BYTES])
{
	size_t used = 0;
	int c, nesting = 0;

	while ((c = getc(answers)) != EOF && c != '\n') {
		nesting -= c == '>' && nesting;
		if (!nesting && used + 1 < NAME_BYTES)
			text[used++] = (char)c;
		nesting += c == '<' && !memmem(text, used, "operator", strlen("operator"));
	}
	text[used] = '\0';
	return c != EOF;
}

static bool is_known(const char *answer)
{
	return *answer && !strstr(answer, "??") && !strstr(answer, ":?");
}

static void add_call(struct lookup *lookup, const char *function, const char *line)
{
	const char *suffix = strstr(line, " (discr") ?: strchr(line, '\0');
	char place[NAME_BYTES] = "";
	struct call *call;

	if (lookup->count == FRAME_CALLS) {
		lookup->calls[1] = lookup->calls[2];
		lookup->calls[1].after_gap = true;
		lookup->count--;
	}
	call = &lookup->calls[lookup->count++];
	*call = (struct call){ .in_executable = lookup->frame->in_executable };
	if (is_known(line))
		append(place, sizeof(place), "%.*s", (int)(suffix - line), line);
	else
		append(place, sizeof(place), "%.60s+%s", basename(lookup->frame->path),
		       lookup->number);
	if (is_known(function))
		append(call->text, sizeof(call->text), "%s (%s)", function, place);
	else
		append(call->text, sizeof(call->text), "%s", place);
}

/* Asks about @first, and all later frames in its file. @argv and @asked have room for them. */
static void ask(struct lookup *first, struct lookup *end, char **argv, struct lookup **asked)
{
	char function[NAME_BYTES], line[NAME_BYTES], *path = (char *)first->frame->path;
	int count = 0, answered = 0;
	FILE *answers;
	pid_t pid;

	argv[0] = "addr2line";
	argv[1] = "-aCfise";
	argv[2] = path;
	for (struct lookup *at = first; at < end; at++) {
		if (at > first && (!at->frame || strcmp(at->frame->path, path) != 0))
			continue;
		snprintf(at->number, sizeof(at->number), "%#" PRIx64, at->frame->offset);
		at->asked = true;
		argv[3 + count] = at->number;
		asked[count++] = at;
	}
	argv[3 + count] = NULL;
	/* It would read its options from a file whose name follows an @. */
	answers = *path == '@' ? NULL : start_addr2line(argv, &pid);
	if (!answers)
		return;
	while (read_answer(answers, function)) {
		if (!strncmp(function, "0x", 2))
			answered++;
		else if (read_answer(answers, line) && answered && answered <= count)
			add_call(asked[answered - 1], function, line);
	}
	fclose(answers);
	waitpid(pid, NULL, 0);
}

static bool join(struct call *const *calls, int count, struct site_words *words)
{
	*words->text = '\0';
	for (int i = 0; i < count; i++)
		append(words->text, sizeof(words->text), "%s%s%s",
		       calls[i]->after_gap ? SITE_LINK "..." : "", i ? SITE_LINK : "",
		       calls[i]->text);
	return strlen(words->text) + 1 < sizeof(words->text);
}

static void word_site(const struct site *site, struct lookup *lookups, struct site_words *words)
{
	struct call *calls[SITE_DEPTH * FRAME_CALLS];
	int count = 0;

	for (uint32_t i = 0; i < SITE_DEPTH && lookups[i].frame; i++) {
		if (!lookups[i].count)
			add_call(&lookups[i], "", "");
		lookups[i].calls->after_gap = i && i == site->gap;
		for (int j = 0; j < lookups[i].count; j++)
			calls[count++] = &lookups[i].calls[j];
	}
	/* What is too much goes from the inside of another library first, and then from the outside. */
	while (count && (!join(calls, count, words) || count > MOST_CALLS) && count > 2) {
		if (!calls[1]->in_executable && calls[count - 1]->in_executable) {
			for (int i = 1; i + 1 < count; i++)
				calls[i] = calls[i + 1];
			calls[1]->after_gap = true;
		}
		count--;
	}
}

void site_words_of(const struct site *sites, int count, struct site_words *words)
{
	size_t frames = (size_t)count * SITE_DEPTH;
	struct lookup *lookups = calloc(frames + 1, sizeof(*lookups));
	struct lookup **asked = calloc(frames + 1, sizeof(struct lookup *));
	char **argv = calloc(frames + 4, sizeof(*argv));

	for (int i = 0; i < count; i++)
		words[i] = (struct site_words){ UNKNOWN };
	if (lookups && asked && argv) {
		for (size_t i = 0; i < frames; i++)
			if (i % SITE_DEPTH < sites[i / SITE_DEPTH].depth)
				lookups[i].frame = &sites[i / SITE_DEPTH].frames[i % SITE_DEPTH];
		for (size_t i = 0; i < frames; i++)
			if (lookups[i].frame && !lookups[i].asked)
				ask(&lookups[i], lookups + frames, argv, asked);
		for (size_t i = 0; i < (size_t)count; i++)
			word_site(&sites[i], &lookups[i * SITE_DEPTH], &words[i]);
	}
	free(argv);
	free(asked);
	free(lookups);
}

struct site_words site_words(const struct site_stack *stack)
{
	struct site_words words;
	struct site site;

	site_of(stack, &site);
	site_words_of(&site, 1, &words);
	return words;
}

struct site_words site_words_at(const uint32_t offsets[SITE_DEPTH])
{
	struct site site = { 0 };
	struct site_words words;

	for (; site.depth < SITE_DEPTH && offsets[site.depth]; site.depth++) {
		site.frames[site.depth].offset = offsets[site.depth];
		site.frames[site.depth].in_executable = true;
		site_executable(site.frames[site.depth].path);
	}
	site_words_of(&site, 1, &words);
	return words;
}
