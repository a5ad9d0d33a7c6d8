/* SPDX-License-Identifier: MIT */
/* Values of a type that is known only at run time, so that one model serves every type. */
#ifndef CONFORMANCE_VALUE_H
#define CONFORMANCE_VALUE_H

#include <complex.h>
#include <stddef.h>
#include <stdint.h>

enum kind {
	UNSIGNED,
	SIGNED,
	REAL,
	COMPLEX
};

struct type {
	size_t size;
	enum kind kind;
};

#define SIGNEDNESS(T) ((long double)(T)(-1) < 0 ? SIGNED : UNSIGNED)
#define KIND(T) ((T)I != 0 ? COMPLEX : (T)0.5 != 0 ? REAL : SIGNEDNESS(T))
/* clang-format off */
#define TYPE(T) { sizeof(T), KIND(T) }
/* clang-format on */

/* Holds every value of every type exactly: long double has 64 digits or more on our targets. */
typedef long double _Complex number;

number load(struct type type, const void *from);
/* Integers wrap around to the type's width. */
void store(struct type type, void *to, number value);
uint64_t load_bits(size_t size, const void *from);
void store_bits(size_t size, void *to, uint64_t bits);
/* Stores a pseudo-random value that needs the type's whole width. */
void store_sample(struct type type, void *to, uint64_t random);

#endif
