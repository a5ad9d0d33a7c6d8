// SPDX-License-Identifier: MIT
// Tensors as the library takes them: as plain ranges of bytes.
#pragma once

#include <ATen/ATen.h>

#include <numeric>
#include <vector>

namespace shmemdev
{

using Tensors = std::vector<at::Tensor>;
using Sizes = std::vector<size_t>;

// Checks of arguments come before a collective is queued, so a bad one leaves the group whole.
#define REQUIRE(condition, call, ...) TORCH_CHECK(condition, "shmemdev: ", call, ": ", __VA_ARGS__)

inline void require_dense(const char *call, const at::Tensor &tensor)
{
	REQUIRE(tensor.is_cpu(), call, "the tensor is on ", tensor.device(),
		", and this backend is for CPU tensors");
	REQUIRE(tensor.layout() == at::kStrided, call, "the tensor's layout is ", tensor.layout(),
		", and must be dense");
}

// All are dense, and of the dtype of @model.
inline void require_alike(const char *call, at::TensorList tensors, const at::Tensor &model)
{
	require_dense(call, model);
	for (const auto &tensor : tensors) {
		require_dense(call, tensor);
		REQUIRE(tensor.scalar_type() == model.scalar_type(), call, "the dtypes ",
			tensor.scalar_type(), " and ", model.scalar_type(), " differ");
	}
}

inline void require_length(const char *call, const char *what, size_t length, size_t wanted)
{
	REQUIRE(length == wanted, call, what, " is ", length, ", and must be ", wanted);
}

inline void require_equal(const char *call, at::TensorList tensors, const at::Tensor &model)
{
	require_alike(call, tensors, model);
	for (const auto &tensor : tensors)
		require_length(call, "a tensor's number of elements", tensor.numel(),
			       model.numel());
}

inline void require_rank(const char *call, const char *role, int64_t rank, int size)
{
	REQUIRE(rank >= 0 && rank < size, call, "the ", role, " rank ", rank,
		" is out of range (the group has ", size, ")");
}

template <typename T> const T &only_one(const char *call, const std::vector<T> &list)
{
	require_length(call, "the length of the list of tensors", list.size(), 1);
	return list[0];
}

inline bool is_plain(const at::Tensor &tensor)
{
	return tensor.is_contiguous() && !tensor.is_conj() && !tensor.is_neg();
}

inline char *start_of(const at::Tensor &tensor)
{
	return static_cast<char *>(tensor.data_ptr());
}

// The tensor itself, or else a plain one like it, with its values or without
inline at::Tensor readable(const at::Tensor &tensor)
{
	return is_plain(tensor) ? tensor :
				  at::empty(tensor.sizes(), tensor.options()).copy_(tensor);
}

inline at::Tensor writable(const at::Tensor &tensor)
{
	return is_plain(tensor) ? tensor : at::empty(tensor.sizes(), tensor.options());
}

inline void write_back(const at::Tensor &tensor, const at::Tensor &plain)
{
	if (!plain.is_same(tensor))
		tensor.copy_(plain.view(tensor.sizes()));
}

inline bool overlaps(const at::Tensor &a, const at::Tensor &b)
{
	return a.numel() && b.numel() && start_of(a) < start_of(b) + b.nbytes() &&
	       start_of(b) < start_of(a) + a.nbytes();
}

// Of two plain tensors that the library uses at once, @block may only be @at bytes into @whole.
inline bool collides(const at::Tensor &whole, const at::Tensor &block, size_t at)
{
	return overlaps(whole, block) && start_of(block) != start_of(whole) + at;
}

// A list as one run of elements. The chunks of one tensor are that already.
class Packed
{
public:
	explicit Packed(Tensors list) : parts(std::move(list))
	{
		int64_t count = 0;

		for (const auto &part : parts) {
			in_place = in_place && is_plain(part) && part.is_alias_of(parts[0]) &&
				   part.storage_offset() == parts[0].storage_offset() + count;
			count += part.numel();
		}
		flat = in_place ? parts[0].as_strided({ count }, { 1 }) :
				  at::empty({ count }, parts[0].options());
	}

	const at::Tensor &pack() const
	{
		each([](const at::Tensor &part, const at::Tensor &place) { place.copy_(part); });
		return flat;
	}

	void unpack() const
	{
		each([](const at::Tensor &part, const at::Tensor &place) { part.copy_(place); });
	}

	at::Tensor flat;

private:
	template <typename Copy> void each(Copy copy) const
	{
		int64_t at = 0;

		for (size_t i = 0; !in_place && i < parts.size(); at += parts[i++].numel())
			copy(parts[i], flat.narrow(0, at, parts[i].numel()).view(parts[i].sizes()));
	}

	Tensors parts;
	bool in_place = true;
};

// Plain tensors anywhere in memory, as offsets from the lowest. The library then needs no copy.
struct Scattered {
	explicit Scattered(const Tensors &plain)
	{
		for (const auto &part : plain)
			if (part.numel() && (!base || start_of(part) < base))
				base = start_of(part);
		for (const auto &part : plain) {
			offsets.push_back(
				part.numel() ? uintptr_t(start_of(part)) - uintptr_t(base) : 0);
			bytes.push_back(part.nbytes());
		}
	}

	// The consecutive parts of one tensor
	Scattered(const at::Tensor &plain, const Sizes &bytes)
	    : base(start_of(plain)), offsets(bytes.size()), bytes(bytes)
	{
		std::exclusive_scan(bytes.begin(), bytes.end(), offsets.begin(), size_t(0));
	}

	char *base = nullptr;
	Sizes offsets, bytes;
};

template <typename Function> Tensors map(const Tensors &tensors, Function function)
{
	Tensors mapped;

	mapped.reserve(tensors.size());
	for (const auto &tensor : tensors)
		mapped.push_back(function(tensor));
	return mapped;
}

} // namespace shmemdev
