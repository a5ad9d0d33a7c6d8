// SPDX-License-Identifier: MIT
// One communicator of the library: its start, its errors and its end.
#pragma once

#include <ATen/Parallel.h>
#include <shmemx.h>

#include <chrono>
#include <cstring>
#include <mutex>
#include <shared_mutex>

#include "start.hpp"

namespace shmemdev
{

inline double seconds_of(milliseconds time)
{
	return std::chrono::duration<double>(time).count();
}

class Comm
{
public:
	const int rank, size;
	const Birth birth;

	Comm(c10d::Store &store, int rank, int size, milliseconds timeout) : rank(rank), size(size)
	{
		StoreAllgather allgather(store, rank, size, timeout);
		shmemx_comm_config_t config = {};

		config.size = sizeof(config);
		config.rank = rank;
		config.nranks = size;
		config.allgather = StoreAllgather::call;
		config.allgather_arg = &allgather;
		config.timeout = seconds_of(timeout);
		config.space_bytes = 1; // tensors are not allocated together
		config.interrupted = [](void *) -> int { return is_interrupted(); };
		config.threads = at::get_num_threads();
		config.parallel = in_parallel;
		if (!shmemx_comm_create(&config, &team))
			return;
		raise_interruption();
		if (allgather.error)
			std::rethrow_exception(allgather.error);
		raise_failure("the group cannot start: ", shmemx_comm_error(SHMEM_TEAM_INVALID));
	}

	Comm(const Comm &) = delete;

	~Comm()
	{
		leave();
	}

	// Keeps the communicator for as long as it lasts. Its routines are called through one.
	class Use
	{
	public:
		Use(Comm &comm, const char *call)
		    : rank(comm.rank), size(comm.size), call(call), held(comm.require_ours(call)),
		      comm(comm), outer(innermost), team(comm.team)
		{
			if (team == SHMEM_TEAM_INVALID)
				raise_failure(call, ": the process group has been destroyed");
			innermost = this;
		}

		~Use()
		{
			innermost = outer;
		}

		// Calls a routine that takes the team first, and throws its error.
		template <typename Routine, typename... Arguments>
		void operator()(Routine routine, Arguments... arguments) const
		{
			check(routine(team, arguments...));
		}

		void check(int err) const
		{
			if (err)
				raise_failure(call, " failed: ", shmemx_comm_error(team));
		}

		const int rank, size;
		const char *const call;

	private:
		friend class Comm;
		static inline thread_local const Use *innermost;

		std::shared_lock<std::shared_mutex> held;
		const Comm &comm;
		const Use *const outer;

	public:
		shmem_team_t team;
	};

	// Whether the caller is a signal handler that runs within a wait on this communicator
	bool is_reentered() const
	{
		const Use *use = Use::innermost;

		while (use && &use->comm != this)
			use = use->outer;
		return use;
	}

	std::shared_mutex &require_ours(const char *call)
	{
		if (birth.was_before_fork())
			raise_failure(call, ": a forked child is no member of its parent's groups");
		return users;
	}

	void abort(const char *reason)
	{
		std::shared_lock held(require_ours("abort"));

		if (team != SHMEM_TEAM_INVALID)
			shmemx_comm_abort(team, reason);
	}

	bool has_failed()
	{
		std::shared_lock held(require_ours("get_error"));

		return team != SHMEM_TEAM_INVALID && shmemx_comm_error(team);
	}

	void leave()
	{
		if (birth.was_before_fork())
			return;
		WithoutGil nogil; // a thread that waits may want it, to look for signals
		std::unique_lock held(users, std::defer_lock);

		// Most users are gone in a moment. One that is not waits for another rank.
		for (int tries = 0; !held.try_lock(); tries++) {
			if (tries == 100)
				abort("the process group was destroyed while another thread used it");
			usleep(1000);
		}
		if (team != SHMEM_TEAM_INVALID)
			shmemx_comm_destroy(std::exchange(team, SHMEM_TEAM_INVALID));
	}

private:
	static void in_parallel(void (*part)(void *work, int index), void *work, int count, void *)
	{
		at::parallel_for(0, count, 1, [=](int64_t index, int64_t end) {
			for (; index < end; index++)
				part(work, int(index));
		});
	}

	std::shared_mutex users;
	shmem_team_t team = SHMEM_TEAM_INVALID;
};

} // namespace shmemdev
