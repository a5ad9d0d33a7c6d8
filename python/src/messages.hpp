// SPDX-License-Identifier: MIT
// Sends and receives. They are requests of the library, and so wait for no collective.
#pragma once

#include <torch/csrc/distributed/c10d/Work.hpp>
#include <unordered_map>

#include "comm.hpp"
#include "tensors.hpp"

namespace shmemdev
{

// PyTorch's tags are of 32 bits, which leaves the rest to us.
constexpr uint64_t MONITORED_BARRIER_TAG = uint64_t(1) << 32;

class OpenMessages;

class Message : public c10d::Work
{
public:
	// @peer may be SHMEMX_ANY_PE for a receive.
	Message(std::weak_ptr<OpenMessages> keeper, std::shared_ptr<Comm> comm, c10d::OpType type,
		const char *title, const at::Tensor &tensor, int peer, uint64_t tag)
	    : Work(comm->rank, type, at::hasCallbacks() ? title : nullptr, Tensors{ tensor }),
	      keeper(std::move(keeper)), comm(std::move(comm)), tensor(tensor)
	{
		at::AutoDispatchBelowADInplaceOrView without_autograd;
		Comm::Use use(*this->comm, call());

		plain = readable(tensor); // a message may fill only a part
		if (is_send())
			use(shmemx_send_tagged_nbi, start_of(plain), plain.nbytes(), peer, tag,
			    &request);
		else
			use(shmemx_recv_tagged_nbi, start_of(plain), plain.nbytes(), peer, tag,
			    &receipt, &request);
	}

	bool isCompleted() override
	{
		return Work::isCompleted() || finish_by(0);
	}

	// After a timeout the message stays open.
	bool wait(milliseconds limit = kNoTimeout) override
	{
		WithoutGil nogil;

		if (!finish_by(limit == kNoTimeout ? SHMEMX_NO_DEADLINE :
						     shmemx_deadline(seconds_of(limit))))
			raise_failure(call(), ": the wait timed out after ", limit.count(), " ms");
		raise_interruption();
		return Work::wait();
	}

	// Returns false if the deadline came first.
	bool finish_by(shmemx_deadline_t deadline)
	{
		std::exception_ptr error;

		if (Work::isCompleted())
			return true;
		try {
			Comm::Use use(*comm, call());
			int err = shmemx_request_wait_timed(&request, deadline);

			if (err == SHMEMX_ERR_TIMEOUT)
				return false;
			use.check(err);
		} catch (...) {
			error = std::current_exception();
		}
		std::call_once(concluded, [&] {
			at::AutoDispatchBelowADInplaceOrView without_autograd;

			if (!error && !is_send())
				write_back(tensor, plain);
			finish(error);
			let_go();
		});
		return true;
	}

	int sourceRank() const override
	{
		return receipt.pe;
	}

	Tensors result() override
	{
		return { tensor };
	}

private:
	void let_go();

	bool is_send() const
	{
		return opType_ == c10d::OpType::SEND;
	}

	const char *call() const
	{
		return is_send() ? "send" : "recv";
	}

	const std::weak_ptr<OpenMessages> keeper;
	const std::shared_ptr<Comm> comm;
	const at::Tensor tensor;
	at::Tensor plain;
	shmemx_request_t request = {};
	shmemx_receipt_t receipt = { 0, -1 };
	std::once_flag concluded;
};

// Keeps messages, and with them their memory, for a program that drops one unfinished.
class OpenMessages : public std::enable_shared_from_this<OpenMessages>
{
public:
	template <typename... Arguments> c10::intrusive_ptr<Message> start(Arguments &&...arguments)
	{
		auto message = c10::make_intrusive<Message>(weak_from_this(),
							    std::forward<Arguments>(arguments)...);
		std::vector<c10::intrusive_ptr<Message>> older;
		std::unique_lock held(lock);

		if (open.size() >= next_look) {
			for (const auto &one : open)
				older.push_back(one.second);
			next_look = 2 * open.size();
		}
		open[message.get()] = message;
		held.unlock();
		for (const auto &one : older)
			one->isCompleted();
		return message;
	}

	// The caller has a reference of its own.
	void forget(const Message *message)
	{
		std::lock_guard held(lock);

		open.erase(message);
		next_look = std::min(next_look, 2 * open.size());
	}

private:
	std::mutex lock;
	std::unordered_map<const Message *, c10::intrusive_ptr<Message>> open;
	size_t next_look = 0; // for dropped ones that have ended, when so many are open
};

inline void Message::let_go()
{
	if (auto messages = keeper.lock())
		messages->forget(this);
}

// Rank 0 hears from all, and then answers. Programs match the first words of these errors.
class MonitoredBarrier
{
public:
	MonitoredBarrier(std::shared_ptr<Comm> comm, OpenMessages &messages)
	    : comm(std::move(comm)), messages(messages)
	{
	}

	void lead(milliseconds limit, bool name_all)
	{
		shmemx_deadline_t deadline = shmemx_deadline(seconds_of(limit));
		std::vector<c10::intrusive_ptr<Message>> notes;
		std::vector<int> missing;

		if (limit <= milliseconds(0) && comm->size > 1)
			give_up(c10::str("Rank 0 timed out in monitoredBarrier after ",
					 limit.count(), " ms"));
		for (int rank = 1; rank < comm->size; rank++)
			notes.push_back(start(c10d::OpType::RECV, rank));
		for (int rank = 1; rank < comm->size && (name_all || missing.empty()); rank++)
			if (!notes[rank - 1]->finish_by(deadline) || !notes[rank - 1]->isSuccess())
				missing.push_back(rank);
		raise_interruption();
		if (!missing.empty())
			give_up(c10::str(name_all ? "Ranks " : "Rank ", c10::Join(", ", missing),
					 " failed to pass monitoredBarrier in ", limit.count(),
					 " ms"));
		for (int rank = 1; rank < comm->size; rank++)
			notes[rank - 1] = start(c10d::OpType::SEND, rank);
		for (const auto &note : notes)
			note->wait();
	}

	void follow()
	try {
		start(c10d::OpType::SEND, 0)->wait();
		start(c10d::OpType::RECV, 0)->wait();
	} catch (const c10::Error &error) {
		raise_failure("Rank ", comm->rank, " successfully reached monitoredBarrier, but ",
			      "received errors while waiting for send/recv from rank 0: ",
			      error.what_without_backtrace());
	}

private:
	c10::intrusive_ptr<Message> start(c10d::OpType type, int rank)
	{
		return messages.start(comm, type, nullptr, at::empty({ 0 }), rank,
				      MONITORED_BARRIER_TAG);
	}

	[[noreturn]] void give_up(const std::string &why)
	{
		comm->abort(why.c_str());
		raise_failure(why, " (", shmemx_comm_error(Comm::Use(*comm, "barrier").team), ")");
	}

	std::shared_ptr<Comm> comm;
	OpenMessages &messages;
};

} // namespace shmemdev
