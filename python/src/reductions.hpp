// SPDX-License-Identifier: MIT
// PyTorch's dtypes and ReduceOps, as reductions of the library.
#pragma once

#include <span>
#include <torch/csrc/distributed/c10d/Types.hpp>

#include "moves.hpp"

namespace shmemdev
{

using c10d::ReduceOp;

class Reduction
{
public:
	shmemx_type_t type;
	shmemx_op_t op;

	// Throws if the dtype has no such operation.
	Reduction(const char *call, at::ScalarType dtype, const ReduceOp &asked)
	    : op(op_of(call, asked)), asked(asked)
	{
		bool bitwise = op >= SHMEMX_OP_AND, scaled = asked.op_ == ReduceOp::PREMUL_SUM;
		bool integral = at::isIntegralType(dtype, true);

		REQUIRE(integral || !bitwise, call, "a bitwise ReduceOp needs integers, not ",
			dtype);
		REQUIRE(!integral || !scaled, call, "PREMUL_SUM needs floating point, not ", dtype);
		REQUIRE(!at::isComplexType(dtype) || (op != SHMEMX_OP_MIN && op != SHMEMX_OP_MAX),
			call, "complex numbers have no minimum or maximum");
		REQUIRE(dtype != at::kBool || op != SHMEMX_OP_AVG, call, "bools have no average");
		// The sum behind an average of integers must not wrap.
		if (integral && op == SHMEMX_OP_AVG && dtype != at::kUInt64)
			dtype = at::kLong;
		folded = dtype;
		parts = at::isComplexType(dtype) && op != SHMEMX_OP_PROD ? 2 : 1;
		type = type_of(call, parts == 2 ? c10::toRealValueType(dtype) : dtype);
		if (dtype == at::kBool && op <= SHMEMX_OP_PROD)
			op = op == SHMEMX_OP_SUM ? SHMEMX_OP_OR : SHMEMX_OP_AND;
		if (integral && op == SHMEMX_OP_AVG)
			op = SHMEMX_OP_SUM;
	}

	size_t count(const at::Tensor &tensor) const
	{
		return tensor.numel() * parts;
	}

	// What this rank contributes, as a plain tensor
	at::Tensor operand(const at::Tensor &input) const
	{
		if (asked.op_ != ReduceOp::PREMUL_SUM)
			return readable(input.scalar_type() == folded ? input : input.to(folded));
		const auto &by = static_cast<const c10d::PreMulSumSupplement &>(*asked.supplement_);

		return readable(input * (by.tensor_factor.defined() ?
						 by.tensor_factor.item() :
						 at::Scalar(by.double_factor)));
	}

	// Where the result for @output goes first
	at::Tensor place(const at::Tensor &output) const
	{
		return output.scalar_type() == folded ? writable(output) :
							at::empty(output.sizes(), folded);
	}

	// An average of integers is their sum, divided and rounded towards zero.
	void conclude(const at::Tensor &result, int terms) const
	{
		if (asked.op_ != ReduceOp::AVG || op == SHMEMX_OP_AVG)
			return;
		if (folded == at::kLong)
			result.div_(terms, "trunc");
		else
			for (auto &sum : std::span(result.data_ptr<uint64_t>(), count(result)))
				sum /= uint64_t(terms);
	}

	// Of several tensors that one rank passes, as gloo allows
	at::Tensor combine(const at::Tensor &a, const at::Tensor &b) const
	{
		switch (asked.op_) {
		case ReduceOp::PRODUCT:
			return a * b;
		case ReduceOp::MIN:
			return at::minimum(a, b);
		case ReduceOp::MAX:
			return at::maximum(a, b);
		case ReduceOp::BAND:
			return a.bitwise_and(b);
		case ReduceOp::BOR:
			return a.bitwise_or(b);
		case ReduceOp::BXOR:
			return a.bitwise_xor(b);
		default:
			return a + b;
		}
	}

private:
	static shmemx_op_t op_of(const char *call, const ReduceOp &asked)
	{
		// In the order of ReduceOp's constants
		static constexpr shmemx_op_t ops[] = {
			SHMEMX_OP_SUM, SHMEMX_OP_AVG, SHMEMX_OP_PROD, SHMEMX_OP_MIN, SHMEMX_OP_MAX,
			SHMEMX_OP_AND, SHMEMX_OP_OR,  SHMEMX_OP_XOR,  SHMEMX_OP_SUM
		};

		REQUIRE(asked.op_ < std::size(ops), call, "the ReduceOp is unknown");
		REQUIRE(asked.op_ != ReduceOp::PREMUL_SUM || asked.supplement_, call,
			"PREMUL_SUM has no factor");
		return ops[asked.op_];
	}

	static shmemx_type_t type_of(const char *call, at::ScalarType dtype)
	{
		static constexpr std::pair<at::ScalarType, shmemx_type_t> types[] = {
			{ at::kFloat, SHMEMX_TYPE_FLOAT },
			{ at::kBFloat16, SHMEMX_TYPE_BFLOAT16 },
			{ at::kHalf, SHMEMX_TYPE_HALF },
			{ at::kDouble, SHMEMX_TYPE_DOUBLE },
			{ at::kLong, SHMEMX_TYPE_INT64 },
			{ at::kInt, SHMEMX_TYPE_INT32 },
			{ at::kShort, SHMEMX_TYPE_INT16 },
			{ at::kChar, SHMEMX_TYPE_INT8 },
			{ at::kByte, SHMEMX_TYPE_UINT8 },
			{ at::kBool, SHMEMX_TYPE_UINT8 },
			{ at::kUInt16, SHMEMX_TYPE_UINT16 },
			{ at::kUInt32, SHMEMX_TYPE_UINT32 },
			{ at::kUInt64, SHMEMX_TYPE_UINT64 },
			{ at::kComplexFloat, SHMEMX_TYPE_COMPLEXF },
			{ at::kComplexDouble, SHMEMX_TYPE_COMPLEXD },
		};
		auto found = std::find_if(std::begin(types), std::end(types),
					  [=](auto row) { return row.first == dtype; });

		REQUIRE(found != std::end(types), call, "there is no such reduction of ", dtype);
		return found->second;
	}

	ReduceOp asked;
	at::ScalarType folded;
	size_t parts; // of each element, for the library
};

inline void all_reduce(const Comm::Use &use, const Reduction &how, const at::Tensor &tensor)
{
	at::Tensor plain = how.operand(tensor);

	use(shmemx_reduce, start_of(plain), start_of(plain), how.count(plain), how.type, how.op);
	how.conclude(plain, use.size);
	write_back(tensor, plain);
}

// Every tensor of every rank is an operand, and gets the result.
inline void all_reduce_several(const Comm::Use &use, const Reduction &how, const Tensors &tensors)
{
	at::Tensor sum = tensors[0];

	for (size_t i = 1; i < tensors.size(); i++)
		sum = how.combine(sum, tensors[i].reshape(sum.sizes()));
	all_reduce(use, how, sum);
	for (const auto &tensor : tensors)
		tensor.copy_(sum.reshape(tensor.sizes()));
}

// Only the root's tensor changes.
inline void reduce(const Comm::Use &use, const Reduction &how, const at::Tensor &tensor, int root)
{
	at::Tensor plain = how.operand(tensor);

	use(shmemx_reduce_root, start_of(plain), start_of(plain), how.count(plain), how.type,
	    how.op, root);
	if (use.rank != root)
		return;
	how.conclude(plain, use.size);
	write_back(tensor, plain);
}

// With @blocks, rank i gets as many elements as the ith has.
inline void reduce_scatter(const Comm::Use &use, const Reduction &how, const at::Tensor &output,
			   const at::Tensor &input, const Tensors &blocks = {})
{
	at::Tensor dest = how.place(output), source = how.operand(input);
	size_t before = blocks.empty() ? use.rank * dest.nbytes() : 0;
	Sizes counts;

	for (const auto &block : blocks) {
		before += counts.size() < size_t(use.rank) ? block.nbytes() : 0;
		counts.push_back(how.count(block));
	}
	if (collides(source, dest, before))
		source = source.clone();
	if (blocks.empty())
		use(shmemx_reducescatter, start_of(dest), start_of(source), how.count(dest),
		    how.type, how.op);
	else
		use(shmemx_reducescatterv, start_of(dest), start_of(source), counts.data(),
		    how.type, how.op);
	how.conclude(dest, use.size);
	write_back(output, dest);
}

inline void reduce_scatter_list(const Comm::Use &use, const Reduction &how,
				const at::Tensor &output, const Tensors &blocks)
{
	size_t bytes = 0;

	for (const auto &block : blocks)
		bytes += block.nbytes();
	if (bytes / use.size < UNPACKED_BYTES)
		return reduce_scatter(use, how, output, Packed(blocks).pack(), blocks);
	at::Tensor dest = how.place(output);
	Tensors sources = map(blocks, [&](const auto &block) { return how.operand(block); });

	for (int rank = 0; rank < use.size; rank++)
		if (rank == use.rank ? collides(dest, sources[rank], 0) :
				       overlaps(dest, sources[rank]))
			sources[rank] = sources[rank].clone();
	use(shmemx_reducescatter, nullptr, nullptr, 0, how.type, how.op);
	for (int rank = 0; rank < use.size; rank++)
		use(shmemx_reduce_root, rank == use.rank ? start_of(dest) : nullptr,
		    start_of(sources[rank]), how.count(sources[rank]), how.type, how.op, rank);
	how.conclude(dest, use.size);
	write_back(output, dest);
}

// Every rank gets all entries, and sums them in the same order.
inline void all_reduce_sparse(const Comm::Use &use, const Tensors &tensors)
{
	at::Tensor sum = tensors[0];

	for (size_t i = 1; i < tensors.size(); i++)
		sum = sum + tensors[i];
	sum = sum.coalesce();
	// The number of entries, then what all ranks must have alike
	at::Tensor ours = at::tensor({ sum._nnz(), sum.sparse_dim(), int64_t(sum.scalar_type()),
				       int64_t(c10::get_hash(sum.sizes().vec())) });
	at::Tensor facts = at::empty({ use.size, ours.numel() }, at::kLong);

	all_gather(use, facts, ours);
	if (!(facts == ours).slice(1, 1).all().item<bool>())
		raise_failure(use.call, ": the ranks' sparse tensors differ in shape or dtype");
	at::Tensor lengths = facts.select(1, 0).contiguous();
	auto gather_rows = [&](const at::Tensor &rows) {
		auto shape = rows.sizes().vec();

		shape[0] = lengths.sum().item<int64_t>();
		at::Tensor all = at::empty(shape, rows.options());

		all_gather_list(
			use,
			all.split_with_sizes({ lengths.data_ptr<int64_t>(), size_t(use.size) }),
			rows);
		return all;
	};
	at::Tensor indices = gather_rows(sum._indices().t()).t(),
		   values = gather_rows(sum._values());

	sum = at::_sparse_coo_tensor_unsafe(indices, values, sum.sizes(), sum.options()).coalesce();
	for (const auto &tensor : tensors)
		tensor.copy_(sum);
}

} // namespace shmemdev
