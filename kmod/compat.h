/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every difference between kernels. The other files are written for the newest interface.
 * HAVE_NAME is defined when probes/name.c compiles.
 */
#ifndef SHMEMDEV_COMPAT_H
#define SHMEMDEV_COMPAT_H

#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/module.h>

#include "probes.h"

#if !defined(CONFIG_64BIT) || !defined(CONFIG_TMPFS) || !defined(CONFIG_MMU_NOTIFIER)
#error "shmemdev needs a 64-bit kernel with CONFIG_TMPFS and CONFIG_MMU_NOTIFIER"
#endif

/* crypto_memneq() */
#ifdef HAVE_CRYPTO_UTILS_H
#include <crypto/utils.h>
#else
#include <crypto/algapi.h>
#endif

#ifndef HAVE_VFS_MMAP
#define vfs_mmap call_mmap
#endif

#ifdef HAVE_WRITABLE_VM_FLAGS
#define vm_flags_set(vma, flags) ((vma)->vm_flags |= (flags))
#endif

#ifdef HAVE_GUP_VMAS
#define pin_user_pages_remote(mm, start, nr_pages, flags, pages, locked) \
	pin_user_pages_remote(mm, start, nr_pages, flags, pages, NULL, locked)
#endif

/* The flags of shmem_file_setup_with_mnt() */
#ifdef HAVE_SHMEM_VMA_FLAGS
#define SHMEMDEV_NORESERVE mk_vma_flags(VMA_NORESERVE_BIT)
#else
#define SHMEMDEV_NORESERVE VM_NORESERVE
#endif

#ifndef HAVE_GENL_MCAST_CAP
#define GENL_MCAST_CAP_NET_ADMIN GENL_UNS_ADMIN_PERM
#endif

#ifdef HAVE_UNQUOTED_IMPORT_NS
#undef MODULE_IMPORT_NS
#define MODULE_IMPORT_NS(ns) MODULE_INFO(import_ns, ns)
#endif

#endif /* SHMEMDEV_COMPAT_H */
