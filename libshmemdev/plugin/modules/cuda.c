// SPDX-License-Identifier: MIT
/* The GPU plug-in, on CUDA's driver, which it loads when it is first asked for. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cuda_apply.h"
#include "cuda_driver.h"
#include "plugin/gpu.h"
#include "plugin/load.h"

/* The first that can list a module's kernels */
#define OLDEST_DRIVER 12040

static_assert(OP_PUT == 0 && OP_FETCH == 2 && OP_SWAP == 3 && OP_COMPARE_SWAP == 4 && OP_ADD == 5 &&
		      OP_AND == 6 && OP_OR == 7 && OP_XOR == 8,
	      "apply_ptx has these numbers");

struct gpu {
	CUdevice device;
	CUcontext context;
	CUstream stream;
	CUmodule module;
	CUfunction apply;
	pthread_mutex_t lock; /* for @result */
	uint64_t *result; /* a registered page, where @apply leaves the old value */
	CUdeviceptr result_there; /* 0 until it is registered */
};

#define POINTER(name, ...) __typeof__(name) *name;

static struct {
	CUDA_CALLS(POINTER)
} cu;

static char trouble[300];

static void leave(const bool *entered)
{
	CUcontext ours;

	if (*entered)
		cu.cuCtxPopCurrent_v2(&ours);
}

/* Makes the GPU's context current until the function returns. If that fails, so does what follows. */
#define ENTER(gpu)                                                   \
	const bool entered __attribute__((cleanup(leave), unused)) = \
		!cu.cuCtxPushCurrent_v2((gpu)->context)

static const char *words(int err)
{
	const char *text = NULL;

	return cu.cuGetErrorString(err, &text) || !text ? "an unknown error" : text;
}

static void load_driver(void)
{
	void *driver = dlopen("libcuda.so.1", RTLD_NOW);
	const char *missing = NULL;
	int version = 0, err;

	if (!driver) {
		snprintf(trouble, sizeof(trouble), "NVIDIA's driver does not load: %s", dlerror());
		return;
	}
#define FIND(name, ...)                 \
	cu.name = dlsym(driver, #name); \
	missing = cu.name ? missing : #name;
	CUDA_CALLS(FIND)
	if (cu.cuDriverGetVersion && !cu.cuDriverGetVersion(&version) && version < OLDEST_DRIVER) {
		snprintf(trouble, sizeof(trouble),
			 "the driver is of CUDA %d.%d, and 12.4 or later is needed", version / 1000,
			 version % 1000 / 10);
		return;
	}
	err = missing ? 0 : cu.cuInit(0);
	if (missing)
		snprintf(trouble, sizeof(trouble), "libcuda.so.1 has no %s", missing);
	else if (err)
		snprintf(trouble, sizeof(trouble), "CUDA does not start: %s", words(err));
}

static const char *start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_driver);
	return *trouble ? trouble : NULL;
}

static bool has_context(void)
{
	CUcontext context = NULL;

	return !cu.cuCtxGetCurrent(&context) && context;
}

static int preload(void *kernel)
{
	unsigned int count = 0;
	CUfunction *all;
	CUmodule module;
	int err =
		cu.cuFuncGetModule(&module, kernel) ?: cu.cuModuleGetFunctionCount(&count, module);

	if (err || !count)
		return err;
	all = calloc(count, sizeof(CUfunction));
	err = all ? cu.cuModuleEnumerateFunctions(all, count, module) : CUDA_ERROR_OUT_OF_MEMORY;
	for (unsigned int i = 0; !err && i < count; i++)
		err = cu.cuFuncLoad(all[i]);
	free(all);
	return err;
}

static int set_variable(void *module, const char *name, const void *value, size_t bytes)
{
	CUdeviceptr there;
	size_t size;
	int err = cu.cuModuleGetGlobal_v2(&there, &size, module, name);

	if (err || size != bytes)
		return err ?: CUDA_ERROR_INVALID_VALUE;
	/* A copy from pageable memory may return before it has arrived. */
	return cu.cuMemcpy(there, (uintptr_t)value, bytes) ?: cu.cuStreamSynchronize(NULL);
}

static bool has(const struct gpu *gpu, CUdevice_attribute attribute)
{
	int value;

	return !cu.cuDeviceGetAttribute(&value, attribute, gpu->device) && value;
}

static CUmemAllocationProp memory_of(const struct gpu *gpu)
{
	return (CUmemAllocationProp){
		.type = CU_MEM_ALLOCATION_TYPE_PINNED,
		.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
		.location = { .type = CU_MEM_LOCATION_TYPE_DEVICE, .id = gpu->device },
	};
}

static int register_host(struct gpu *gpu, void *address, size_t bytes)
{
	ENTER(gpu);

	return cu.cuMemHostRegister_v2(address, bytes,
				       CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
}

static void unregister_host(struct gpu *gpu, void *address)
{
	ENTER(gpu);

	cu.cuMemHostUnregister(address);
}

static int learn(struct gpu *gpu, struct gpu_facts *facts)
{
	ENTER(gpu);
	CUmemAllocationProp memory = memory_of(gpu);
	size_t unused;
	CUuuid uuid;
	int err = cu.cuDeviceGetUuid_v2(&uuid, gpu->device) ?:
			  cu.cuMemGetInfo_v2(&unused, &facts->bytes);

	if (err)
		return err;
	memcpy(facts->uuid, uuid.bytes, sizeof(facts->uuid));
	facts->exports =
		has(gpu, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) &&
		has(gpu, CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED) &&
		!cu.cuMemGetAllocationGranularity(&facts->granule, &memory,
						  CU_MEM_ALLOC_GRANULARITY_MINIMUM);
	facts->uses_host_pointers =
		has(gpu, CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM);
	facts->has_host_atomics = has(gpu, CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED);
	return 0;
}

/* The kernel is loaded now, as loading it later would wait for a kernel that waits for it. */
static int equip(struct gpu *gpu)
{
	ENTER(gpu);
	size_t page = (size_t)getpagesize();

	gpu->result = aligned_alloc(page, page);
	if (!gpu->result)
		return CUDA_ERROR_OUT_OF_MEMORY;
	return register_host(gpu, gpu->result, page)					   ?:
		       cu.cuMemHostGetDevicePointer_v2(&gpu->result_there, gpu->result, 0) ?:
		       cu.cuStreamCreate(&gpu->stream, CU_STREAM_NON_BLOCKING)		   ?:
		       cu.cuModuleLoadData(&gpu->module, apply_ptx)			   ?:
		       cu.cuModuleGetFunction(&gpu->apply, gpu->module, "apply");
}

static int open_gpu(struct gpu **made, struct gpu_facts *facts)
{
	struct gpu *gpu = calloc(1, sizeof(*gpu));
	char model[64] = "";
	int err;

	*made = gpu;
	*facts = (struct gpu_facts){ .name = "the GPU" };
	if (!gpu)
		return CUDA_ERROR_OUT_OF_MEMORY;
	pthread_mutex_init(&gpu->lock, NULL);
	err = has_context() ? cu.cuCtxGetDevice(&gpu->device) : cu.cuDeviceGet(&gpu->device, 0);
	err = err ?: cu.cuDeviceGetName(model, sizeof(model), gpu->device);
	if (err)
		return err;
	snprintf(facts->name, sizeof(facts->name), "GPU %d (%s)", gpu->device, model);
	return cu.cuDevicePrimaryCtxRetain(&gpu->context, gpu->device) ?:
		       learn(gpu, facts)			       ?:
									 equip(gpu);
}

static void unequip(struct gpu *gpu)
{
	ENTER(gpu);

	if (gpu->module)
		cu.cuModuleUnload(gpu->module);
	if (gpu->stream)
		cu.cuStreamDestroy_v2(gpu->stream);
	if (gpu->result_there)
		cu.cuMemHostUnregister(gpu->result);
}

static void close_gpu(struct gpu *gpu)
{
	if (!gpu)
		return;
	if (gpu->context) {
		unequip(gpu);
		cu.cuDevicePrimaryCtxRelease_v2(gpu->device);
	}
	free(gpu->result);
	free(gpu);
}

/* A GPU that CUDA_VISIBLE_DEVICES hides from this process counts as out of reach. */
static enum gpu_reach reach(struct gpu *gpu, const char uuid[16])
{
	int count = 0, can = 0;
	CUdevice peer;
	CUuuid theirs;

	cu.cuDeviceGetCount(&count);
	for (int i = 0; i < count; i++) {
		if (cu.cuDeviceGet(&peer, i) || cu.cuDeviceGetUuid_v2(&theirs, peer) ||
		    memcmp(theirs.bytes, uuid, sizeof(theirs.bytes)) != 0)
			continue;
		if (peer == gpu->device)
			return GPU_MAPS_WITH_ATOMICS;
		if (cu.cuDeviceCanAccessPeer(&can, gpu->device, peer) || !can)
			break;
		if (cu.cuDeviceGetP2PAttribute(&can,
					       CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED,
					       gpu->device, peer))
			can = 0;
		return can ? GPU_MAPS_WITH_ATOMICS : GPU_MAPS;
	}
	return GPU_REACHES_NOT;
}

static size_t free_bytes(struct gpu *gpu)
{
	ENTER(gpu);
	size_t unused, all;

	return cu.cuMemGetInfo_v2(&unused, &all) ? 0 : unused;
}

static int reserve(struct gpu *gpu, size_t bytes, char **address)
{
	ENTER(gpu);
	CUdeviceptr first = 0;
	int err = cu.cuMemAddressReserve(&first, bytes, 0, 0, 0);

	*address = err ? NULL : (char *)(uintptr_t)first;
	return err;
}

static void unreserve(struct gpu *gpu, char *address, size_t bytes)
{
	ENTER(gpu);

	cu.cuMemAddressFree((uintptr_t)address, bytes);
}

/* The descriptor keeps the memory from here on. */
static int turn_into_descriptor(CUmemGenericAllocationHandle handle, int *fd)
{
	int err = cu.cuMemExportToShareableHandle(fd, handle,
						  CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);

	cu.cuMemRelease(handle);
	return err;
}

static int create(struct gpu *gpu, size_t bytes, int *fd)
{
	ENTER(gpu);
	CUmemAllocationProp memory = memory_of(gpu);
	CUmemGenericAllocationHandle handle;

	return cu.cuMemCreate(&handle, bytes, &memory, 0) ?: turn_into_descriptor(handle, fd);
}

/* A handle stands for all of its allocation, so peers would map other bytes than those of a part. */
static int export(struct gpu *gpu, void *buffer, size_t bytes, int *fd)
{
	ENTER(gpu);
	CUmemGenericAllocationHandle handle;
	CUdeviceptr start;
	size_t size;
	int err = cu.cuMemGetAddressRange_v2(&start, &size, (uintptr_t)buffer);

	if (err || start != (uintptr_t)buffer || size != bytes)
		return err ?: CUDA_ERROR_INVALID_VALUE;
	return cu.cuMemRetainAllocationHandle(&handle, buffer) ?: turn_into_descriptor(handle, fd);
}

static int map(struct gpu *gpu, char *address, size_t bytes, int fd)
{
	ENTER(gpu);
	CUmemAccessDesc access = { memory_of(gpu).location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE };
	CUmemGenericAllocationHandle handle;
	int err = cu.cuMemImportFromShareableHandle(&handle, (void *)(intptr_t)fd,
						    CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);

	if (err)
		return err;
	err = cu.cuMemMap((uintptr_t)address, bytes, 0, handle, 0);
	cu.cuMemRelease(handle);
	if (err)
		return err;
	err = cu.cuMemSetAccess((uintptr_t)address, bytes, &access, 1);
	if (err)
		cu.cuMemUnmap((uintptr_t)address, bytes);
	return err;
}

static void unmap(struct gpu *gpu, char *address, size_t bytes)
{
	ENTER(gpu);

	cu.cuMemUnmap((uintptr_t)address, bytes);
}

static bool is_pitch(ptrdiff_t pitch, size_t bytes)
{
	return pitch >= (ptrdiff_t)bytes && pitch <= INT32_MAX;
}

static int copy_rows(const struct gpu *gpu, const struct gpu_copy *c)
{
	const CUDA_MEMCPY2D all = { .srcMemoryType = CU_MEMORYTYPE_UNIFIED,
				    .srcDevice = (uintptr_t)c->source,
				    .srcPitch = (size_t)c->source_pitch,
				    .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
				    .dstDevice = (uintptr_t)c->dest,
				    .dstPitch = (size_t)c->dest_pitch,
				    .WidthInBytes = c->bytes,
				    .Height = c->rows };
	int err = 0;

	if (c->rows > 1 && is_pitch(c->dest_pitch, c->bytes) &&
	    is_pitch(c->source_pitch, c->bytes) && !cu.cuMemcpy2DAsync_v2(&all, gpu->stream))
		return 0;
	/* The driver may refuse any pitch that cuMemAllocPitch() has not chosen. */
	for (ptrdiff_t row = 0; !err && row < (ptrdiff_t)c->rows; row++)
		err = cu.cuMemcpyAsync((uintptr_t)(c->dest + row * c->dest_pitch),
				       (uintptr_t)(c->source + row * c->source_pitch), c->bytes,
				       gpu->stream);
	return err;
}

/* Nothing may stay queued, even after an error. */
static int complete(const struct gpu *gpu, int err)
{
	int later = cu.cuStreamSynchronize(gpu->stream);

	return err ?: later;
}

static int copy(struct gpu *gpu, const struct gpu_copy *what)
{
	ENTER(gpu);

	return complete(gpu, copy_rows(gpu, what));
}

static int zero(struct gpu *gpu, char *address, size_t bytes)
{
	ENTER(gpu);

	return complete(gpu, cu.cuMemsetD8Async((uintptr_t)address, 0, bytes, gpu->stream));
}

static int atomic(struct gpu *gpu, enum op_kind kind, char *word, size_t bytes, uint64_t operand,
		  uint64_t cond, uint64_t *old)
{
	ENTER(gpu);
	CUdeviceptr there = (uintptr_t)word;
	uint32_t number = kind, width = (uint32_t)bytes;
	void *arguments[] = { &there, &gpu->result_there, &number, &width, &operand, &cond };
	int err;

	pthread_mutex_lock(&gpu->lock);
	err = complete(gpu, cu.cuLaunchKernel(gpu->apply, 1, 1, 1, 1, 1, 1, 0, gpu->stream,
					      arguments, NULL));
	*old = *gpu->result;
	pthread_mutex_unlock(&gpu->lock);
	return err;
}

PLUGIN_TABLE const struct gpu_ops shmemdev_gpu = {
	.version = SHMEMDEV_VERSION,
	.start = start,
	.words = words,
	.has_context = has_context,
	.preload = preload,
	.set_variable = set_variable,
	.open = open_gpu,
	.close = close_gpu,
	.reach = reach,
	.free_bytes = free_bytes,
	.reserve = reserve,
	.unreserve = unreserve,
	.create = create,
	.export = export,
	.map = map,
	.unmap = unmap,
	.register_host = register_host,
	.unregister_host = unregister_host,
	.copy = copy,
	.zero = zero,
	.atomic = atomic,
};
