/* SPDX-License-Identifier: MIT */
/* The driver's interface for the tests: what the plug-in calls, and a few calls more. */
#ifndef SELFTESTS_CUDA_H
#define SELFTESTS_CUDA_H

#include "../../../libshmemdev/plugin/modules/cuda_driver.h"

enum {
	CUDA_ERROR_NOT_INITIALIZED = 3,
	CUDA_ERROR_INVALID_DEVICE = 101,
	CUDA_ERROR_INVALID_CONTEXT = 201,
	CUDA_ERROR_NOT_FOUND = 500,
	CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED = 712,
	CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED = 713,
	CU_MEMORYTYPE_HOST = 1,
	CU_MEMORYTYPE_DEVICE = 2,
	CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2,
};

#ifdef __cplusplus
extern "C" {
#endif

CUresult cuCtxSetCurrent(CUcontext context);
CUresult cuCtxSynchronize(void);
CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes);
CUresult cuMemFree_v2(CUdeviceptr address);
CUresult cuPointerGetAttribute(void *value, int attribute, CUdeviceptr address);

/* Only the test driver has this: the allocations, reservations and registrations that exist. */
int test_driver_live(void) __attribute__((weak));

#ifdef __cplusplus
}
#endif

#endif
