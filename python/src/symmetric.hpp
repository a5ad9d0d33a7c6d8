// SPDX-License-Identifier: MIT
// Tensors in shared memory, and on those torch.distributed._symmetric_memory for the CPU.
#pragma once

#include <map>
#include <torch/csrc/distributed/c10d/GroupRegistry.hpp>
#include <torch/csrc/distributed/c10d/symm_mem/SymmetricMemory.hpp>

#include "backend.hpp"

namespace shmemdev
{

namespace symm = c10d::symmetric_memory;

using Block = std::shared_ptr<void>;

inline std::shared_ptr<Group> group_of(const char *call, c10d::Backend *backend)
{
	auto *ours = dynamic_cast<Backend *>(backend);
	auto group = ours ? ours->group : backend ? nullptr : Group::oldest();

	REQUIRE(group, call, "it needs a process group whose backend is \"shmemdev\"");
	return group;
}

// Blocks that this rank has let go of, but that other ranks' handles still point to
class Lent
{
public:
	// @handles counts those, and lies in one of the @blocks.
	static void keep(const uint64_t *handles, std::vector<Block> blocks)
	{
		std::lock_guard held(lock);

		loans.emplace(handles, std::move(blocks));
	}

	static void take_back()
	{
		std::lock_guard held(lock);

		// Pairs with ~Rendezvous().
		std::erase_if(loans, [](const auto &loan) {
			return !__atomic_load_n(loan.first, __ATOMIC_ACQUIRE);
		});
	}

private:
	static inline std::mutex lock;
	static inline auto &loans = *new std::map<const uint64_t *, std::vector<Block>>;
};

// The block outlasts the group, if need be.
inline Block allocate(const char *call, Group &group, size_t bytes)
{
	Lent::take_back();
	Comm::Use use(*group.comm, call);
	void *block = shmemx_shared_malloc(use.team, std::max<size_t>(bytes, 1));

	use.check(!block && shmemx_comm_error(use.team));
	TORCH_CHECK_WITH(OutOfMemoryError, block, "shmemdev: ", call, ": there is no room for ",
			 bytes, " bytes of shared memory");
	return { block, shmemx_shared_free };
}

inline at::Tensor empty(const std::vector<int64_t> &shape, at::ScalarType dtype,
			c10d::Backend *backend)
{
	size_t bytes = at::detail::computeStorageNbytesContiguous(shape, c10::elementSize(dtype));
	Block block = allocate("empty", *group_of("empty", backend), bytes);

	return at::from_blob(
		block.get(), shape, [block](void *) {}, at::dtype(dtype));
}

// One allocation as the ranks of one group see it. Beside its buffer, each rank has a signal pad for
// the program's own use, and behind that a count of the signals from each rank on each channel, and
// one of the ranks that still have their handle.
class Rendezvous : public symm::SymmetricMemory
{
public:
	Rendezvous(const std::shared_ptr<Group> &group, Block buffer, size_t bytes)
	    : comm(group->comm), buffer(std::move(buffer)), bytes(bytes),
	      pad_bytes((symm::get_signal_pad_size() + 63) / 64 * 64),
	      taken(symm::get_signal_pad_size() / sizeof(uint32_t)), buffers(comm->size),
	      pads(comm->size)
	{
		size_t all = pad_bytes + (taken.size() + 1) * sizeof(uint64_t);

		pad = allocate("rendezvous", *group, all);
		std::memset(pad.get(), 0, all);
		pads[comm->rank] = pad.get();
		*handles_of(comm->rank) = comm->size;
		meet(*group->schedule);
	}

	~Rendezvous() override
	{
		if (comm->birth.was_before_fork())
			return;
		for (int rank = 0; rank < comm->size; rank++)
			__atomic_fetch_sub(handles_of(rank), 1, __ATOMIC_RELEASE);
		Lent::keep(handles_of(comm->rank), { buffer, pad });
		Lent::take_back();
	}

	bool is_of(const Group &group) const
	{
		return comm == group.comm;
	}

	void put_signal(int rank, int channel, size_t) override
	{
		size_t counter = counter_of("put_signal", rank, channel, comm->rank);

		comm->require_ours("put_signal");
		// Releases what this rank has written. Pairs with the library's wait.
		__atomic_fetch_add(counters_of(rank) + counter, 1, __ATOMIC_RELEASE);
	}

	void wait_signal(int rank, int channel, size_t timeout_ms) override
	{
		await("wait_signal", rank, channel, deadline_of(timeout_ms));
	}

	void barrier(int channel, size_t timeout_ms) override
	{
		shmemx_deadline_t deadline = deadline_of(timeout_ms);

		for (int i = 1; i < comm->size; i++)
			put_signal((comm->rank + i) % comm->size, channel, 0);
		for (int i = 1; i < comm->size; i++)
			await("barrier", (comm->rank + i) % comm->size, channel, deadline);
	}

	// clang-format off
	std::vector<void *> get_buffer_ptrs() override { return buffers; }
	std::vector<void *> get_signal_pad_ptrs() override { return pads; }
	void **get_buffer_ptrs_dev() override { return buffers.data(); }
	void **get_signal_pad_ptrs_dev() override { return pads.data(); }
	size_t get_buffer_size() override { return bytes; }
	size_t get_offset() override { return 0; }
	bool has_multicast_support() override { return false; }
	void *get_multicast_ptr() override { return nullptr; }
	int get_rank() override { return comm->rank; }
	int get_world_size() override { return comm->size; }
	c10::Device get_device() override { return at::kCPU; }
	bool world_within_direct_access() override { return true; }
	// clang-format on

private:
	void meet(Schedule &schedule)
	{
		// After Ctrl-C the task may outlast us.
		struct Meeting {
			std::array<size_t, 2> ours;
			Block buffer, pad;
			std::vector<void *> buffers, pads;
			std::vector<std::array<size_t, 2>> all;
		};
		auto met = std::make_shared<Meeting>(
			Meeting{ { bytes, taken.size() }, buffer, pad, buffers, pads, {} });
		auto body = [met](const Comm::Use &use) {
			met->all.resize(use.size);
			use(shmem_fcollectmem, met->all.data(), &met->ours, sizeof(met->ours));
			use(shmemx_shared_exchange, met->buffer.get(), met->buffers.data());
			use(shmemx_shared_exchange, met->pad.get(), met->pads.data());
		};
		const auto &all = met->all;

		schedule.submit({ c10d::OpType::ALLGATHER, "shmemdev:rendezvous", {}, {}, body },
				false, c10d::kUnsetTimeout);
		buffers = met->buffers;
		pads = met->pads;
		for (int rank = 0; rank < comm->size; rank++) {
			if (all[rank] != all[0])
				raise_failure("rendezvous: rank 0 has ", all[0][0], " bytes and ",
					      all[0][1], " signals, but rank ", rank, " has ",
					      all[rank][0], " and ", all[rank][1]);
			if (!buffers[rank] || !pads[rank])
				raise_failure("rendezvous: rank ", comm->rank,
					      " shares no memory with rank ", rank,
					      "; use a group of one host's ranks");
		}
	}

	static shmemx_deadline_t deadline_of(size_t timeout_ms)
	{
		return timeout_ms ? shmemx_deadline(double(timeout_ms) / 1000) : SHMEMX_NO_DEADLINE;
	}

	uint64_t *counters_of(int rank) const
	{
		return static_cast<uint64_t *>(pads[rank]) + pad_bytes / sizeof(uint64_t);
	}

	uint64_t *handles_of(int rank) const
	{
		return counters_of(rank) + taken.size();
	}

	size_t counter_of(const char *call, int peer, int channel, int sender) const
	{
		size_t channels = taken.size() / comm->size;

		require_rank(call, "peer's", peer, comm->size);
		REQUIRE(size_t(channel) < channels, call, "channel ", channel,
			" is out of range (there are ", channels, ")");
		return size_t(channel) * comm->size + sender;
	}

	void await(const char *call, int rank, int channel, shmemx_deadline_t deadline)
	{
		size_t counter = counter_of(call, rank, channel, rank);
		WithoutGil nogil;
		Comm::Use use(*comm, call);
		int err = shmemx_space_wait_until(use.team, counters_of(comm->rank) + counter,
						  SHMEM_CMP_GT, taken[counter], rank, deadline);

		raise_interruption();
		if (err == SHMEMX_ERR_TIMEOUT)
			raise_failure(call, " timed out: rank ", rank,
				      " has not signalled on channel ", channel);
		use.check(err);
		taken[counter]++;
	}

	const std::shared_ptr<Comm> comm;
	Block buffer, pad;
	size_t bytes, pad_bytes;
	std::vector<uint64_t> taken; // of the signals that each of our counters has had
	std::vector<void *> buffers, pads;
};

class SymmetricAllocator : public symm::SymmetricMemoryAllocator
{
public:
	void *alloc(size_t bytes, int, const std::optional<std::string> &name) override
	{
		Block block = allocate("empty", *named_group("empty", name), bytes);
		std::lock_guard held(lock);

		allocations[block.get()] = { block, bytes, name, {} };
		return block.get();
	}

	void free(void *address) override
	{
		std::lock_guard held(lock);

		allocations.erase(address);
	}

	size_t get_alloc_size(void *address) override
	{
		std::lock_guard held(lock);

		return allocations.at(address).bytes;
	}

	bool has_allocation(void *address) override
	{
		std::lock_guard held(lock);

		return allocations.contains(address);
	}

	// PyTorch's callers take a null result to mean an ordinary tensor.
	c10::intrusive_ptr<symm::SymmetricMemory>
	rendezvous(void *address, const std::optional<std::string> &name) override
	{
		WithoutGil nogil;
		std::unique_lock held(lock);

		if (!allocations.contains(address))
			return nullptr;
		Allocation &allocation = allocations[address];
		auto group = named_group("rendezvous", name ? name : allocation.group_name);

		for (const auto &earlier : allocation.meetings)
			if (earlier->is_of(*group))
				return earlier;
		held.unlock();
		auto made =
			c10::make_intrusive<Rendezvous>(group, allocation.block, allocation.bytes);

		held.lock();
		return allocation.meetings.emplace_back(made);
	}

	// clang-format off
	bool has_multicast_support(int) override { return false; }
	c10::DeviceType supported_device_type() override { return at::kCPU; }
	std::string name() override { return "SHMEMDEV"; }
	// clang-format on

private:
	struct Allocation {
		Block block;
		size_t bytes;
		std::optional<std::string> group_name;
		std::vector<c10::intrusive_ptr<Rendezvous>> meetings;
	};

	static std::shared_ptr<Group> named_group(const char *call,
						  const std::optional<std::string> &name)
	{
		return group_of(
			call,
			name ? c10d::resolve_process_group(*name)->getBackend(at::kCPU).get() :
			       nullptr);
	}

	std::mutex lock;
	std::map<void *, Allocation> allocations;
};

} // namespace shmemdev
