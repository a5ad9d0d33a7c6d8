// SPDX-License-Identifier: MIT
// The extension. It is one translation unit, as each would spend half a minute on PyTorch's headers.
#include <pybind11/chrono.h>

#include "symmetric.hpp"

PYBIND11_MODULE(_C, module)
{
	using namespace shmemdev;
	using without_gil = py::call_guard<py::gil_scoped_release>;

	Birth::count_forks();
	if (!symm::has_allocator(at::kCPU))
		symm::register_allocator(at::kCPU, c10::make_intrusive<SymmetricAllocator>());

	py::class_<Backend, c10::intrusive_ptr<Backend>, c10d::Backend>(module, "Backend")
		.def(py::init([](const c10::intrusive_ptr<c10d::Store> &store, int rank, int size,
				 milliseconds timeout) {
			py::gil_scoped_release released;

			return c10::make_intrusive<Backend>(store, rank, size, timeout);
		}))
		.def_property_readonly("options", &Backend::getBackendOptions);
	module.def("empty", empty, without_gil());
	module.def("is_shared", [](const at::Tensor &tensor) {
		return tensor.has_storage() && shmemx_is_shared(tensor.storage().data());
	});
	module.def("retire_all", Group::retire_all);
	Py_AtExit(Group::leave_all);
}
