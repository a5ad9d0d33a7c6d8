// SPDX-License-Identifier: MIT
/* Every put and get, for every type and in every form, against a model. */
#include "tests.hpp"

static const size_t ROOM = 6000;

enum routine {
	PUT,
	PUT_NBI,
	PUT_SIGNAL,
	PUT_SIGNAL_NBI,
	GET,
	GET_NBI,
	IPUT,
	IGET,
	P,
	G,
};

struct transfer {
	int routine;
	void *dest, *source;
	ptrdiff_t dst, sst;
	size_t count;
	uint64_t *signal, value;
	int sig_op, pe;
};

struct row {
	const char *name;
	size_t size;
	int routines; /* how many it has, from the first */
	void (*forms[FORMS])(transfer);
};

/* clang-format off */
#define BUFFERS(T) static_cast<T *>(t.dest), static_cast<T *>(t.source)
#define CONTIGUOUS(pre, S, post, T, ...) \
	case PUT: pre##put##S##post(BUFFERS(T), t.count, __VA_ARGS__); break; \
	case PUT_NBI: pre##put##S##_nbi##post(BUFFERS(T), t.count, __VA_ARGS__); break; \
	case GET: pre##get##S##post(BUFFERS(T), t.count, __VA_ARGS__); break; \
	case GET_NBI: pre##get##S##_nbi##post(BUFFERS(T), t.count, __VA_ARGS__); break; \
	case PUT_SIGNAL: \
		pre##put##S##_signal##post(BUFFERS(T), t.count, t.signal, t.value, t.sig_op, __VA_ARGS__); \
		break; \
	case PUT_SIGNAL_NBI: \
		pre##put##S##_signal_nbi##post(BUFFERS(T), t.count, t.signal, t.value, t.sig_op, __VA_ARGS__); \
		break;
#define STRIDED(pre, S, post, T, ...) \
	CONTIGUOUS(pre, S, post, T, __VA_ARGS__) \
	case IPUT: pre##iput##S##post(BUFFERS(T), t.dst, t.sst, t.count, __VA_ARGS__); break; \
	case IGET: pre##iget##S##post(BUFFERS(T), t.dst, t.sst, t.count, __VA_ARGS__); break;
#define IN_KERNEL(N, T) \
	case P: N##p(static_cast<T *>(t.dest), *static_cast<T *>(t.source), t.pe); break; \
	case G: *static_cast<T *>(t.dest) = N##g(static_cast<T *>(t.source), t.pe); break;
#define ON_HOST(N, post, T, ...) \
	case P: N##p##post(static_cast<T *>(t.dest), value_at(static_cast<T *>(t.source)), __VA_ARGS__); break; \
	case G: store(t.dest, N##g##post(static_cast<T *>(t.source), __VA_ARGS__)); break;

#define FUNCTIONS(name, N, S, T, CASES, in_kernel, on_stream, on_host) \
	static __global__ void name##_thread(transfer t) \
	{ switch (t.routine) { CASES(nvshmem_##N, S, , T, t.pe) in_kernel } nvshmem_quiet(); } \
	static __global__ void name##_warp(transfer t) \
	{ if (takes_part(WARP)) switch (t.routine) { CASES(nvshmemx_##N, S, _warp, T, t.pe) } } \
	static __global__ void name##_block(transfer t) \
	{ switch (t.routine) { CASES(nvshmemx_##N, S, _block, T, t.pe) } } \
	static void name##_stream(transfer t) \
	{ \
		switch (t.routine) { CASES(nvshmemx_##N, S, _on_stream, T, t.pe, stream) on_stream } \
		nvshmemx_quiet_on_stream(stream); \
	} \
	static void name##_host(transfer t) \
	{ switch (t.routine) { CASES(nvshmem_##N, S, , T, t.pe) on_host } nvshmem_fence(); nvshmem_quiet(); }
#define TYPED(N, T) \
	FUNCTIONS(of_##N, N##_, , T, STRIDED, IN_KERNEL(nvshmem_##N##_, T), \
		  ON_HOST(nvshmemx_##N##_, _on_stream, T, t.pe, stream), ON_HOST(nvshmem_##N##_, , T, t.pe))
#define SIZED(S) FUNCTIONS(of_##S, , S, void, STRIDED, , , )
#define SIZES(X) X(8) X(16) X(32) X(64) X(128)

template <typename T> static void store(void *dest, T value)
{
	unsigned char *first = reinterpret_cast<unsigned char *>(&value);

	upload(dest, bytes_t(first, first + sizeof(T)));
}

ALL_TYPES(TYPED)
SIZES(SIZED)
FUNCTIONS(of_mem, , mem, void, CONTIGUOUS, , , )

#define ROW(N, size, routines) \
	{ #N, size, routines, { of_##N##_thread, of_##N##_warp, of_##N##_block, of_##N##_stream, of_##N##_host } },
#define TYPED_ROW(N, T) ROW(N, sizeof(T), G + 1)
#define SIZED_ROW(S) ROW(S, S / 8, P)
static const row rows[] = { ALL_TYPES(TYPED_ROW) SIZES(SIZED_ROW) ROW(mem, 1, IPUT) };
/* clang-format on */

static unsigned char *remote, *locals[2];
static uint64_t *signal_word, signalled;

/* Each PE has the next for its target. Nothing but the elements named may change. */
static void check(const row &of, int form, int routine, size_t room)
{
	bool get = routine == GET || routine == GET_NBI || routine == IGET || routine == G;
	bool strided = routine == IPUT || routine == IGET;
	size_t to = roll(20) * of.size, from = roll(3) ? roll(20) * of.size : to, size = of.size;
	size_t dst = strided ? 1 + roll(3) : 1, sst = strided ? 1 + roll(3) : 1;
	size_t most = (room - 20 * size) / size / std::max(dst, sst);
	size_t count = routine >= P ? 1 : room > ROOM ? most - roll(9) : roll(roll(2) ? 9 : most);
	unsigned char *local = locals[roll(2)];
	uint64_t seed = roll(1 << 30);
	transfer t = { routine,
		       (get ? local : remote) + to,
		       (get ? remote : local) + from,
		       static_cast<ptrdiff_t>(dst),
		       static_cast<ptrdiff_t>(sst),
		       count,
		       signal_word,
		       seed << 20,
		       roll(2) ? NVSHMEM_SIGNAL_SET : NVSHMEM_SIGNAL_ADD,
		       next };
	bytes_t expected = random_bytes(room, seed + get, me);
	bytes_t source = random_bytes(room, seed + !get, get ? next : previous);
	std::string what = std::string(of.name) + ", form " + std::to_string(form) + ", routine " +
			   std::to_string(routine);

	upload(remote, random_bytes(room, seed, me));
	upload(local, random_bytes(room, seed + 1, me));
	nvshmem_barrier_all();
	if (form <= BLOCK)
		launch(of.forms[form], 1, block_for(form), t);
	else
		of.forms[form](t);
	settle();
	for (size_t i = 0; i < count; i++)
		memcpy(&expected[to + i * dst * size], &source[from + i * sst * size], size);
	expect_bytes(get ? local : remote, expected, what);
	if (routine != PUT_SIGNAL && routine != PUT_SIGNAL_NBI)
		return;
	signalled = t.value + (t.sig_op == NVSHMEM_SIGNAL_ADD ? signalled : 0);
	CHECK(nvshmem_signal_fetch(signal_word) == signalled);
}

static void prepare(size_t room)
{
	start();
	remote = symmetric<unsigned char>(room);
	locals[0] = symmetric<unsigned char>(room);
	locals[1] = static_cast<unsigned char *>(device_memory(room));
	signal_word = symmetric<uint64_t>();
}

CASE(transfers)
{
	prepare(ROOM);
	for (const row &of : rows)
		for (int form = 0; form < FORMS; form++)
			for (int routine = 0; routine < of.routines; routine++)
				if (routine < P || (form != WARP && form != BLOCK))
					check(of, form, routine, ROOM);
}

/* A stream gives these to several blocks, and bytes meet every pair of alignments. */
CASE(long_transfers)
{
	const size_t room = 150001, count = sizeof(rows) / sizeof(*rows);

	prepare(room);
	for (int routine = 0; routine < P; routine++)
		check(rows[roll(count - 1)], STREAM, routine, room);
	for (int i = 0; i < 150; i++)
		check(rows[count - 1], roll(HOST), roll(IPUT), ROOM);
}

/* No kernel can reach these buffers. */
CASE(pageable)
{
	bytes_t fetched(ROOM), sent;

	prepare(ROOM);
	sent = random_bytes(ROOM, 1, me);
	nvshmemx_putmem_signal_on_stream(remote, sent.data(), ROOM, signal_word, 1,
					 NVSHMEM_SIGNAL_SET, next, stream);
	nvshmemx_signal_wait_until_on_stream(signal_word, NVSHMEM_CMP_EQ, 1, stream);
	nvshmemx_getmem_on_stream(fetched.data(), remote, ROOM, me, stream);
	settle();
	CHECK(fetched == random_bytes(ROOM, 1, previous));
}

struct mailbox {
	uint64_t arrived, checked;
	int wrong;
	unsigned char inbox[ROOM], outbox[ROOM];
};

static __device__ unsigned char pattern(size_t i, int round, int pe)
{
	return (i + round * 7UL + pe * 31UL) % 255 + 1;
}

/* Each PE sends to the next, with nothing but signals to keep the rounds apart. */
static __global__ void pass_on(mailbox *box, int rounds)
{
	int pe = nvshmem_my_pe(), pes = nvshmem_n_pes();
	int after = (pe + 1) % pes, before = (pe + pes - 1) % pes;

	for (int round = 1; round <= rounds; round++) {
		size_t bytes = round * 977UL % ROOM, half = bytes / 2;

		for (size_t i = thread_rank(); i < bytes; i += block_size())
			box->outbox[i] = pattern(i, round, pe);
		nvshmemx_putmem_nbi_block(box->inbox, box->outbox, half, after);
		nvshmem_fence();
		nvshmemx_putmem_signal_block(box->inbox + half, box->outbox + half, bytes - half,
					     &box->arrived, round, NVSHMEM_SIGNAL_SET, after);
		if (nvshmem_signal_wait_until(&box->arrived, NVSHMEM_CMP_GE, round) != 1UL * round)
			box->wrong = round;
		for (size_t i = block_size() - 1 - thread_rank(); i < bytes; i += block_size())
			if (box->inbox[i] != pattern(i, round, before))
				box->wrong = round;
		__syncthreads();
		if (!thread_rank()) {
			nvshmemx_signal_op(&box->checked, 2, NVSHMEM_SIGNAL_ADD, before);
			nvshmem_signal_wait_until(&box->checked, NVSHMEM_CMP_EQ, 2UL * round);
		}
		__syncthreads();
	}
	if (nvshmem_signal_fetch(&box->arrived) != 1UL * rounds)
		box->wrong = -1;
}

CASE(ring)
{
	mailbox *box;

	start();
	box = symmetric<mailbox>();
	launch(pass_on, 1, block_for(BLOCK), box, 150);
	settle();
	CHECK(value_at(&box->wrong) == 0 && value_at(&box->checked) == 300);
}
