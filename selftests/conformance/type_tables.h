/* SPDX-License-Identifier: MIT */
/*
 * The standard's type tables, as X(TYPENAME, TYPE, ...). They share nothing with the library's,
 * so that a type missing there fails to compile here.
 */
#ifndef CONFORMANCE_TYPE_TABLES_H
#define CONFORMANCE_TYPE_TABLES_H

#define SIGNED_AMO_TYPES(X, ...)   \
	X(int, int, __VA_ARGS__)   \
	X(long, long, __VA_ARGS__) \
	X(longlong, long long, __VA_ARGS__)

#define BITWISE_AMO_TYPES(X, ...)                     \
	X(uint, unsigned int, __VA_ARGS__)            \
	X(ulong, unsigned long, __VA_ARGS__)          \
	X(ulonglong, unsigned long long, __VA_ARGS__) \
	X(int32, int32_t, __VA_ARGS__)                \
	X(int64, int64_t, __VA_ARGS__)                \
	X(uint32, uint32_t, __VA_ARGS__)              \
	X(uint64, uint64_t, __VA_ARGS__)

/* The signed types are an extension. */
#define ALL_BITWISE_AMO_TYPES(X, ...)    \
	SIGNED_AMO_TYPES(X, __VA_ARGS__) \
	BITWISE_AMO_TYPES(X, __VA_ARGS__)

#define STANDARD_AMO_TYPES(X, ...)        \
	SIGNED_AMO_TYPES(X, __VA_ARGS__)  \
	BITWISE_AMO_TYPES(X, __VA_ARGS__) \
	X(size, size_t, __VA_ARGS__)      \
	X(ptrdiff, ptrdiff_t, __VA_ARGS__)

#define FLOAT_AMO_TYPES(X, ...)      \
	X(float, float, __VA_ARGS__) \
	X(double, double, __VA_ARGS__)

#define EXTENDED_AMO_TYPES(X, ...)         \
	STANDARD_AMO_TYPES(X, __VA_ARGS__) \
	FLOAT_AMO_TYPES(X, __VA_ARGS__)

/* The standard has shorts for one variable only; the library also has them for sets. */
#define WAIT_TYPES(X, ...)                 \
	STANDARD_AMO_TYPES(X, __VA_ARGS__) \
	X(short, short, __VA_ARGS__)       \
	X(ushort, unsigned short, __VA_ARGS__)

#define OLD_INTEGER_TYPES(X, ...)        \
	SIGNED_AMO_TYPES(X, __VA_ARGS__) \
	X(short, short, __VA_ARGS__)

#define REAL_TYPES(X, ...)              \
	FLOAT_AMO_TYPES(X, __VA_ARGS__) \
	X(longdouble, long double, __VA_ARGS__)

#define COMPLEX_TYPES(X, ...)                    \
	X(complexf, float _Complex, __VA_ARGS__) \
	X(complexd, double _Complex, __VA_ARGS__)

#define BITWISE_REDUCE_TYPES(X, ...)           \
	BITWISE_AMO_TYPES(X, __VA_ARGS__)      \
	X(uchar, unsigned char, __VA_ARGS__)   \
	X(ushort, unsigned short, __VA_ARGS__) \
	X(int8, int8_t, __VA_ARGS__)           \
	X(int16, int16_t, __VA_ARGS__)         \
	X(uint8, uint8_t, __VA_ARGS__)         \
	X(uint16, uint16_t, __VA_ARGS__)       \
	X(size, size_t, __VA_ARGS__)

/* Also the types of the max and min reductions. */
#define RMA_TYPES(X, ...)                    \
	OLD_INTEGER_TYPES(X, __VA_ARGS__)    \
	BITWISE_REDUCE_TYPES(X, __VA_ARGS__) \
	REAL_TYPES(X, __VA_ARGS__)           \
	X(char, char, __VA_ARGS__)           \
	X(schar, signed char, __VA_ARGS__)   \
	X(ptrdiff, ptrdiff_t, __VA_ARGS__)

#define SUM_TYPES(X, ...)         \
	RMA_TYPES(X, __VA_ARGS__) \
	COMPLEX_TYPES(X, __VA_ARGS__)

#define OLD_MAX_TYPES(X, ...)             \
	OLD_INTEGER_TYPES(X, __VA_ARGS__) \
	REAL_TYPES(X, __VA_ARGS__)

#define OLD_SUM_TYPES(X, ...)         \
	OLD_MAX_TYPES(X, __VA_ARGS__) \
	COMPLEX_TYPES(X, __VA_ARGS__)

#endif
