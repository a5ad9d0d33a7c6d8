// SPDX-License-Identifier: MIT
// A group's collectives, which run one at a time and in the order of their calls.
//
// Whichever thread has time runs the next: the caller of a synchronous one, a thread that waits for
// one, or else a thread of the group's. So a call that is waited for at once wakes nobody.
#pragma once

#include <ATen/MemoryOverlap.h>

#include <condition_variable>
#include <deque>
#include <thread>
#include <torch/csrc/distributed/c10d/Types.hpp>
#include <torch/csrc/distributed/c10d/Work.hpp>

#include "comm.hpp"
#include "tensors.hpp"

namespace shmemdev
{

using Body = std::function<void(const Comm::Use &)>;

// A group starts another thread when all that it has are in callbacks, which may wait for it.
constexpr int MOST_THREADS = 4;

// What the caller asked for. The body keeps the tensors that it needs.
struct Task {
	c10d::OpType type;
	const char *title; // "shmemdev:all_reduce", for PyTorch's profiler
	Tensors inputs, outputs;
	Body body;

	const char *call() const
	{
		return std::strchr(title, ':') + 1;
	}
};

class Schedule;

class Collective : public c10d::Work
{
public:
	Collective(std::shared_ptr<Schedule> schedule, int rank, Task &&task, milliseconds timeout)
	    : Work(rank, task.type, at::hasCallbacks() ? task.title : nullptr,
		   std::move(task.inputs)),
	      schedule(std::move(schedule)), task(std::move(task)), timeout(timeout)
	{
	}

	bool wait(milliseconds limit = kNoTimeout) override;

	Tensors result() override
	{
		TORCH_CHECK(isCompleted(),
			    "shmemdev: wait for the work before asking for its result");
		return task.outputs;
	}

	// Few callers want one, so it is made only now.
	c10::intrusive_ptr<c10::ivalue::Future> getFuture() override
	{
		std::lock_guard held(mutex_);

		if (!future) {
			future = c10::make_intrusive<c10::ivalue::Future>(
				c10::ListType::ofTensors());
			if (ended)
				fulfil();
		}
		return future;
	}

	uint64_t getSequencenumber() const override
	{
		return number;
	}

private:
	friend class Schedule;

	void fulfil()
	{
		if (exception_)
			future->setError(exception_);
		else
			future->markCompleted(c10::IValue(task.outputs));
	}

	// Returns whether it has a future.
	bool end(std::exception_ptr error)
	{
		std::lock_guard held(mutex_);

		if (recordFunctionEndCallback_)
			std::exchange(recordFunctionEndCallback_, nullptr)();
		exception_ = std::move(error);
		ended = true;
		return bool(future);
	}

	// After the future's callbacks, so that the collectives that they start precede the waiter's next.
	void complete()
	{
		std::unique_lock held(mutex_);

		completed_ = true;
		held.unlock();
		cv_.notify_all();
	}

	std::shared_ptr<Schedule> schedule;
	Task task;
	milliseconds timeout;
	uint64_t number = 0;
	bool ended = false;
	c10::intrusive_ptr<c10::ivalue::Future> future;
};

class Schedule : public std::enable_shared_from_this<Schedule>
{
public:
	Schedule(std::shared_ptr<Comm> comm, milliseconds timeout)
	    : comm(std::move(comm)), timeout(timeout)
	{
	}

	c10::intrusive_ptr<c10d::Work> submit(Task &&task, bool async, milliseconds limit)
	{
		comm->require_ours(task.call());
		if (comm->is_reentered())
			raise_failure(task.call(),
				      ": a signal handler cannot use a group in which ",
				      "its thread is waiting");
		for (const auto &output : task.outputs)
			if (output.defined() && output.layout() == at::kStrided &&
			    task.type != c10d::OpType::BROADCAST)
				at::assert_no_internal_overlap(output);
		auto work = c10::make_intrusive<Collective>(shared_from_this(), comm->rank,
							    std::move(task), limit);
		std::unique_lock held(lock);

		if (closed)
			raise_failure(work->task.call(), ": the process group has been destroyed");
		work->number = ++submitted;
		waiting.push_back(work);
		if (!async || retired) {
			run_until(held, work->number);
			held.unlock();
		} else {
			keep_a_thread_free();
			held.unlock();
			posted.notify_one();
		}
		if (!async)
			work->wait();
		return work;
	}

	void require_ours(const char *call) const
	{
		comm->require_ours(call);
	}

	// Returns once the collective @number has begun, in this thread or in another.
	void help(uint64_t number)
	{
		std::unique_lock held(lock);

		run_until(held, number);
	}

	uint64_t count()
	{
		std::lock_guard held(lock);

		return submitted;
	}

	void set_timeout(milliseconds time)
	{
		timeout = time;
		Comm::Use(*comm, "set_timeout")(shmemx_comm_set_timeout, seconds_of(time));
	}

	// Lets what has been started finish, but for no longer than @patience, and ends the threads.
	// Later collectives are refused, or with @stays_open run by their callers.
	void retire(std::optional<milliseconds> patience, bool stays_open)
	{
		auto began = Clock::now();
		WithoutGil nogil;
		std::unique_lock held(lock);
		auto is_over = [&] {
			return !running && waiting.empty() && threads == (served == this);
		};

		retired = true;
		closed |= !stays_open;
		posted.notify_all();
		if (served == this)
			run_until(held, submitted);
		while (!turn.wait_for(held, LOOK_FOR_SIGNALS, is_over)) {
			held.unlock();
			if (is_interrupted() || (patience && Clock::now() - began > *patience))
				comm->abort("it ended with a collective unfinished");
			held.lock();
		}
	}

private:
	static inline thread_local const Schedule *served; // in a group's own threads

	void keep_a_thread_free()
	{
		if (waiting.empty() || threads > in_callbacks || threads == MOST_THREADS)
			return;
		std::thread(&Schedule::serve, shared_from_this()).detach();
		threads++;
	}

	std::exception_ptr perform(const Collective &work) noexcept
	try {
		// The tensors may need gradients, or be of inference mode.
		at::AutoDispatchBelowADInplaceOrView plain;
		Comm::Use use(*comm, work.task.call());
		bool own_limit = work.timeout > milliseconds(0);

		if (own_limit)
			use(shmemx_comm_set_timeout, seconds_of(work.timeout));
		try {
			work.task.body(use);
		} catch (const c10::Error &error) {
			// The other ranks may be waiting for our part.
			shmemx_comm_abort(use.team, error.what_without_backtrace());
			throw;
		}
		if (own_limit)
			use(shmemx_comm_set_timeout, seconds_of(timeout));
		return nullptr;
	} catch (...) {
		return std::current_exception();
	}

	// Tensors are let go of without the lock, as that may need the GIL.
	void run_next(std::unique_lock<std::mutex> &held)
	{
		auto work = std::move(waiting.front());

		waiting.pop_front();
		running = true;
		held.unlock();
		bool promised = work->end(perform(*work));
		int tied = promised && served == this;

		work->task.body = nullptr;
		held.lock();
		running = false;
		in_callbacks += tied;
		if (tied)
			keep_a_thread_free();
		bool more = !waiting.empty();

		held.unlock();
		turn.notify_all();
		if (more)
			posted.notify_one();
		if (promised)
			work->fulfil();
		work->complete();
		work.reset();
		held.lock();
		in_callbacks -= tied;
		if (retired)
			posted.notify_all();
	}

	void run_until(std::unique_lock<std::mutex> &held, uint64_t number)
	{
		while (!waiting.empty() && waiting.front()->number <= number) {
			if (!running) {
				run_next(held);
			} else if (turn.wait_for(held, LOOK_FOR_SIGNALS) ==
				   std::cv_status::timeout) {
				held.unlock();
				if (is_interrupted())
					comm->abort("it was interrupted");
				held.lock();
			}
		}
	}

	void serve()
	{
		std::unique_lock held(lock);

		pthread_setname_np(pthread_self(), "shmemdev-torch");
		served = this;
		while (!retired || !waiting.empty()) {
			if (running || waiting.empty())
				posted.wait(held);
			else
				run_next(held);
		}
		threads--;
		turn.notify_all();
	}

	const std::shared_ptr<Comm> comm;
	std::atomic<milliseconds> timeout;

	std::mutex lock;
	std::condition_variable posted; // for our threads: there may be work
	std::condition_variable turn; // for the others: a collective has ended
	std::deque<c10::intrusive_ptr<Collective>> waiting;
	uint64_t submitted = 0;
	int threads = 0, in_callbacks = 0;
	bool running = false, retired = false, closed = false;
};

// With a limit, the collective is left to the group's thread and goes on after a timeout.
inline bool Collective::wait(milliseconds limit)
{
	auto began = Clock::now();

	schedule->require_ours(task.call());
	if (!isCompleted()) {
		WithoutGil nogil;

		if (limit == kNoTimeout)
			schedule->help(number);
		while (!interruption) {
			auto until = Clock::now() + LOOK_FOR_SIGNALS;
			std::unique_lock held(mutex_);

			if (limit != kNoTimeout)
				until = std::min(until, began + limit);
			if (cv_.wait_until(held, until, [&] { return completed_; }))
				break;
			held.unlock();
			if (!is_interrupted() && limit != kNoTimeout &&
			    Clock::now() >= began + limit)
				raise_failure(task.call(), ": the wait timed out after ",
					      limit.count(), " ms");
		}
	}
	raise_interruption();
	return Work::wait();
}

} // namespace shmemdev
