// SPDX-License-Identifier: MIT
/*
 * Mixture-of-experts layers. Each token goes to its two best experts, which live on any PE, and
 * the gate favours the first experts. The dispatch is written out: the counts are signalled first,
 * so that each PE can put its tokens straight into place, with no padding. The combine does the
 * same in one call.
 *
 *	oshcc moe.c -o moe && oshrun -n 4 ./moe
 */
#include <shmem.h>
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>

#define LAYERS 3
#define TOKENS 96 /* on each PE */
#define WIDTH 32
#define EXPERTS_PER_PE 2
#define TOP_K 2
#define ROUTES ((size_t)TOKENS * TOP_K)

struct token {
	shmemx_bfloat16_t value[WIDTH];
};

struct packet {
	struct token token;
	int expert;
};

static int me, npes;
static uint64_t counts_arrived, tokens_arrived;
static struct packet *inbox;
static size_t *counts; /* [from][to] */
static size_t *back_offsets, *back_counts, *received;

static unsigned int noise(unsigned int a, unsigned int b)
{
	unsigned int x = (a * 7919 + b + 1) * 2654435761U;

	return (x ^ x >> 15) * 2246822519U >> 24;
}

static struct token first_token(int id)
{
	struct token token;

	for (int i = 0; i < WIDTH; i++)
		token.value[i] = shmemx_bfloat16_from_float((float)noise(id, i) / 128 - 1);
	return token;
}

/* The expert with the best score for token @id, apart from @taken */
static int best_expert(int layer, int id, int taken)
{
	int best = 0, best_score = -1;

	for (int expert = 0; expert < npes * EXPERTS_PER_PE; expert++) {
		int score = (int)noise(id * LAYERS + layer, expert) * 16 / (expert + 3);

		if (expert != taken && score > best_score) {
			best = expert;
			best_score = score;
		}
	}
	return best;
}

static int gate(int layer, int id, int k)
{
	return best_expert(layer, id, k ? best_expert(layer, id, -1) : -1);
}

static struct token run_expert(int expert, struct token in)
{
	struct token out;

	for (int i = 0; i < WIDTH; i++) {
		float x = shmemx_bfloat16_to_float(in.value[(i + expert) % WIDTH]);

		out.value[i] = shmemx_bfloat16_from_float(x > 0 ? x * (float)(expert + 2) / 4 : x);
	}
	return out;
}

static struct token mix(struct token first, struct token second)
{
	for (int i = 0; i < WIDTH; i++)
		first.value[i] = shmemx_bfloat16_from_float(
			0.75F * shmemx_bfloat16_to_float(first.value[i]) +
			0.25F * shmemx_bfloat16_to_float(second.value[i]));
	return first;
}

/* Sorts our routes by their PE into @outbox, and notes in @slot where each went. */
static void pack(int layer, const struct token *tokens, struct packet *outbox, size_t *slot)
{
	int experts[ROUTES];
	size_t packed = 0;

	for (size_t route = 0; route < ROUTES; route++)
		experts[route] = gate(layer, me * TOKENS + (int)route / TOP_K, (int)route % TOP_K);
	for (int pe = 0; pe < npes; pe++) {
		counts[me * npes + pe] = 0;
		for (size_t route = 0; route < ROUTES; route++) {
			if (experts[route] / EXPERTS_PER_PE != pe)
				continue;
			slot[route] = packed;
			outbox[packed++] = (struct packet){ tokens[route / TOP_K], experts[route] };
			counts[me * npes + pe]++;
		}
	}
}

/* How many tokens PE @to gets from the PEs below @from */
static size_t sent_before(int from, int to)
{
	size_t sum = 0;

	for (int pe = 0; pe < from; pe++)
		sum += counts[pe * npes + to];
	return sum;
}

static void dispatch(int layer, const struct packet *outbox)
{
	uint64_t everyone = (uint64_t)(layer + 1) * npes;
	size_t *ours = &counts[me * npes];

	for (int pe = 0; pe < npes; pe++)
		shmem_size_put_signal(ours, ours, npes, &counts_arrived, 1, SHMEM_SIGNAL_ADD, pe);
	shmem_signal_wait_until(&counts_arrived, SHMEM_CMP_GE, everyone);
	for (int pe = 0; pe < npes; outbox += ours[pe++])
		shmem_putmem_signal(&inbox[sent_before(me, pe)], outbox, ours[pe] * sizeof(*outbox),
				    &tokens_arrived, 1, SHMEM_SIGNAL_ADD, pe);
	shmem_signal_wait_until(&tokens_arrived, SHMEM_CMP_GE, everyone);
}

/* Returns each packet of the inbox to its slot in its sender's outbox. */
static void combine(struct packet *outbox)
{
	for (int pe = 0; pe < npes; pe++) {
		back_offsets[pe] = sent_before(pe, me) * sizeof(*inbox);
		back_counts[pe] = counts[pe * npes + me] * sizeof(*inbox);
	}
	if (shmemx_alltoallvmem(SHMEM_TEAM_WORLD, outbox, ROUTES * sizeof(*outbox), received, inbox,
				back_offsets, back_counts))
		shmem_global_exit(1);
}

static void run_layer(int layer, struct token *tokens)
{
	static struct packet outbox[ROUTES];
	size_t slot[ROUTES], load;

	pack(layer, tokens, outbox, slot);
	dispatch(layer, outbox);
	load = sent_before(npes, me);
	for (size_t i = 0; i < load; i++)
		inbox[i].token = run_expert(inbox[i].expert, inbox[i].token);
	if (me == 0)
		printf("layer %d: PE 0 serves %zu of %zu routes\n", layer, load, ROUTES * npes);
	combine(outbox);
	for (size_t i = 0; i < TOKENS; i++)
		tokens[i] = mix(outbox[slot[TOP_K * i]].token, outbox[slot[TOP_K * i + 1]].token);
}

static void check(int id, struct token got)
{
	struct token token = first_token(id);

	for (int layer = 0; layer < LAYERS; layer++)
		token = mix(run_expert(gate(layer, id, 0), token),
			    run_expert(gate(layer, id, 1), token));
	for (int i = 0; i < WIDTH; i++) {
		if (got.value[i].bits == token.value[i].bits)
			continue;
		fprintf(stderr, "moe: PE %d: token %d is wrong\n", me, id);
		shmem_global_exit(1);
	}
}

int main(void)
{
	struct token tokens[TOKENS];

	shmem_init();
	me = shmem_my_pe();
	npes = shmem_n_pes();
	inbox = shmem_calloc(ROUTES * npes, sizeof(*inbox));
	counts = shmem_calloc((size_t)npes * npes, sizeof(*counts));
	back_offsets = shmem_calloc(npes, sizeof(*back_offsets));
	back_counts = shmem_calloc(npes, sizeof(*back_counts));
	received = calloc(npes, sizeof(*received));
	if (!inbox || !counts || !back_offsets || !back_counts || !received)
		shmem_global_exit(1);

	for (int i = 0; i < TOKENS; i++)
		tokens[i] = first_token(me * TOKENS + i);
	for (int layer = 0; layer < LAYERS; layer++)
		run_layer(layer, tokens);
	for (int i = 0; i < TOKENS; i++)
		check(me * TOKENS + i, tokens[i]);
	shmem_barrier_all();
	if (me == 0)
		printf("moe: %d tokens match the serial result\n", TOKENS * npes);
	free(received);
	shmem_free(back_counts);
	shmem_free(back_offsets);
	shmem_free(counts);
	shmem_free(inbox);
	shmem_finalize();
	return 0;
}
