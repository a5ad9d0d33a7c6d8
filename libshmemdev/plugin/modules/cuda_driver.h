/* SPDX-License-Identifier: MIT */
/*
 * The part of CUDA's driver interface that the plug-in uses, so that it builds without CUDA. When
 * <cuda.h> has been included first, as by selftests/gpu/nvcc_test.sh, this checks itself against that.
 */
#ifndef SHMEMDEV_CUDA_DRIVER_H
#define SHMEMDEV_CUDA_DRIVER_H

#include <assert.h>
#include <stddef.h>

/* clang-format off */
#define CUDA_CONSTANTS(X) \
	X(CUDA_SUCCESS, 0) X(CUDA_ERROR_INVALID_VALUE, 1) X(CUDA_ERROR_OUT_OF_MEMORY, 2) \
	X(CUDA_ERROR_NO_DEVICE, 100) \
	X(CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED, 86) \
	X(CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, 91) \
	X(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 102) \
	X(CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED, 103) \
	X(CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED, 3) \
	X(CU_MEM_ACCESS_FLAGS_PROT_READWRITE, 3) X(CU_MEM_ALLOCATION_TYPE_PINNED, 1) \
	X(CU_MEM_ALLOC_GRANULARITY_MINIMUM, 0) X(CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 1) \
	X(CU_MEM_LOCATION_TYPE_DEVICE, 1) X(CU_MEMHOSTREGISTER_PORTABLE, 1) \
	X(CU_MEMHOSTREGISTER_DEVICEMAP, 2) X(CU_MEMORYTYPE_UNIFIED, 4) X(CU_STREAM_NON_BLOCKING, 1)

#define CUDA_CALLS(X) \
	X(cuInit, unsigned int) \
	X(cuDriverGetVersion, int *) \
	X(cuGetErrorString, CUresult, const char **) \
	X(cuDeviceGetCount, int *) \
	X(cuDeviceGet, CUdevice *, int) \
	X(cuDeviceGetName, char *, int, CUdevice) \
	X(cuDeviceGetUuid_v2, CUuuid *, CUdevice) \
	X(cuDeviceGetAttribute, int *, CUdevice_attribute, CUdevice) \
	X(cuDeviceCanAccessPeer, int *, CUdevice, CUdevice) \
	X(cuDeviceGetP2PAttribute, int *, CUdevice_P2PAttribute, CUdevice, CUdevice) \
	X(cuDevicePrimaryCtxRetain, CUcontext *, CUdevice) \
	X(cuDevicePrimaryCtxRelease_v2, CUdevice) \
	X(cuCtxGetCurrent, CUcontext *) \
	X(cuCtxGetDevice, CUdevice *) \
	X(cuCtxPushCurrent_v2, CUcontext) \
	X(cuCtxPopCurrent_v2, CUcontext *) \
	X(cuMemGetAddressRange_v2, CUdeviceptr *, size_t *, CUdeviceptr) \
	X(cuMemGetInfo_v2, size_t *, size_t *) \
	X(cuMemGetAllocationGranularity, size_t *, const CUmemAllocationProp *, \
	  CUmemAllocationGranularity_flags) \
	X(cuMemAddressReserve, CUdeviceptr *, size_t, size_t, CUdeviceptr, unsigned long long) \
	X(cuMemAddressFree, CUdeviceptr, size_t) \
	X(cuMemCreate, CUmemGenericAllocationHandle *, size_t, const CUmemAllocationProp *, \
	  unsigned long long) \
	X(cuMemRelease, CUmemGenericAllocationHandle) \
	X(cuMemRetainAllocationHandle, CUmemGenericAllocationHandle *, void *) \
	X(cuMemExportToShareableHandle, void *, CUmemGenericAllocationHandle, \
	  CUmemAllocationHandleType, unsigned long long) \
	X(cuMemImportFromShareableHandle, CUmemGenericAllocationHandle *, void *, \
	  CUmemAllocationHandleType) \
	X(cuMemMap, CUdeviceptr, size_t, size_t, CUmemGenericAllocationHandle, unsigned long long) \
	X(cuMemSetAccess, CUdeviceptr, size_t, const CUmemAccessDesc *, size_t) \
	X(cuMemUnmap, CUdeviceptr, size_t) \
	X(cuMemHostRegister_v2, void *, size_t, unsigned int) \
	X(cuMemHostUnregister, void *) \
	X(cuMemHostGetDevicePointer_v2, CUdeviceptr *, void *, unsigned int) \
	X(cuStreamCreate, CUstream *, unsigned int) \
	X(cuStreamSynchronize, CUstream) \
	X(cuStreamDestroy_v2, CUstream) \
	X(cuMemcpy, CUdeviceptr, CUdeviceptr, size_t) \
	X(cuMemcpyAsync, CUdeviceptr, CUdeviceptr, size_t, CUstream) \
	X(cuMemcpy2DAsync_v2, const CUDA_MEMCPY2D *, CUstream) \
	X(cuMemsetD8Async, CUdeviceptr, unsigned char, size_t, CUstream) \
	X(cuModuleLoadData, CUmodule *, const void *) \
	X(cuModuleUnload, CUmodule) \
	X(cuModuleGetFunction, CUfunction *, CUmodule, const char *) \
	X(cuModuleGetGlobal_v2, CUdeviceptr *, size_t *, CUmodule, const char *) \
	X(cuLaunchKernel, CUfunction, unsigned int, unsigned int, unsigned int, unsigned int, \
	  unsigned int, unsigned int, unsigned int, CUstream, void **, void **) \
	X(cuFuncGetModule, CUmodule *, CUfunction) \
	X(cuModuleGetFunctionCount, unsigned int *, CUmodule) \
	X(cuModuleEnumerateFunctions, CUfunction *, unsigned int, CUmodule) \
	X(cuFuncLoad, CUfunction)

#define CUDA_DEFINE(name, value) name = (value),
#define CUDA_COMPARE(name, value) static_assert((name) == (value), #name);
#define CUDA_DECLARE(name, ...) CUresult name(__VA_ARGS__);
/* clang-format on */

#ifdef CUDA_VERSION

CUDA_CONSTANTS(CUDA_COMPARE)

#else

enum {
	CUDA_CONSTANTS(CUDA_DEFINE)
};

typedef int CUresult, CUdevice, CUdevice_attribute, CUdevice_P2PAttribute;
typedef int CUmemAllocationGranularity_flags, CUmemAllocationHandleType;
typedef unsigned long long CUdeviceptr, CUmemGenericAllocationHandle;
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;

typedef struct {
	char bytes[16];
} CUuuid;

typedef struct {
	int type, id;
} CUmemLocation;

typedef struct {
	int type, requestedHandleTypes;
	CUmemLocation location;
	void *unused[2];
} CUmemAllocationProp;

typedef struct {
	CUmemLocation location;
	int flags;
} CUmemAccessDesc;

typedef struct {
	size_t srcXInBytes, srcY;
	int srcMemoryType;
	const void *srcHost;
	CUdeviceptr srcDevice;
	void *srcArray;
	size_t srcPitch, dstXInBytes, dstY;
	int dstMemoryType;
	void *dstHost;
	CUdeviceptr dstDevice;
	void *dstArray;
	size_t dstPitch, WidthInBytes, Height;
} CUDA_MEMCPY2D;

#endif

#define CUDA_AT(type, member, offset) static_assert(offsetof(type, member) == (offset), #member)

#ifdef __LP64__
static_assert(sizeof(CUmemAllocationProp) == 32 && sizeof(CUmemAccessDesc) == 12, "sizes");
CUDA_AT(CUmemAllocationProp, requestedHandleTypes, 4);
CUDA_AT(CUmemAllocationProp, location.id, 12);
CUDA_AT(CUmemAccessDesc, flags, 8);
CUDA_AT(CUDA_MEMCPY2D, srcMemoryType, 16);
CUDA_AT(CUDA_MEMCPY2D, srcDevice, 32);
CUDA_AT(CUDA_MEMCPY2D, srcPitch, 48);
CUDA_AT(CUDA_MEMCPY2D, dstMemoryType, 72);
CUDA_AT(CUDA_MEMCPY2D, dstDevice, 88);
CUDA_AT(CUDA_MEMCPY2D, dstPitch, 104);
CUDA_AT(CUDA_MEMCPY2D, Height, 120);
#endif

#ifdef __cplusplus
extern "C" {
#endif

CUDA_CALLS(CUDA_DECLARE)

#ifdef __cplusplus
}
#endif

#endif
