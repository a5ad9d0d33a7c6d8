/* SPDX-License-Identifier: MIT */
/* For loops that the compiler is to vectorise. Their files are built with -O3. */
#ifndef SHMEMDEV_VECTOR_H
#define SHMEMDEV_VECTOR_H

/* GCC defines this itself. */
#ifdef __has_feature
#if __has_feature(thread_sanitizer) && !defined(__SANITIZE_THREAD__)
#define __SANITIZE_THREAD__
#endif
#endif

/* The loader picks the widest version that the CPU has, before a sanitizer is ready for it. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORISED
#endif

#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

#endif
