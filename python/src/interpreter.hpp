// SPDX-License-Identifier: MIT
// What a wait owes the Python interpreter: its lock, its signals, its errors and its forks.
#pragma once

#include <pthread.h>
#include <torch/csrc/utils/pybind.h>
#include <unistd.h>

#include <chrono>
#include <optional>
#include <utility>

namespace shmemdev
{

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr milliseconds LOOK_FOR_SIGNALS(100);

template <typename... Words> [[noreturn]] void raise_failure(const Words &...words)
{
	C10_THROW_ERROR(DistBackendError, c10::str("shmemdev: ", words...));
}

// PyTorch releases the GIL for most calls, but not for all, and not always for a destructor.
class WithoutGil
{
public:
	WithoutGil()
	{
		if (Py_IsInitialized() && PyGILState_Check())
			released.emplace();
	}

private:
	std::optional<py::gil_scoped_release> released;
};

// What a signal handler has raised, on its way out of the library. Only the main thread has one.
inline thread_local std::exception_ptr interruption;

// Runs Python's signal handlers. Returns whether one has raised, as that of Ctrl-C does.
inline bool is_interrupted()
{
	if (!interruption && gettid() == getpid() && Py_IsInitialized()) {
		py::gil_scoped_acquire gil;

		if (PyErr_CheckSignals())
			interruption = std::make_exception_ptr(py::error_already_set());
	}
	return bool(interruption);
}

inline void raise_interruption()
{
	if (interruption)
		std::rethrow_exception(std::exchange(interruption, nullptr));
}

// For a destructor, which cannot raise: Python gets Ctrl-C once more.
inline void repeat_interruption()
{
	if (std::exchange(interruption, nullptr))
		PyErr_SetInterrupt();
}

// Tells the copy of an object that a forked child has, without its threads, from the original.
class Birth
{
public:
	static void count_forks()
	{
		pthread_atfork(nullptr, nullptr, [] { forks++; });
	}

	bool was_before_fork() const
	{
		return at != forks;
	}

private:
	static inline unsigned int forks;
	unsigned int at = forks;
};

} // namespace shmemdev
