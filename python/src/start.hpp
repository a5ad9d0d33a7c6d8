// SPDX-License-Identifier: MIT
// The allgather from which a communicator starts, on PyTorch's store.
#pragma once

#include <random>
#include <thread>
#include <torch/csrc/distributed/c10d/Store.hpp>

#include "interpreter.hpp"

namespace shmemdev
{

// A store can outlive a group, as after a restart by torchrun, so each start needs keys of its own.
// Rank 0 numbers it. The others ask for that number with a random word, which no old answer has.
class StoreAllgather
{
public:
	StoreAllgather(c10d::Store &store, int rank, int size, milliseconds timeout)
	    : store(store), rank(rank), size(size), timeout(timeout)
	{
	}

	static int call(const void *mine, void *all, size_t bytes, void *self) noexcept
	{
		auto &gather = *static_cast<StoreAllgather *>(self);

		try {
			gather.run(static_cast<const uint8_t *>(mine), static_cast<uint8_t *>(all),
				   bytes);
		} catch (...) {
			gather.error = std::current_exception();
		}
		return bool(gather.error);
	}

	std::exception_ptr error;

private:
	// Unlike the store's own wait, this sees Ctrl-C.
	template <typename Condition> void wait_for(Condition is_met) const
	{
		for (auto began = Clock::now(); !is_met();) {
			auto waited = Clock::now() - began;

			if (is_interrupted())
				raise_interruption();
			if (timeout > milliseconds(0) && waited > timeout)
				raise_failure("the group cannot start: not all of ", size,
					      " ranks have come within ", timeout.count(), " ms");
			std::this_thread::sleep_for(
				std::min<Clock::duration>(waited / 4, LOOK_FOR_SIGNALS));
		}
	}

	std::string ask_for_number() const
	{
		std::random_device dice;
		std::string answer = c10::str("shmemdev/answer/", dice(), "-", dice());

		store.set(c10::str("shmemdev/question/", rank), answer);
		wait_for([&] { return store.check({ answer }); });
		return store.get_to_str(answer);
	}

	// A question may be an old one, so rank 0 answers until the asker has used the number.
	void tell_number(const std::vector<std::string> &keys) const
	{
		for (int member = 1; member < size; member++) {
			std::string question = c10::str("shmemdev/question/", member), answered;

			wait_for([&] {
				std::string asked =
					store.check({ question }) ? store.get_to_str(question) : "";

				if (asked != std::exchange(answered, asked))
					store.set(asked, number);
				return store.check({ keys[member] });
			});
		}
	}

	void run(const uint8_t *mine, uint8_t *all, size_t bytes)
	{
		std::vector<std::string> keys(size);

		if (!round)
			number =
				rank ? ask_for_number() : c10::str(store.add("shmemdev/starts", 1));
		for (int member = 0; member < size; member++)
			keys[member] = c10::str("shmemdev/", number, "/", round, "/", member);
		store.set(keys[rank], std::vector<uint8_t>(mine, mine + bytes));
		if (!round++ && !rank)
			tell_number(keys);
		wait_for([&] { return store.check(keys); });
		for (const auto &value : store.multiGet(keys)) {
			TORCH_CHECK(value.size() == bytes,
				    "shmemdev: the ranks have different versions of the package");
			all = std::copy(value.begin(), value.end(), all);
		}
	}

	c10d::Store &store;
	int rank, size;
	milliseconds timeout;
	std::string number;
	int round = 0;
};

} // namespace shmemdev
