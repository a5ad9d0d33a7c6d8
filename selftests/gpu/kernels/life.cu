// SPDX-License-Identifier: MIT
/* Starting and ending, teams, memory and launches. */
#include <cuda.h>
#include <dlfcn.h>
#include <shmemx.h>
#include <unistd.h>

#include "tests.hpp"

struct facts {
	int me, npes, rank, size, in_world, back, major, minor;
	char name[NVSHMEM_MAX_NAME_LEN];
};

static __host__ __device__ void learn(facts *known, nvshmem_team_t team)
{
	known->me = nvshmem_my_pe();
	known->npes = nvshmem_n_pes();
	known->rank = nvshmem_team_my_pe(team);
	known->size = nvshmem_team_n_pes(team);
	known->in_world = nvshmem_team_translate_pe(team, known->size - 1, NVSHMEM_TEAM_WORLD);
	known->back = nvshmem_team_translate_pe(NVSHMEM_TEAM_WORLD, 0, team);
	nvshmem_info_get_version(&known->major, &known->minor);
	nvshmem_info_get_name(known->name);
}

static __global__ void learn_in_kernel(facts *known, nvshmem_team_t team)
{
	learn(known, team);
}

static void expect_team(nvshmem_team_t team, int rank, int size, int last, int rank_of_0)
{
	static facts *on_gpu = static_cast<facts *>(device_memory(sizeof(facts)));
	facts both[2];

	learn(&both[0], team);
	launch(learn_in_kernel, 1, 1, on_gpu, team);
	CHECK(!cudaStreamSynchronize(stream));
	both[1] = value_at(on_gpu);
	for (const facts &known : both) {
		CHECK(known.me == me && known.npes == npes);
		CHECK(known.rank == rank && known.size == size);
		CHECK(known.in_world == last && known.back == rank_of_0);
		CHECK(known.major == NVSHMEM_MAJOR_VERSION && known.minor == NVSHMEM_MINOR_VERSION);
		CHECK(!strcmp(known.name, NVSHMEM_VENDOR_STRING));
	}
}

static __global__ void shift(int *word)
{
	int pe = nvshmem_my_pe();

	*static_cast<int *>(nvshmem_ptr(word, (pe + 1) % nvshmem_n_pes())) = pe + 1;
	word[1] = !nvshmem_ptr(word, -1) && !nvshmem_ptr(&pe, 0) && nvshmem_ptr(word, pe) == word &&
		  !nvshmemx_mc_ptr(NVSHMEM_TEAM_WORLD, word);
}

static void expect_shift(int *word)
{
	launch(shift, 1, 1, word);
	settle();
	CHECK(value_at(word) == previous + 1 && value_at(word + 1));
	CHECK(value_at(static_cast<int *>(nvshmem_ptr(word, next))) == me + 1);
	nvshmem_barrier_all();
}

/* With the GPU chosen first, kernels may call before any allocation. */
CASE(chosen_first)
{
	int provided;

	CHECK(!cudaSetDevice(0));
	CHECK(nvshmemx_init_status() == NVSHMEM_STATUS_NOT_INITIALIZED);
	CHECK(!nvshmem_init_thread(NVSHMEM_THREAD_MULTIPLE, &provided));
	CHECK(provided == NVSHMEM_THREAD_MULTIPLE);
	CHECK(nvshmemx_init_status() == NVSHMEM_STATUS_IS_INITIALIZED);
	note_start();
	expect_team(NVSHMEM_TEAM_WORLD, me, npes, npes - 1, 0);
}

/* A barrier before the choice must not settle on the first GPU. */
CASE(chosen_later)
{
	nvshmem_init();
	nvshmem_barrier_all();
	CHECK(nvshmemx_init_status() == NVSHMEM_STATUS_IS_BOOTSTRAPPED);
	choose_gpu();
	note_start();
	nvshmem_barrier_all();
	expect_team(NVSHMEMX_TEAM_NODE, me, npes, npes - 1, 0);
	expect_shift(symmetric<int>(2));
}

CASE(again)
{
	nvshmemx_init_attr_t attr = NVSHMEMX_INIT_ATTR_INITIALIZER;
	static long on_host;

	for (int round = 0; round < 2; round++) {
		start();
		nvshmem_init();
		nvshmem_finalize();
		expect_shift(symmetric<int>(2));
		nvshmem_finalize();
	}
	shmem_init();
	CHECK(!nvshmemx_init_attr(NVSHMEMX_INIT_WITH_SHMEM, &attr));
	expect_shift(symmetric<int>(2));
	nvshmem_finalize();
	shmem_long_p(&on_host, me + 1, next);
	shmem_barrier_all();
	CHECK(on_host == previous + 1);
	shmem_finalize();
}

/* The id travels in a file, and the job has the processes the other way round. */
CASE(by_id)
{
	nvshmemx_init_attr_t attr = NVSHMEMX_INIT_ATTR_INITIALIZER;
	nvshmemx_uniqueid_t id = NVSHMEMX_UNIQUEID_INITIALIZER;
	int rank = atoi(getenv("RANK")), count = atoi(getenv("NPES"));
	std::string part = std::string(argument) + ".part";
	FILE *file;

	if (!rank) {
		CHECK(!nvshmemx_get_uniqueid(&id) && (file = fopen(part.c_str(), "w")));
		CHECK(fwrite(&id, sizeof(id), 1, file) && !fclose(file));
		CHECK(!rename(part.c_str(), argument));
	}
	while (!(file = fopen(argument, "r")))
		usleep(1000);
	CHECK(fread(&id, sizeof(id), 1, file) && !fclose(file));
	CHECK(!nvshmemx_set_attr_uniqueid_args(count - 1 - rank, count, &id, &attr));
	CHECK(!nvshmemx_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attr));
	choose_gpu();
	note_start();
	CHECK(me == count - 1 - rank && npes == count);
	expect_shift(symmetric<int>(2));
}

static __global__ void count_members(nvshmem_team_t team, int *count)
{
	*count = 1;
	nvshmem_int_sum_reduce(team, count, count, 1);
}

static void expect_members(nvshmem_team_t team, int *count)
{
	launch(count_members, 1, 1, team, count);
	CHECK(!cudaStreamSynchronize(stream) && value_at(count) == nvshmem_team_n_pes(team));
}

/* For 3 PEs. They are in different numbers of teams, and a number is used again after a destroy. */
CASE(teams)
{
	nvshmem_team_t row, column, all[300];
	nvshmem_team_config_t config = {};
	int *count, made = 0;

	start();
	count = symmetric<int>();
	expect_team(NVSHMEM_TEAM_INVALID, -1, -1, -1, -1);
	expect_team(NVSHMEMX_TEAM_SAME_MYPE_NODE, 0, 1, me, me ? -1 : 0);
	for (int round = 0; round < 3; round++) {
		config.num_contexts = 2;
		CHECK(!nvshmem_team_split_2d(NVSHMEM_TEAM_WORLD, 2, &config,
					     NVSHMEM_TEAM_NUM_CONTEXTS, &row, nullptr, 0, &column));
		config.num_contexts = 0;
		nvshmem_team_get_config(row, &config);
		CHECK(config.num_contexts == 2);
		expect_team(row, me % 2, me < 2 ? 2 : 1, me < 2 ? 1 : 2, me < 2 ? 0 : -1);
		expect_team(column, me / 2, me == 1 ? 1 : 2, me == 1 ? 1 : 2, me == 1 ? -1 : 0);
		for (int i = 0; i <= round; i++) {
			expect_members(row, count);
			expect_members(column, count);
		}
		nvshmem_team_destroy(round && me != 1 ? column : NVSHMEM_TEAM_INVALID);
		nvshmem_team_destroy(row);
	}
	while (!nvshmem_team_split_strided(NVSHMEM_TEAM_WORLD, 0, 2, 2, nullptr, 0, &all[made]))
		CHECK(++made < 300);
	CHECK(made > 240 && all[made] == NVSHMEM_TEAM_INVALID);
	if (me != 1)
		expect_members(all[made - 1], count);
}

/* For 4 PEs on two hosts, dealt to them in turn. Kernels work within a host. */
CASE(two_hosts)
{
	int *words, neighbour;
	uint64_t *signal;

	start();
	words = symmetric<int>(4);
	signal = symmetric<uint64_t>();
	neighbour = (me + 2) % 4;
	expect_team(NVSHMEMX_TEAM_NODE, me / 2, 2, me % 2 + 2, me % 2 ? -1 : 0);
	expect_team(NVSHMEMX_TEAM_SAME_MYPE_NODE, me % 2, 2, me / 2 * 2 + 1, me < 2 ? 0 : -1);
	expect_members(NVSHMEM_TEAM_SHARED, words);
	CHECK(nvshmem_ptr(words, neighbour) && !nvshmem_ptr(words, next));
	nvshmem_int_put_signal(words + 1, &me, 1, signal, 1, NVSHMEM_SIGNAL_ADD, next);
	nvshmemx_signal_wait_until_on_stream(signal, NVSHMEM_CMP_EQ, 1, stream);
	nvshmemx_int_put_on_stream(words + 2, words + 1, 1, neighbour, stream);
	nvshmem_int_atomic_add(words + 3, me, 1);
	settle();
	CHECK(value_at(words + 2) == next && nvshmem_int_g(words + 3, 1) == 6);
	nvshmem_barrier_all();
}

/* The heap grows while earlier blocks keep their places and contents. */
CASE(growth)
{
	int *blocks[3];

	start();
	for (int *&block : blocks) {
		block = static_cast<int *>(nvshmem_align(MIB, 70 * MIB));
		CHECK(block && reinterpret_cast<uintptr_t>(block) % MIB == 0);
		expect_shift(block += 70 * MIB / sizeof(int) - 2);
	}
	for (int *block : blocks) {
		CHECK(value_at(block) == previous + 1);
		nvshmem_free(block + 2 - 70 * MIB / sizeof(int));
	}
	CHECK(!nvshmem_malloc(0));
	nvshmem_free(nullptr);
}

CASE(own_buffer)
{
	const size_t bytes = 4 * MIB;
	CUmemGenericAllocationHandle handle;
	CUmemAllocationProp properties = {};
	CUmemAccessDesc access = {};
	CUdeviceptr buffer;
	int *words;

	start();
	properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
	properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
	properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
	CHECK(!cudaGetDevice(&properties.location.id));
	access.location = properties.location;
	access.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
	CHECK(!cuMemCreate(&handle, bytes, &properties, 0));
	CHECK(!cuMemAddressReserve(&buffer, bytes, 0, 0, 0) &&
	      !cuMemMap(buffer, bytes, 0, handle, 0));
	CHECK(!cuMemSetAccess(buffer, bytes, &access, 1));
	for (int round = 0; round < 2; round++) {
		upload(reinterpret_cast<void *>(buffer), bytes_t(8));
		words = static_cast<int *>(nvshmemx_buffer_register_symmetric(
			reinterpret_cast<void *>(buffer), bytes, 0));
		CHECK(words);
		expect_shift(words);
		CHECK(value_at(reinterpret_cast<int *>(buffer)) == previous + 1);
		CHECK(!nvshmemx_buffer_unregister_symmetric(words, bytes));
	}
	CHECK(!nvshmemx_buffer_register_symmetric(me ? reinterpret_cast<void *>(buffer) : &handle,
						  bytes, 0));
	/* Peers would get the allocation's first bytes in place of these. */
	CHECK(!nvshmemx_buffer_register_symmetric(reinterpret_cast<void *>(buffer + bytes / 2),
						  bytes, 0));
	CHECK(!cuMemUnmap(buffer, bytes) && !cuMemAddressFree(buffer, bytes) &&
	      !cuMemRelease(handle));
}

static __global__ void send_from(int *dest, const int *source, int pe)
{
	nvshmem_int_put(dest, source, 1, pe);
}

CASE(registered_source)
{
	std::vector<int> on_host(4096);
	int *word;

	start();
	word = symmetric<int>();
	on_host[0] = me + 1;
	CHECK(!nvshmemx_buffer_register(on_host.data(), 4096));
	launch(send_from, 1, 1, word, on_host.data(), next);
	settle();
	CHECK(value_at(word) == previous + 1 && !nvshmemx_buffer_unregister(on_host.data()));
	CHECK(nvshmemx_buffer_unregister(on_host.data()));
	word = static_cast<int *>(device_memory(4096));
	CHECK(!nvshmemx_buffer_register(word, 4096) && !nvshmemx_buffer_unregister(word));
}

/* It ends only if all blocks of all PEs get to run while the first ones wait. */
static __global__ void roll_call(int *counts)
{
	if (threadIdx.x)
		return;
	for (int pe = 0; pe < nvshmem_n_pes(); pe++)
		nvshmem_int_atomic_inc(counts, pe);
	nvshmem_int_wait_until(counts, NVSHMEM_CMP_EQ, gridDim.x * nvshmem_n_pes());
	counts[1] = gridDim.x;
}

CASE(collective_launch)
{
	const void *kernel = reinterpret_cast<const void *>(roll_call);
	int *counts, most;
	void *arguments[] = { &counts };

	start();
#ifdef EMULATED
	emulation::introduce(roll_call);
#endif
	CHECK(!nvshmemx_collective_launch_query_gridsize(kernel, 8, arguments, 0, &most) && most);
	for (int blocks : { 1, most, 0 }) {
		dim3 grid = blocks ? dim3(*argument ? 1 << 20 : blocks) : dim3(0, 0, 0);

		counts = symmetric<int>(2);
		CHECK(!nvshmemx_collective_launch(kernel, grid, 8, arguments, 0, stream));
		settle();
		CHECK(value_at(counts + 1) == (blocks ? blocks : most));
	}
}

static __global__ void first_launched_late(uint64_t *signal)
{
	nvshmemx_signal_op(signal, 1, NVSHMEM_SIGNAL_ADD, nvshmem_my_pe());
}

/* If CUDA loaded these kernels only now, it would wait for the one that waits for them. */
CASE(preloaded)
{
	cudaStream_t waiting;
	uint64_t *signal;

	start();
	signal = symmetric<uint64_t>();
	CHECK(!cudaStreamCreateWithFlags(&waiting, cudaStreamNonBlocking));
	nvshmemx_signal_wait_until_on_stream(signal, NVSHMEM_CMP_EQ, 7, waiting);
	launch(first_launched_late, 1, 1, signal);
	nvshmemx_signal_op_on_stream(signal, 2, NVSHMEM_SIGNAL_ADD, me, stream);
	nvshmemx_barrier_all_on_stream(stream);
	CHECK(!cudaStreamSynchronize(stream) && cudaStreamQuery(waiting) == cudaErrorNotReady);
	nvshmemx_signal_op(signal, 4, NVSHMEM_SIGNAL_ADD, me);
	CHECK(!cudaStreamSynchronize(waiting));
}

/* A library that is loaded after the start learns of the heap at the next barrier. */
CASE(loaded_late)
{
	for (int round = 0; round < 2; round++) {
		start();
		int *word = symmetric<int>();
		void *library = dlopen(argument, RTLD_NOW);

		CHECK(library);
		nvshmem_barrier_all();
		reinterpret_cast<void (*)(int *)>(dlsym(library, "greet_next"))(word);
		nvshmem_barrier_all();
		CHECK(value_at(word) == previous + 1 && !dlclose(library));
		nvshmem_finalize();
	}
}

#ifndef EMULATED

CASE(cubin)
{
	int *word;
	void *arguments[] = { &word };
	CUfunction kernel;
	CUmodule module;

	start();
	word = symmetric<int>();
	CHECK(!cuModuleLoad(&module, argument) && !nvshmemx_cumodule_init(module));
	CHECK(!cuModuleGetFunction(&kernel, module, "greet"));
	CHECK(!cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr));
	settle();
	CHECK(value_at(word) == previous + 1 && !nvshmemx_cumodule_finalize(module));
}

CASE(graph)
{
	cudaGraphExec_t executable;
	cudaGraph_t captured;
	long *sum, expected = 1;

	start();
	sum = symmetric<long>();
	nvshmem_long_p(sum, 1, me);
	CHECK(!cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	nvshmemx_long_sum_reduce_on_stream(NVSHMEM_TEAM_WORLD, sum, sum, 1, stream);
	CHECK(!cudaStreamEndCapture(stream, &captured));
	CHECK(!cudaGraphInstantiate(&executable, captured, 0));
	for (int i = 0; i < 5; i++, expected *= npes)
		CHECK(!cudaGraphLaunch(executable, stream));
	settle();
	CHECK(value_at(sum) == expected);
}

#endif
