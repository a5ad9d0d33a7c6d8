// SPDX-License-Identifier: MIT
/*
 * The test driver's memory. A reservation is twice as long as was asked for. Programs get the first
 * half, where a CPU's load faults, and the driver works in the second.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "driver.h"

#define GRANULE ((size_t)2 << 20)
#define MOST_RANGES 4096
#define NOTHING (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)
#define READ_WRITE (PROT_READ | PROT_WRITE)

struct allocation {
	int fd, owner, references, exportable;
	size_t bytes, charged;
};

enum kind {
	UNUSED,
	RESERVED,
	MAPPED,
	REGISTERED,
};

static struct range {
	enum kind kind;
	CUdeviceptr start;
	size_t bytes;
	struct allocation *allocation;
	unsigned int gpus; /* a bit for each that has the rights */
} ranges[MOST_RANGES];

static int used_ranges, live;
static size_t charged;
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static void unlock(const int *unused)
{
	(void)unused;
	pthread_mutex_unlock(&lock);
}

#define LOCKED() \
	const int locked __attribute__((cleanup(unlock), unused)) = pthread_mutex_lock(&lock)

int test_driver_live(void)
{
	return live;
}

/* One that overlaps these bytes */
static struct range *find(enum kind kind, CUdeviceptr start, size_t bytes)
{
	for (struct range *range = ranges; range < ranges + used_ranges; range++)
		if (range->kind == kind && start < range->start + range->bytes &&
		    range->start < start + bytes)
			return range;
	return NULL;
}

static struct range *find_exactly(enum kind kind, CUdeviceptr start, size_t bytes)
{
	struct range *range = find(kind, start, 1);

	return range && range->start == start && range->bytes == bytes ? range : NULL;
}

static int holds(const struct range *range, CUdeviceptr start, size_t bytes)
{
	return range && start >= range->start && bytes <= range->start + range->bytes - start;
}

static CUresult add(struct range range)
{
	int slot = 0;

	while (slot < MOST_RANGES && ranges[slot].kind != UNUSED)
		slot++;
	REFUSE_UNLESS(slot < MOST_RANGES, CUDA_ERROR_OUT_OF_MEMORY);
	ranges[slot] = range;
	used_ranges += slot == used_ranges;
	live++;
	return CUDA_SUCCESS;
}

static CUresult drop(struct range *range)
{
	range->kind = UNUSED;
	live--;
	return CUDA_SUCCESS;
}

static char *second_half(CUdeviceptr address)
{
	return (char *)address + find(RESERVED, address, 1)->bytes;
}

char *reach(CUdeviceptr address, size_t bytes, int by_kernel)
{
	LOCKED();
	const struct range *range = find(REGISTERED, address, bytes);

	if (range)
		return holds(range, address, bytes) ? (char *)address : NULL;
	if (!find(RESERVED, address, bytes))
		return by_kernel ? NULL : (char *)address;
	for (CUdeviceptr at = address; at < address + bytes; at = range->start + range->bytes) {
		range = find(MAPPED, at, 1);
		if (!range || !(range->gpus >> current_gpu() & 1))
			return NULL;
	}
	return second_half(address);
}

int owner_of(CUdeviceptr address)
{
	LOCKED();
	const struct range *range = find(MAPPED, address, 1);

	return range ? range->allocation->owner : -1;
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *start, size_t *bytes, CUdeviceptr address)
{
	LOCKED();
	const struct range *range = find(MAPPED, address, 1);

	IN_CONTEXT();
	REFUSE_UNLESS(range, CUDA_ERROR_NOT_FOUND);
	*start = range->start;
	*bytes = range->bytes;
	return CUDA_SUCCESS;
}

CUresult cuMemGetInfo_v2(size_t *free, size_t *total)
{
	IN_CONTEXT();
	*free = GPU_BYTES - charged;
	*total = GPU_BYTES;
	return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationGranularity(size_t *granule, const CUmemAllocationProp *properties,
				       CUmemAllocationGranularity_flags option)
{
	VALID(properties->type == CU_MEM_ALLOCATION_TYPE_PINNED);
	VALID(option == CU_MEM_ALLOC_GRANULARITY_MINIMUM);
	*granule = GRANULE;
	return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t bytes, size_t align, CUdeviceptr hint,
			     unsigned long long flags)
{
	LOCKED();
	char *raw;

	VALID(bytes && bytes % GRANULE == 0 && !(align & (align - 1)) && !hint && !flags);
	align = align > GRANULE ? align : GRANULE;
	raw = mmap(NULL, 2 * bytes + align, PROT_NONE, NOTHING, -1, 0);
	REFUSE_UNLESS(raw != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
	*address = ((CUdeviceptr)raw + align - 1) & ~(align - 1);
	return add((struct range){ .kind = RESERVED, .start = *address, .bytes = bytes });
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t bytes)
{
	LOCKED();
	struct range *range = find_exactly(RESERVED, address, bytes);

	VALID(range && !find(MAPPED, address, bytes));
	munmap((void *)address, 2 * bytes);
	return drop(range);
}

static CUresult new_allocation(CUmemGenericAllocationHandle *handle, struct allocation from)
{
	struct allocation *allocation = malloc(sizeof(*allocation));

	REFUSE_UNLESS(allocation, CUDA_ERROR_OUT_OF_MEMORY);
	*allocation = from;
	allocation->references = 1;
	charged += from.charged;
	live++;
	*handle = (uintptr_t)allocation;
	return CUDA_SUCCESS;
}

/* New memory holds rubbish. Its file's name tells an importer the GPU, and the process to charge. */
CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes,
		     const CUmemAllocationProp *properties, unsigned long long flags)
{
	LOCKED();
	int owner = properties->location.id, fd;
	char name[32], rubbish[4096];

	VALID(bytes && bytes % GRANULE == 0 && !flags && may_map(owner, owner));
	VALID(properties->type == CU_MEM_ALLOCATION_TYPE_PINNED);
	VALID(properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE);
	REFUSE_UNLESS(charged <= GPU_BYTES && bytes <= GPU_BYTES - charged,
		      CUDA_ERROR_OUT_OF_MEMORY);
	snprintf(name, sizeof(name), "gpu%d:%d", owner, getpid());
	memset(rubbish, 0xa5, sizeof(rubbish));
	fd = memfd_create(name, MFD_CLOEXEC);
	REFUSE_UNLESS(fd >= 0 && !ftruncate(fd, bytes), CUDA_ERROR_OUT_OF_MEMORY);
	for (size_t at = 0; at < GRANULE; at += sizeof(rubbish))
		REFUSE_UNLESS(write(fd, rubbish, sizeof(rubbish)) > 0, CUDA_ERROR_OUT_OF_MEMORY);
	return new_allocation(handle,
			      (struct allocation){ fd, owner, 1,
						   properties->requestedHandleTypes ==
							   CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
						   bytes, bytes });
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
	LOCKED();
	struct allocation *allocation = (struct allocation *)handle;

	if (--allocation->references)
		return CUDA_SUCCESS;
	charged -= allocation->charged;
	live--;
	close(allocation->fd);
	free(allocation);
	return CUDA_SUCCESS;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address)
{
	LOCKED();
	const struct range *range = find(MAPPED, (CUdeviceptr)address, 1);

	VALID(range);
	range->allocation->references++;
	*handle = (uintptr_t)range->allocation;
	return CUDA_SUCCESS;
}

CUresult cuMemExportToShareableHandle(void *fd, CUmemGenericAllocationHandle handle,
				      CUmemAllocationHandleType type, unsigned long long flags)
{
	const struct allocation *allocation = (struct allocation *)handle;

	VALID(allocation->exportable && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR && !flags);
	*(int *)fd = fcntl(allocation->fd, F_DUPFD_CLOEXEC, 0);
	return CUDA_SUCCESS;
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *descriptor,
					CUmemAllocationHandleType type)
{
	LOCKED();
	static const char prefix[] = "/memfd:gpu";
	int fd = (int)(intptr_t)descriptor;
	char path[32], name[64] = "";
	struct stat status;
	size_t charge;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	VALID(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR && !fstat(fd, &status));
	VALID(readlink(path, name, sizeof(name) - 1) > 0 && !strncmp(name, prefix, strlen(prefix)));
	charge = strtol(name + strlen(prefix) + 2, NULL, 10) == getpid() ? status.st_size : 0;
	return new_allocation(handle, (struct allocation){ .fd = fcntl(fd, F_DUPFD_CLOEXEC, 0),
							   .owner = name[strlen(prefix)] - '0',
							   .bytes = status.st_size,
							   .charged = charge });
}

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
		  CUmemGenericAllocationHandle handle, unsigned long long flags)
{
	LOCKED();
	struct allocation *allocation = (struct allocation *)handle;

	VALID(address % GRANULE == 0 && !offset && !flags && bytes == allocation->bytes);
	VALID(holds(find(RESERVED, address, 1), address, bytes) && !find(MAPPED, address, bytes));
	VALID(mmap(second_half(address), bytes, READ_WRITE, MAP_SHARED | MAP_FIXED, allocation->fd,
		   0) != MAP_FAILED);
	allocation->references++;
	return add((struct range){ MAPPED, address, bytes, allocation, 0 });
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc *access,
			size_t count)
{
	LOCKED();
	struct range *range = find_exactly(MAPPED, address, bytes);

	VALID(range && count == 1 && access->location.type == CU_MEM_LOCATION_TYPE_DEVICE);
	VALID(access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
	REFUSE_UNLESS(may_map(access->location.id, range->allocation->owner),
		      CUDA_ERROR_INVALID_DEVICE);
	range->gpus |= 1U << access->location.id;
	VALID(!setting("TEST_LOADS", 0) ||
	      mmap((void *)address, bytes, READ_WRITE, MAP_SHARED | MAP_FIXED,
		   range->allocation->fd, 0) != MAP_FAILED);
	return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes)
{
	LOCKED();
	struct range *range = find_exactly(MAPPED, address, bytes);

	VALID(range);
	VALID(mmap((void *)address, bytes, PROT_NONE, NOTHING | MAP_FIXED, -1, 0) != MAP_FAILED);
	VALID(mmap(second_half(address), bytes, PROT_NONE, NOTHING | MAP_FIXED, -1, 0) !=
	      MAP_FAILED);
	cuMemRelease((uintptr_t)range->allocation);
	return drop(range);
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes)
{
	CUmemAllocationProp properties = { .type = CU_MEM_ALLOCATION_TYPE_PINNED,
					   .location = { CU_MEM_LOCATION_TYPE_DEVICE,
							 current_gpu() } };
	CUmemAccessDesc access = { properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE };
	CUmemGenericAllocationHandle handle;
	CUresult err;

	IN_CONTEXT();
	bytes = (bytes + GRANULE - 1) & ~(GRANULE - 1);
	err = cuMemCreate(&handle, bytes, &properties, 0);
	if (err)
		return err;
	err = cuMemAddressReserve(address, bytes, 0, 0, 0)    ?:
		      cuMemMap(*address, bytes, 0, handle, 0) ?:
		      cuMemSetAccess(*address, bytes, &access, 1);
	cuMemRelease(handle);
	return err;
}

CUresult cuMemFree_v2(CUdeviceptr address)
{
	LOCKED();
	const struct range *range = find(RESERVED, address, 1);

	IN_CONTEXT();
	VALID(range);
	return cuMemUnmap(address, range->bytes) ?: cuMemAddressFree(address, range->bytes);
}

CUresult cuMemHostRegister_v2(void *address, size_t bytes, unsigned int flags)
{
	LOCKED();
	CUdeviceptr start = (CUdeviceptr)address;

	IN_CONTEXT();
	VALID(bytes && (flags & CU_MEMHOSTREGISTER_DEVICEMAP) && !find(RESERVED, start, bytes));
	REFUSE_UNLESS(!find(REGISTERED, start, bytes), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
	return add((struct range){ .kind = REGISTERED, .start = start, .bytes = bytes });
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *there, void *address, unsigned int flags)
{
	LOCKED();

	IN_CONTEXT();
	VALID(!flags && find(REGISTERED, (CUdeviceptr)address, 1));
	*there = (CUdeviceptr)address;
	return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *address)
{
	LOCKED();
	struct range *range = find(REGISTERED, (CUdeviceptr)address, 1);

	IN_CONTEXT();
	REFUSE_UNLESS(range && range->start == (CUdeviceptr)address,
		      CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
	return drop(range);
}

CUresult cuPointerGetAttribute(void *value, int attribute, CUdeviceptr address)
{
	LOCKED();
	int mapped = !!find(MAPPED, address, 1);

	VALID(attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
	VALID(mapped || find(REGISTERED, address, 1));
	*(unsigned int *)value = mapped ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
	return CUDA_SUCCESS;
}
