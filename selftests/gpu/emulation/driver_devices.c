// SPDX-License-Identifier: MIT
/* The test driver's GPUs and contexts. */
#include <stdio.h>
#include <string.h>

#include "driver.h"

#define MOST_GPUS 8
#define MOST_PUSHED 4

#define EXISTS(gpu) REFUSE_UNLESS((gpu) >= 0 && (gpu) < gpus, CUDA_ERROR_INVALID_DEVICE)
#define STARTED() REFUSE_UNLESS(gpus, CUDA_ERROR_NOT_INITIALIZED)

static int gpus;
static char contexts[MOST_GPUS];
static __thread CUcontext stack[1 + MOST_PUSHED];
static __thread int pushed;

int current_gpu(void)
{
	return stack[pushed] ? (int)((char *)stack[pushed] - contexts) : -1;
}

int may_map(int gpu, int owner)
{
	return gpu >= 0 && gpu < gpus && (gpu == owner || !setting("TEST_NO_PEERS", 0));
}

CUresult cuInit(unsigned int flags)
{
	const char *visible = getenv("CUDA_VISIBLE_DEVICES");

	VALID(!flags && setting("TEST_GPUS", 1) <= MOST_GPUS);
	if (!gpus)
		gpus = visible && !*visible ? 0 : setting("TEST_GPUS", 1);
	return gpus ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version)
{
	*version = setting("TEST_DRIVER_VERSION", 13000);
	return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text)
{
	*text = error == CUDA_ERROR_NO_DEVICE	  ? "no CUDA-capable device is detected" :
		error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" :
		error == CUDA_ERROR_INVALID_VALUE ? "invalid argument" :
						    "the test driver has refused it";
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
	STARTED();
	*count = gpus;
	return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *gpu, int ordinal)
{
	STARTED();
	EXISTS(ordinal);
	*gpu = ordinal;
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice gpu)
{
	EXISTS(gpu);
	snprintf(name, size, "Test GPU");
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice gpu)
{
	EXISTS(gpu);
	*uuid = (CUuuid){ .bytes[15] = (char)(1 + gpu) };
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice gpu)
{
	EXISTS(gpu);
	*value = attribute != CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED;
	return CUDA_SUCCESS;
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice gpu, CUdevice peer)
{
	EXISTS(gpu);
	EXISTS(peer);
	*can = gpu != peer && may_map(gpu, peer);
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attribute, CUdevice gpu,
				 CUdevice peer)
{
	EXISTS(gpu);
	EXISTS(peer);
	REFUSE_UNLESS(gpu != peer, CUDA_ERROR_INVALID_DEVICE);
	VALID(attribute == CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED);
	*value = may_map(gpu, peer) && !setting("TEST_NO_PEER_ATOMICS", 0);
	return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice gpu)
{
	STARTED();
	EXISTS(gpu);
	*context = (CUcontext)&contexts[gpu];
	return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice gpu)
{
	EXISTS(gpu);
	return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
	STARTED();
	*context = stack[pushed];
	return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
	STARTED();
	stack[pushed] = context;
	return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context)
{
	VALID(context && pushed < MOST_PUSHED);
	stack[++pushed] = context;
	return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context)
{
	REFUSE_UNLESS(pushed, CUDA_ERROR_INVALID_CONTEXT);
	*context = stack[pushed--];
	return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *gpu)
{
	IN_CONTEXT();
	*gpu = current_gpu();
	return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
	IN_CONTEXT();
	return CUDA_SUCCESS;
}
