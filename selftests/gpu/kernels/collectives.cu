// SPDX-License-Identifier: MIT
/* Every collective, for every type and in every form, against a model that folds in rank order. */
#include <shmemx.h>

#include "collectives.hpp"

static const size_t SLACK = 160;

static unsigned char *dest, *source;
static int *result;
static nvshmem_team_t teams[3];

template <typename T> static T read_as(const unsigned char *at)
{
	T value;

	memcpy(&value, at, sizeof(T));
	return value;
}

static double real_at(const collective_row &of, const unsigned char *at)
{
	return of.kind == HALF	   ? shmemx_half_to_float(read_as<shmemx_half_t>(at)) :
	       of.kind == BFLOAT16 ? shmemx_bfloat16_to_float(read_as<shmemx_bfloat16_t>(at)) :
	       of.size == 4	   ? read_as<float>(at) :
				     read_as<double>(at);
}

static void set_real(const collective_row &of, unsigned char *at, double value)
{
	float single = value;
	uint16_t bits = of.kind == HALF ? shmemx_half_from_float(single).bits :
					  shmemx_bfloat16_from_float(single).bits;

	memcpy(at,
	       of.size == 8 ? static_cast<void *>(&value) :
	       of.size == 4 ? static_cast<void *>(&single) :
			      &bits,
	       of.size);
}

/* Sums of these round, so another order of folding gives other bits. */
static bytes_t operands(const collective_row &of, size_t bytes, uint64_t seed, int rank)
{
	bytes_t all = random_bytes(bytes, seed, rank);

	for (size_t at = 0; of.kind >= REAL && at + of.size <= bytes; at += of.size)
		set_real(of, &all[at], read_as<int16_t>(&all[at]) / 4099.0);
	return all;
}

template <typename T> static T ordered(int collective, T a, T b)
{
	return collective == MAX ? std::max(a, b) : std::min(a, b);
}

static void fold(const collective_row &of, int collective, unsigned char *out,
		 const std::vector<bytes_t> &sources, size_t at)
{
	/* With the sign bit turned over, unsigned order is the signed one. */
	uint64_t sign = of.kind == SIGNED ? 1ULL << (8 * of.size - 1) : 0, a = 0, b = 0;
	double x = of.kind >= REAL ? real_at(of, &sources[0][at]) : 0, y;

	memcpy(&a, &sources[0][at], of.size);
	for (size_t rank = 1; of.kind < REAL && rank < sources.size(); rank++) {
		memcpy(&b, &sources[rank][at], of.size);
		a = collective == SUM  ? a + b :
		    collective == PROD ? a * b :
		    collective == AND  ? a & b :
		    collective == OR   ? a | b :
		    collective == XOR  ? a ^ b :
					 ordered(collective, a ^ sign, b ^ sign) ^ sign;
	}
	for (size_t rank = 1; of.kind >= REAL && rank < sources.size(); rank++) {
		y = real_at(of, &sources[rank][at]);
		x = collective == SUM  ? x + y :
		    collective == PROD ? x * y :
					 ordered(collective, x, y);
		x = of.size == 8 ? x : static_cast<float>(x);
	}
	if (of.kind >= REAL)
		set_real(of, out, x);
	else
		memcpy(out, &a, of.size);
}

static void model(const collective_row &of, const operation &o, unsigned char *out,
		  const std::vector<bytes_t> &sources, size_t from)
{
	size_t bytes = o.count * of.size, block = bytes * nvshmem_team_my_pe(o.team);

	for (size_t at = 0; o.collective >= SUM && at < bytes; at += of.size)
		fold(of, o.collective, out + at, sources, from + at + (o.scatters ? block : 0));
	if (o.collective == BROADCAST)
		memcpy(out, &sources[o.root][from], bytes);
	for (size_t rank = 0; rank < sources.size(); rank++)
		if (o.collective == FCOLLECT || o.collective == ALLTOALL)
			memcpy(out + rank * bytes,
			       &sources[rank][from + (o.collective == ALLTOALL ? block : 0)],
			       bytes);
}

/* No barrier comes before the call: a collective must itself wait until the others are ready. */
static void check(const collective_row &of, int form, int collective, bool scatters, size_t bytes)
{
	nvshmem_team_t team = teams[roll(3)];
	int size = nvshmem_team_n_pes(team), rank = nvshmem_team_my_pe(team), root = roll(6);
	bool in_place = collective >= SUM && !scatters && !roll(3);
	size_t from = roll(2) * roll(16) * of.size, to = in_place || roll(2) ? from : of.size;
	size_t room = bytes * npes + SLACK;
	uint64_t seed = roll(1 << 30);
	dim3 block = block_for(form);
	std::vector<bytes_t> sources;

	if (team == NVSHMEM_TEAM_INVALID)
		return;
	operation o = { collective,    scatters,
			team,	       (in_place ? source : dest) + to,
			source + from, bytes / of.size,
			root % size,   result };

	for (int member = 0; member < size; member++)
		sources.push_back(operands(of, room, seed, member));
	bytes_t expected = in_place ? sources[rank] : random_bytes(room, seed + 1, me);

	upload(source, sources[rank]);
	upload(in_place ? source : dest, expected);
	if (form <= BLOCK)
		launch(of.forms[form], 1, block, o);
	else
		of.forms[form](o);
	CHECK(!cudaStreamSynchronize(stream) && !value_at(result));
	model(of, o, &expected[to], sources, from);
	expect_bytes(in_place ? source : dest, expected,
		     std::string(of.name) + ", form " + std::to_string(form) + ", collective " +
			     std::to_string(collective) + (scatters ? ", scattered" : "") + ", " +
			     std::to_string(bytes) + " bytes");
}

/* The world, the world backwards, and all but its first PE */
static void prepare(size_t most)
{
	start();
	dest = symmetric<unsigned char>(most * npes + SLACK);
	source = symmetric<unsigned char>(most * npes + SLACK);
	result = symmetric<int>();
	teams[0] = NVSHMEM_TEAM_WORLD;
	CHECK(!nvshmem_team_split_strided(teams[0], npes - 1, -1, npes, nullptr, 0, &teams[1]));
	CHECK(!nvshmem_team_split_strided(teams[0], npes > 1, 1, npes - (npes > 1), nullptr, 0,
					  &teams[2]));
}

static size_t random_length(size_t most)
{
	return roll(2) ? roll(roll(2) ? 40 : 1400) : most - roll(most / 3);
}

CASE(collectives)
{
	const size_t most = 6200;

	prepare(most);
	for (const auto &rows : { bitwise_rows, other_rows })
		for (const collective_row &of : rows)
			for (int form = 0; form < FORMS; form++)
				for (int which = 0; which <= of.last; which++)
					for (int scatters = 0; scatters <= (which >= SUM);
					     scatters++)
						check(of, form, which, scatters,
						      random_length(most));
}

/* On several hosts, where the model's order of folding holds only for two PEs. */
CASE(host_collectives)
{
	const size_t most = 6200;

	prepare(most);
	for (const auto &rows : { bitwise_rows, other_rows })
		for (const collective_row &of : rows)
			for (int which = 0; which <= of.last; which++)
				check(of, HOST, which, which >= SUM && roll(2),
				      random_length(most));
}

/* Each PE takes another form, and a stream gives the long ones to several blocks. */
CASE(mixed_forms)
{
	const size_t most = 100000;

	prepare(most);
	for (int i = 0; i < 40; i++) {
		const collective_row &of = other_rows[roll(other_rows.size() - 1)];
		int which = i % (of.last + 1), form = (roll(HOST) + me) % HOST;

		check(of, form, which, which >= SUM && roll(2), random_length(most));
	}
}

struct tally {
	long mine, sum, all[8], marks[8];
	int wrong;
};

/* Small collectives follow each other with no pause, and barriers must show what was put before. */
static __global__ void rush(tally *t, int rounds)
{
	long pe = nvshmem_my_pe(), pes = nvshmem_n_pes();
	bool first = !thread_rank(), warp = thread_rank() < 32;

	for (long round = 1; round <= rounds; round++) {
		if (first)
			t->mine = round * (pe + 1);
		nvshmemx_long_sum_reduce_block(NVSHMEM_TEAM_WORLD, &t->sum, &t->mine, 1);
		nvshmemx_long_fcollect_block(NVSHMEM_TEAM_WORLD, t->all, &t->mine, 1);
		if (t->sum != round * pes * (pes + 1) / 2 || t->all[pes - 1] != round * pes)
			t->wrong = round;
		for (int to = 0; first && to < pes; to++)
			nvshmem_long_p(&t->marks[pe], round, to);
		/* clang-format off */
		switch (round % 12) {
		case 0: if (first) nvshmem_barrier_all(); break;
		case 1: if (first) nvshmem_sync_all(); break;
		case 2: if (first) t->wrong |= nvshmem_barrier(NVSHMEM_TEAM_SHARED); break;
		case 3: if (first) t->wrong |= nvshmem_team_sync(NVSHMEMX_TEAM_NODE); break;
		case 4: if (warp) nvshmemx_barrier_all_warp(); break;
		case 5: if (warp) nvshmemx_sync_all_warp(); break;
		case 6: if (warp) nvshmemx_barrier_warp(NVSHMEM_TEAM_WORLD); break;
		case 7: if (warp) nvshmemx_team_sync_warp(NVSHMEM_TEAM_WORLD); break;
		case 8: nvshmemx_barrier_all_block(); break;
		case 9: nvshmemx_sync_all_block(); break;
		case 10: nvshmemx_barrier_block(NVSHMEM_TEAM_WORLD); break;
		default: nvshmemx_team_sync_block(NVSHMEM_TEAM_WORLD);
		}
		/* clang-format on */
		for (int from = 0; first && from < pes; from++)
			if (t->marks[from] != round)
				t->wrong = -round;
		__syncthreads();
	}
}

CASE(barriers)
{
	tally *t;

	start();
	t = symmetric<tally>();
	launch(rush, 1, 34, t, 120);
	settle();
	CHECK(value_at(&t->wrong) == 0 && value_at(&t->marks[previous]) == 120);
}
