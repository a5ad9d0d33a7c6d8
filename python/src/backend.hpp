// SPDX-License-Identifier: MIT
// The c10d backend. Each method checks its arguments, and hands a task to the group's schedule.
#pragma once

#include <list>
#include <numeric>
#include <torch/csrc/distributed/c10d/Backend.hpp>

#include "messages.hpp"
#include "reductions.hpp"
#include "work.hpp"

namespace shmemdev
{

// Coalesced tensors up to this much in all are reduced as one.
constexpr size_t PACKING_BYTES = 256 << 10;
// For collectives that the program has left unfinished when it ends
constexpr milliseconds EXIT_PATIENCE(5000);

// A group's parts. The process keeps a list of them, oldest first, to leave all at its exit.
class Group
{
public:
	Group(std::shared_ptr<Comm> comm, milliseconds timeout)
	    : comm(std::move(comm)), schedule(std::make_shared<Schedule>(this->comm, timeout))
	{
	}

	static std::shared_ptr<Group> join(c10d::Store &store, int rank, int size,
					   milliseconds timeout)
	{
		auto group = std::make_shared<Group>(
			std::make_shared<Comm>(store, rank, size, timeout), timeout);
		std::lock_guard held(lock);

		return all.emplace_back(group);
	}

	static std::shared_ptr<Group> oldest()
	{
		for (const auto &group : ours())
			if (!group->comm->has_failed())
				return group;
		return nullptr;
	}

	// As the interpreter begins to end. The program's exit handlers may yet use the groups.
	static void retire_all()
	{
		for (const auto &group : ours())
			group->schedule->retire(EXIT_PATIENCE, true);
		raise_interruption();
	}

	// Once it has ended
	static void leave_all()
	{
		for (const auto &group : ours())
			group->comm->leave();
	}

	void leave(std::optional<milliseconds> patience)
	{
		if (comm->birth.was_before_fork())
			return;
		if (comm->is_reentered())
			return comm->abort("a signal handler has destroyed the process group");
		schedule->retire(patience, false);
		comm->leave();
		std::lock_guard held(lock);

		all.remove_if([&](const auto &group) { return group.get() == this; });
	}

	const std::shared_ptr<Comm> comm;
	const std::shared_ptr<Schedule> schedule;
	const std::shared_ptr<OpenMessages> messages = std::make_shared<OpenMessages>();

private:
	static std::list<std::shared_ptr<Group>> ours()
	{
		std::lock_guard held(lock);
		auto groups = all;

		groups.remove_if(
			[](const auto &group) { return group->comm->birth.was_before_fork(); });
		return groups;
	}

	static inline std::mutex lock;
	// Never destroyed: by then the interpreter is gone, and a forked child's groups are not its own.
	static inline auto &all = *new std::list<std::shared_ptr<Group>>;
};

class Backend : public c10d::Backend
{
	using Work = c10::intrusive_ptr<c10d::Work>;
	using Op = c10d::OpType;
	using Use = const Comm::Use &;

public:
	const std::shared_ptr<Group> group;

	Backend(const c10::intrusive_ptr<c10d::Store> &store, int rank, int size,
		milliseconds timeout)
	    : c10d::Backend(rank, size), group(Group::join(*store, rank, size, timeout)),
	      options(c10::make_intrusive<Options>("shmemdev", timeout))
	{
		init();
	}

	~Backend() override
	{
		group->leave(EXIT_PATIENCE);
		repeat_interruption();
	}

	const std::string getBackendName() const override
	{
		return options->backend;
	}

	c10::intrusive_ptr<Options> getBackendOptions() override
	{
		return options;
	}

	void setTimeout(milliseconds timeout) override
	{
		options->timeout = timeout;
		group->schedule->set_timeout(timeout);
	}

	uint64_t getSequenceNumberForGroup() override
	{
		return group->schedule->count();
	}

	c10d::ErrorType getError() override
	{
		return group->comm->has_failed() ? c10d::ErrorType::COMM_ERROR :
						   c10d::ErrorType::SUCCESS;
	}

	void abort() override
	{
		group->comm->abort("the program asked for it");
		shutdown();
	}

	void shutdown() override
	{
		group->leave(std::nullopt);
		raise_interruption();
	}

	Work barrier(const c10d::BarrierOptions &opts) override
	{
		return submit(opts, { Op::BARRIER, "shmemdev:barrier", {}, {}, [](Use use) {
					     use(shmem_team_sync);
				     } });
	}

	void monitoredBarrier(const c10d::BarrierOptions &opts, bool name_all) override
	{
		MonitoredBarrier barrier(group->comm, *group->messages);

		if (rank_)
			barrier.follow();
		else
			barrier.lead(opts.timeout == c10d::kUnsetTimeout ? options->timeout :
									   opts.timeout,
				     name_all);
	}

	Work send(Tensors &tensors, int dest, int tag) override
	{
		require_rank("send", "destination", dest, size_);
		return message(Op::SEND, "shmemdev:send", tensors, dest, tag);
	}

	Work recv(Tensors &tensors, int source, int tag) override
	{
		require_rank("recv", "source", source, size_);
		return message(Op::RECV, "shmemdev:recv", tensors, source, tag);
	}

	Work recvAnysource(Tensors &tensors, int tag) override
	{
		return message(Op::RECVANYSOURCE, "shmemdev:recvAnySource", tensors, SHMEMX_ANY_PE,
			       tag);
	}

	Work broadcast(Tensors &tensors, const c10d::BroadcastOptions &opts) override
	{
		const char *call = "broadcast";
		int root = int(opts.rootRank);

		require_rank(call, "root", opts.rootRank, size_);
		REQUIRE(size_t(opts.rootTensor) < tensors.size(), call, "there is no root tensor ",
			opts.rootTensor);
		at::Tensor first = tensors[opts.rootTensor];

		require_equal(call, tensors, first);
		return submit(opts, { Op::BROADCAST, "shmemdev:broadcast", tensors, tensors,
				      [=](Use use) {
					      shmemdev::broadcast(use, first, root);
					      for (const auto &tensor : tensors)
						      write_back(tensor, first);
				      } });
	}

	Work allreduce(Tensors &tensors, const c10d::AllreduceOptions &opts) override
	{
		const char *call = "all_reduce";

		REQUIRE(!tensors.empty(), call, "the list of tensors is empty");
		if (tensors[0].is_sparse())
			return allreduce_sparse(tensors, opts);
		require_equal(call, tensors, tensors[0]);
		REQUIRE(tensors.size() == 1 || opts.reduceOp.op_ != ReduceOp::AVG, call,
			"an average takes one tensor from each rank");
		Reduction how(call, tensors[0].scalar_type(), opts.reduceOp);

		return submit(opts, { Op::ALLREDUCE, "shmemdev:all_reduce", tensors, tensors,
				      [=](Use use) {
					      if (tensors.size() == 1)
						      all_reduce(use, how, tensors[0]);
					      else
						      all_reduce_several(use, how, tensors);
				      } });
	}

	Work allreduce_sparse(Tensors &tensors, const c10d::AllreduceOptions &opts) override
	{
		for (const auto &tensor : tensors)
			REQUIRE(tensor.is_sparse() && tensor.is_cpu(), "all_reduce",
				"all tensors must be sparse, and on the CPU");
		REQUIRE(!tensors.empty() && opts.reduceOp.op_ == ReduceOp::SUM, "all_reduce",
			"sparse tensors can only be summed");
		return submit(opts, { Op::_ALLREDUCE_SPARSE, "shmemdev:sparse_all_reduce", tensors,
				      tensors, [=](Use use) { all_reduce_sparse(use, tensors); } });
	}

	Work allreduce_coalesced(Tensors &tensors,
				 const c10d::AllreduceCoalescedOptions &opts) override
	{
		const char *call = "all_reduce_coalesced";
		size_t bytes = 0;

		REQUIRE(!tensors.empty(), call, "the list of tensors is empty");
		require_alike(call, tensors, tensors[0]);
		Reduction how(call, tensors[0].scalar_type(), opts.reduceOp);

		for (const auto &tensor : tensors)
			bytes += tensor.nbytes();
		return submit(opts, { Op::ALLREDUCE_COALESCED, "shmemdev:all_reduce", tensors,
				      tensors, [=](Use use) {
					      if (bytes > PACKING_BYTES) {
						      for (const auto &tensor : tensors)
							      all_reduce(use, how, tensor);
						      return;
					      }
					      Packed packed(tensors);

					      all_reduce(use, how, packed.pack());
					      packed.unpack();
				      } });
	}

	Work reduce(Tensors &tensors, const c10d::ReduceOptions &opts) override
	{
		const char *call = "reduce";
		at::Tensor tensor = only_one(call, tensors);
		int root = int(opts.rootRank);

		require_rank(call, "root", opts.rootRank, size_);
		require_dense(call, tensor);
		Reduction how(call, tensor.scalar_type(), opts.reduceOp);

		return submit(opts, { Op::REDUCE, "shmemdev:reduce", tensors, tensors,
				      [=](Use use) { shmemdev::reduce(use, how, tensor, root); } });
	}

	Work reduce_scatter(Tensors &outputs, std::vector<Tensors> &inputs,
			    const c10d::ReduceScatterOptions &opts) override
	{
		const char *call = "reduce_scatter";
		at::Tensor output = only_one(call, outputs);
		Tensors blocks = only_one(call, inputs);

		require_list(call, blocks, output);
		require_equal(call, blocks[rank_], output);
		Reduction how(call, output.scalar_type(), opts.reduceOp);

		return submit(opts,
			      { Op::REDUCE_SCATTER, "shmemdev:reduce_scatter", blocks, outputs,
				[=](Use use) { reduce_scatter_list(use, how, output, blocks); } });
	}

	Work reduce_scatter_single(at::Tensor &output, at::Tensor &input,
				   const c10d::ReduceScatterOptions &opts) override
	{
		return reduce_scatter_each(Op::_REDUCE_SCATTER_BASE, { output }, { input }, opts);
	}

	Work reduce_scatter_single_coalesced(Tensors &outputs, Tensors &inputs,
					     const c10d::ReduceScatterOptions &opts) override
	{
		return reduce_scatter_each(Op::REDUCE_SCATTER_TENSOR_COALESCED, outputs, inputs,
					   opts);
	}

	// With n inputs, each list has the n tensors of rank 0, then those of rank 1, and so on.
	Work allgather(std::vector<Tensors> &lists, Tensors &inputs,
		       const c10d::AllgatherOptions &opts) override
	{
		const char *call = "all_gather";
		size_t count = inputs.size();
		std::vector<Tensors> by_input(count);

		REQUIRE(count, call, "the list of tensors is empty");
		require_length(call, "the number of output lists", lists.size(), count);
		for (const auto &list : lists) {
			require_length(call, "the length of the output list", list.size(),
				       count * size_);
			require_equal(call, list[count * rank_], inputs[0]);
			require_alike(call, list, inputs[0]);
		}
		for (size_t i = 0; i < count * size_; i++)
			by_input[i % count].push_back(lists[0][i]);
		return all_gather_each(call, opts, by_input, inputs, lists[0], [=] {
			for (size_t list = 1; list < count; list++)
				for (size_t i = 0; i < lists[list].size(); i++)
					lists[list][i].copy_(lists[0][i]);
		});
	}

	// Each rank has a list, with a tensor for each input.
	Work allgather_coalesced(std::vector<Tensors> &lists, Tensors &inputs,
				 const c10d::AllgatherOptions &opts) override
	{
		const char *call = "all_gather_coalesced";
		std::vector<Tensors> by_input(inputs.size());
		Tensors outputs;

		require_length(call, "the number of output lists", lists.size(), size_);
		for (const auto &list : lists) {
			require_length(call, "the length of an output list", list.size(),
				       inputs.size());
			for (size_t i = 0; i < list.size(); i++)
				by_input[i].push_back(outputs.emplace_back(list[i]));
		}
		return all_gather_each(call, opts, by_input, inputs, outputs, [] {});
	}

	Work all_gather_single(at::Tensor &output, at::Tensor &input,
			       const c10d::AllgatherOptions &opts) override
	{
		require_blocks("all_gather_single", output, input);
		return submit(opts, { Op::_ALLGATHER_BASE,
				      "shmemdev:all_gather",
				      { input },
				      { output },
				      [=](Use use) { all_gather(use, output, input); } });
	}

	Work all_gather_single_coalesced(Tensors &outputs, Tensors &inputs,
					 const c10d::AllgatherOptions &opts) override
	{
		require_length("all_gather_single", "the number of outputs", outputs.size(),
			       inputs.size());
		for (size_t i = 0; i < inputs.size(); i++)
			require_blocks("all_gather_single", outputs[i], inputs[i]);
		return submit(opts, { Op::ALLGATHER_INTO_TENSOR_COALESCED, "shmemdev:all_gather",
				      inputs, outputs, [=](Use use) {
					      for (size_t i = 0; i < inputs.size(); i++)
						      all_gather(use, outputs[i], inputs[i]);
				      } });
	}

	Work gather(std::vector<Tensors> &lists, Tensors &inputs,
		    const c10d::GatherOptions &opts) override
	{
		at::Tensor input = only_one("gather", inputs);
		Tensors outputs = list_of_root("gather", lists, opts.rootRank, input);
		int root = int(opts.rootRank);

		return submit(opts, { Op::GATHER, "shmemdev:gather", inputs, outputs,
				      [=](Use use) { gather_list(use, outputs, input, root); } });
	}

	Work gather_single(at::Tensor &output, at::Tensor &input,
			   const c10d::GatherOptions &opts) override
	{
		int root = int(opts.rootRank);

		require_rank("gather_single", "root", opts.rootRank, size_);
		require_dense("gather_single", input);
		if (rank_ == root)
			require_blocks("gather_single", output, input);
		return submit(opts,
			      { Op::GATHER, "shmemdev:gather", { input }, { output }, [=](Use use) {
				       shmemdev::gather(use, output, input, root);
			       } });
	}

	Work scatter(Tensors &outputs, std::vector<Tensors> &lists,
		     const c10d::ScatterOptions &opts) override
	{
		at::Tensor output = only_one("scatter", outputs);
		Tensors inputs = list_of_root("scatter", lists, opts.rootRank, output);
		int root = int(opts.rootRank);

		return submit(opts, { Op::SCATTER, "shmemdev:scatter", inputs, outputs,
				      [=](Use use) { scatter_list(use, output, inputs, root); } });
	}

	// One rank may give sizes where another gives none, so both must take the same way.
	Work all_to_all_single(at::Tensor &output, at::Tensor &input,
			       std::vector<int64_t> &output_rows, std::vector<int64_t> &input_rows,
			       const c10d::AllToAllOptions &opts) override
	{
		const char *call = "all_to_all_single";

		require_alike(call, output, input);
		Sizes expected = split_bytes(call, output, output_rows);
		Sizes sent = split_bytes(call, input, input_rows);

		return submit(opts, { Op::ALLTOALL_BASE,
				      "shmemdev:all_to_all",
				      { input },
				      { output },
				      [=](Use use) {
					      all_to_all_split(use, output, expected, input, sent);
				      } });
	}

	Work alltoall(Tensors &outputs, Tensors &inputs, const c10d::AllToAllOptions &opts) override
	{
		require_length("all_to_all", "the length of the list", inputs.size(), size_);
		require_alike("all_to_all", inputs, inputs[0]);
		require_list("all_to_all", outputs, inputs[0]);
		return submit(opts, { Op::ALLTOALL, "shmemdev:all_to_all", inputs, outputs,
				      [=](Use use) { all_to_all_list(use, outputs, inputs); } });
	}

private:
	template <typename Opts> Work submit(const Opts &opts, Task &&task)
	{
		return group->schedule->submit(std::move(task), opts.asyncOp, opts.timeout);
	}

	Work message(Op type, const char *title, const Tensors &tensors, int peer, int tag)
	{
		const char *call = type == Op::SEND ? "send" : "recv";

		require_dense(call, only_one(call, tensors));
		return group->messages->start(group->comm, type, title, tensors[0], peer,
					      uint32_t(tag));
	}

	void require_list(const char *call, const Tensors &list, const at::Tensor &model) const
	{
		require_length(call, "the length of the list", list.size(), size_);
		require_alike(call, list, model);
	}

	void require_blocks(const char *call, const at::Tensor &whole,
			    const at::Tensor &block) const
	{
		require_alike(call, whole, block);
		REQUIRE(whole.numel() == block.numel() * size_, call, "one tensor has ",
			block.numel(), " elements, so the other must have ", size_,
			" times that, and not ", whole.numel());
	}

	// Empty on the other ranks
	Tensors list_of_root(const char *call, const std::vector<Tensors> &lists, int64_t root,
			     const at::Tensor &block) const
	{
		require_rank(call, "root", root, size_);
		require_dense(call, block);
		if (rank_ != root)
			return {};
		require_list(call, only_one(call, lists), block);
		require_equal(call, lists[0], block);
		return lists[0];
	}

	// Of each rank's rows. With none given, all have as many.
	Sizes split_bytes(const char *call, const at::Tensor &tensor,
			  const std::vector<int64_t> &rows) const
	{
		REQUIRE(tensor.dim(), call, "the tensor has no dimension to split");
		int64_t length = tensor.size(0);
		size_t row_bytes = length ? tensor.nbytes() / length : 0;
		Sizes bytes;

		if (rows.empty()) {
			REQUIRE(length % size_ == 0, call, length, " rows do not divide among ",
				size_, " ranks");
			return Sizes(size_, tensor.nbytes() / size_);
		}
		require_length(call, "the number of split sizes", rows.size(), size_);
		for (int64_t count : rows) {
			REQUIRE(count >= 0 && count <= length, call, "the split size ", count,
				" is out of range (the tensor has ", length, " rows)");
			bytes.push_back(count * row_bytes);
		}
		require_length(call, "the sum of the split sizes",
			       std::accumulate(rows.begin(), rows.end(), size_t(0)), length);
		return bytes;
	}

	template <typename Then>
	Work all_gather_each(const char *call, const c10d::AllgatherOptions &opts,
			     const std::vector<Tensors> &by_input, const Tensors &inputs,
			     const Tensors &outputs, Then then)
	{
		for (size_t i = 0; i < inputs.size(); i++) {
			require_alike(call, by_input[i], inputs[i]);
			require_equal(call, by_input[i][rank_], inputs[i]);
		}
		return submit(opts, { Op::ALLGATHER, "shmemdev:all_gather", inputs, outputs,
				      [=](Use use) {
					      for (size_t i = 0; i < inputs.size(); i++)
						      all_gather_list(use, by_input[i], inputs[i]);
					      then();
				      } });
	}

	Work reduce_scatter_each(Op type, const Tensors &outputs, const Tensors &inputs,
				 const c10d::ReduceScatterOptions &opts)
	{
		const char *call = "reduce_scatter_single";
		std::vector<Reduction> hows;

		require_length(call, "the number of outputs", outputs.size(), inputs.size());
		for (size_t i = 0; i < inputs.size(); i++) {
			require_blocks(call, inputs[i], outputs[i]);
			hows.emplace_back(call, inputs[i].scalar_type(), opts.reduceOp);
		}
		return submit(opts,
			      { type, "shmemdev:reduce_scatter", inputs, outputs, [=](Use use) {
				       for (size_t i = 0; i < inputs.size(); i++)
					       shmemdev::reduce_scatter(use, hows[i], outputs[i],
									inputs[i]);
			       } });
	}

	const c10::intrusive_ptr<Options> options;
};

} // namespace shmemdev
