// SPDX-License-Identifier: MIT
// The collectives that move tensors. They move bytes, and so serve for every dtype.
#pragma once

#include "comm.hpp"
#include "tensors.hpp"

namespace shmemdev
{

// From this length on, the tensors of a list are not worth copying into one. They then travel
// in other collectives, after an empty one of the right kind that shows whether the ranks agree.
constexpr size_t UNPACKED_BYTES = 64 << 10;

inline void broadcast(const Comm::Use &use, const at::Tensor &tensor, int root)
{
	at::Tensor plain = use.rank == root ? readable(tensor) : writable(tensor);

	use(shmem_broadcastmem, start_of(plain), start_of(plain), plain.nbytes(), root);
	if (use.rank != root)
		write_back(tensor, plain);
}

// Our block of a collective whose other buffer is @whole
inline at::Tensor source_block(const Comm::Use &use, const at::Tensor &input,
			       const at::Tensor &whole)
{
	at::Tensor plain = readable(input);

	return whole.defined() && collides(whole, plain, use.rank * plain.nbytes()) ?
		       plain.clone() :
		       plain;
}

inline void all_gather(const Comm::Use &use, const at::Tensor &output, const at::Tensor &input)
{
	at::Tensor dest = writable(output), source = source_block(use, input, dest);

	use(shmem_fcollectmem, start_of(dest), start_of(source), source.nbytes());
	write_back(output, dest);
}

// The tensors may differ in length.
inline void all_gather_list(const Comm::Use &use, const Tensors &outputs, const at::Tensor &input)
{
	Tensors dests = map(outputs, writable);
	at::Tensor source = readable(input);
	Scattered places(dests);

	for (int rank = 0; rank < use.size; rank++)
		if (rank == use.rank ? collides(dests[rank], source, 0) :
				       overlaps(dests[rank], source))
			source = source.clone();
	use(shmemx_allgathervmem, places.base, start_of(source), places.offsets.data(),
	    places.bytes.data());
	for (int rank = 0; rank < use.size; rank++)
		write_back(outputs[rank], dests[rank]);
}

// Only the root's @output is defined, and only the root's @input of a scatter.
inline void gather(const Comm::Use &use, const at::Tensor &output, const at::Tensor &input,
		   int root)
{
	at::Tensor dest = use.rank == root ? writable(output) : at::Tensor();
	at::Tensor source = source_block(use, input, dest);

	use(shmemx_gathermem, dest.defined() ? start_of(dest) : nullptr, start_of(source),
	    source.nbytes(), root);
	if (dest.defined())
		write_back(output, dest);
}

inline void scatter(const Comm::Use &use, const at::Tensor &output, const at::Tensor &input,
		    int root)
{
	at::Tensor dest = writable(output), source = input;

	if (source.defined() && collides(source, dest, root * dest.nbytes()))
		source = source.clone();
	use(shmemx_scattermem, start_of(dest), source.defined() ? start_of(source) : nullptr,
	    dest.nbytes(), root);
	write_back(output, dest);
}

// Sends @blocks. The plain @dest is to get @expected bytes from each rank.
inline void all_to_all(const Comm::Use &use, const at::Tensor &dest, const Sizes &expected,
		       const Scattered &blocks)
{
	Sizes received(use.size);
	int err = shmemx_alltoallvmem(use.team, start_of(dest), dest.nbytes(), received.data(),
				      blocks.base, blocks.offsets.data(), blocks.bytes.data());

	use.check(err == SHMEMX_ERR_OVERFLOW ? 0 : err);
	for (int rank = 0; rank < use.size; rank++)
		if (received[rank] != expected[rank])
			raise_failure(use.call, ": rank ", rank, " sends ", received[rank],
				      " bytes to rank ", use.rank, ", which expects ",
				      expected[rank]);
	if (err)
		raise_failure(use.call, ": another rank expects fewer bytes than it is sent");
}

inline at::Tensor source_apart(const at::Tensor &input, const at::Tensor &dest)
{
	at::Tensor plain = readable(input);

	return overlaps(dest, plain) ? plain.clone() : plain;
}

inline void all_to_all_split(const Comm::Use &use, const at::Tensor &output, const Sizes &expected,
			     const at::Tensor &input, const Sizes &sent)
{
	at::Tensor dest = writable(output), source = source_apart(input, dest);

	all_to_all(use, dest, expected, Scattered(source, sent));
	write_back(output, dest);
}

// Only the root has @outputs. It takes long blocks one after another.
inline void gather_list(const Comm::Use &use, const Tensors &outputs, const at::Tensor &input,
			int root)
{
	if (input.nbytes() < UNPACKED_BYTES && use.rank != root)
		return gather(use, {}, input, root);
	if (input.nbytes() < UNPACKED_BYTES) {
		Packed packed(outputs);

		gather(use, packed.flat, input, root);
		return packed.unpack();
	}
	at::Tensor source = readable(input), nothing = at::empty({ 0 });

	use(shmemx_gathermem, nullptr, nullptr, 0, root);
	// First, as the input may be a part of another output
	if (use.rank == root && !outputs[root].is_same(input))
		write_back(outputs[root],
			   source.is_alias_of(outputs[root]) ? source.clone() : source);
	for (int rank = 0; rank < use.size; rank++) {
		if (rank == root)
			continue;
		at::Tensor dest = use.rank == root ? writable(outputs[rank]) : nothing;
		Sizes expected(use.size), sent(use.size);

		expected[rank] = dest.nbytes();
		sent[root] = use.rank == rank ? source.nbytes() : 0;
		all_to_all(use, dest, expected, Scattered(source, sent));
		if (use.rank == root)
			write_back(outputs[rank], dest);
	}
}

// Only the root has @inputs.
inline void scatter_list(const Comm::Use &use, const at::Tensor &output, const Tensors &inputs,
			 int root)
{
	if (output.nbytes() < UNPACKED_BYTES)
		return scatter(use, output, use.rank == root ? Packed(inputs).pack() : at::Tensor(),
			       root);
	at::Tensor dest = writable(output);
	Tensors sources = map(inputs, [&](const auto &one) { return source_apart(one, dest); });
	Sizes expected(use.size);

	use(shmemx_scattermem, nullptr, nullptr, 0, root);
	expected[root] = dest.nbytes();
	all_to_all(use, dest, expected,
		   use.rank == root ? Scattered(sources) : Scattered(dest, Sizes(use.size)));
	write_back(output, dest);
}

inline void all_to_all_list(const Comm::Use &use, const Tensors &outputs, const Tensors &inputs)
{
	Packed packed(outputs);
	Tensors sources =
		map(inputs, [&](const auto &one) { return source_apart(one, packed.flat); });
	Sizes expected;

	for (const auto &output : outputs)
		expected.push_back(output.nbytes());
	all_to_all(use, packed.flat, expected, Scattered(sources));
	packed.unpack();
}

} // namespace shmemdev
