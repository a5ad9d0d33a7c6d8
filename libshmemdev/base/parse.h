/* SPDX-License-Identifier: MIT */
/*
 * Values as people type them. Blanks around a value and letter case do not matter, nor does the
 * locale. Each parser returns NULL, or what is wrong in words that can follow the value.
 */
#ifndef SHMEMDEV_PARSE_H
#define SHMEMDEV_PARSE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Copies @text without the blanks around it; false if it does not fit. */
bool parse_trim(const char *text, char *to, size_t size);

/* "1.5G", "1 GiB", ".5m", "1e9". As the specification asks, what follows the unit is ignored. */
const char *parse_size(const char *text, uint64_t *bytes);

/* A size, or "off" for SIZE_MAX, which nothing reaches */
const char *parse_threshold(const char *text, uint64_t *bytes);

/* "2", "2s", "1.5 min", "500ms", "1h": seconds unless a unit follows. "off" gives 0. */
const char *parse_duration(const char *text, uint64_t *ns);

const char *parse_count(const char *text, uint64_t *count);

/* Whether @text is one of "0", "no", "off" and "false". */
bool parse_is_off(const char *text);

const char *parse_switch(const char *text, uint64_t *on);

/* The place of @text among @choices, which are separated by "|", or -1. */
int parse_choice(const char *text, const char *choices);

/* Whether @a, of that length, and @b differ in one place only, by two letters at most. */
bool parse_is_near(const char *a, size_t a_length, const char *b);

#endif
