// SPDX-License-Identifier: MIT
/*
 * The relay for reductions and scans. A host's members fold their operands together, and only that
 * sum crosses the network. The vector is cut into lanes in one of three ways:
 *
 *	whole      One lane. Each host that needs a result gets every sum, and folds them all.
 *	sliced     A lane for each host, which folds it and sends the result on in a second hop.
 *	scattered  A lane for each member, which gets the sums of its own block.
 *
 * A slot has:   | the member's operands | the host's sums | sums from other hosts | results |
 *
 * Only the leader's has sums and results. A host of one member has its operands for sums. The other
 * hosts' sums of a 16-bit type are floats, so that the result is rounded only once.
 */
#include "coll/stage.h"

/* A shorter slice is not worth messages of its own. */
#define SHORTEST_SLICE (4 * KIB)
/* With so many pieces, a further round is worth it to fold one while the next travels. */
#define PIECES_TO_OVERLAP 4

static bool scatters(const struct coll *coll)
{
	return coll->op == COLL_REDUCE_SCATTER || coll->op == COLL_REDUCE_SCATTERV;
}

static bool scans(const struct coll *coll)
{
	return coll->op >= COLL_INSCAN;
}

/*
 * A scan folds in rank order. The first host's sum is a prefix in that order, but the later hosts'
 * sums can stand for their members only where the order does not matter.
 */
bool relay_sums_hosts(const struct coll *coll)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;

	return !scans(coll) || (hierarchy->consecutive &&
				(hierarchy->hosts == 2 || combiner_is_exact(coll->combiner)));
}

bool relay_suits_fold(const struct coll *coll)
{
	const struct group *group = coll->group;

	if (group->hierarchy->hosts <= TREE_HOSTS)
		return true;
	/* Among many hosts, a short vector climbs the tree, and each member scans a slice of a long one. */
	if (coll->op == COLL_REDUCE)
		return coll->combiner->widen || !group_scratch(group, coll->bytes, 0);
	return !scans(coll) || coll->bytes <= SHORT_BYTES;
}

static bool is_sliced(const struct coll *coll, size_t wide)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;

	if (scatters(coll) || scans(coll) ||
	    size_mul(coll->bytes, wide * (size_t)(hierarchy->hosts - 1)) <= SHORT_BYTES)
		return false;
	/* Slices send more in all than whole sums to a root do, but spare its link. */
	if (coll->op == COLL_REDUCE_ROOT)
		return !signals_all_hosts(hierarchy);
	/* Between two hosts, slices save bytes only because a result is shorter than a sum. */
	return hierarchy->hosts > 2 || wide > 1;
}

static bool is_alone(const struct hierarchy *hierarchy, int host)
{
	return host_size(hierarchy, host) == 1;
}

/* Whether the host's members load each other's sources, which are symmetric, and so post nothing */
static bool reads_sources(const struct coll *coll)
{
	return coll->group->stage->relay.combines && !scans(coll) &&
	       coll->op != COLL_REDUCE_SCATTERV && coll->detail;
}

static void begin(struct coll *coll)
{
	const struct group *group = coll->group;
	const struct hierarchy *hierarchy = group->hierarchy;
	struct stage *stage = group->stage;
	struct relay *relay = &stage->relay;
	size_t wide = coll->combiner->widen && group->size > hierarchy->hosts ? 2 : 1;
	size_t hosts = (size_t)hierarchy->hosts, lanes = 1, all;
	bool sliced = is_sliced(coll, wide);

	stage->longest = coll->bytes;
	if (scatters(coll)) {
		lanes = (size_t)group->size;
		stage->longest = coll->aux;
	} else if (sliced) {
		lanes = min_u64(hosts, (coll->bytes - 1) / SHORTEST_SLICE + 1);
		stage->longest = slice_of(coll->bytes, 0, (int)lanes).bytes;
	}
	all = lanes * (1 + wide + sliced) + (hosts - 1) * wide;
	stage->piece = piece_within(relay_slot_bytes(group->job) / all, stage->longest);
	relay->lanes = (int)lanes;
	relay->wide = wide;
	relay->sums = lanes * stage->piece;
	relay->inbox = relay->sums + lanes * wide * stage->piece;
	relay->results = relay->inbox + (hosts - 1) * wide * stage->piece;
	relay->lag = sliced ? 1 + (relay_pieces(coll) >= PIECES_TO_OVERLAP) : 0;
	relay->combines = !is_alone(hierarchy, hierarchy->host) &&
			  !(scans(coll) && hierarchy->host == hierarchy->hosts - 1);
	if (reads_sources(coll))
		step_expose(coll);
}

/* The current piece of @lane, as a part of the source */
static struct slice piece_of(const struct coll *coll, int lane)
{
	const struct stage *stage = coll->group->stage;
	struct slice all = { 0, coll->bytes };

	if (scatters(coll))
		all = (struct slice){ (uintptr_t)stage->parties[lane].out.start -
					      (uintptr_t)coll->source,
				      stage->parties[lane].out.bytes };
	else if (stage->relay.lag)
		all = slice_of(coll->bytes, lane, stage->relay.lanes);
	return (struct slice){ all.offset + stage->at,
			       part_bytes(all.bytes, stage->at,
					  (struct slice){ 0, stage->piece }) };
}

static char *in_slot(const struct coll *coll, int rank, size_t within)
{
	const struct group *group = coll->group;

	return symmetric_address(group->job,
				 relay_slot(group, rank, group->stage->relay.epoch) + within);
}

static char *operand_of(const struct coll *coll, int rank, int lane)
{
	return in_slot(coll, rank, (size_t)lane * coll->group->stage->piece);
}

/* Where the members leave our host's sum */
static char *combined(const struct coll *coll, int lane)
{
	const struct stage *stage = coll->group->stage;

	return in_slot(coll, leader_after(coll->group->hierarchy, 0),
		       stage->relay.sums + (size_t)lane * stage->relay.wide * stage->piece);
}

static const char *our_sum(const struct coll *coll, int lane)
{
	if (coll->group->stage->relay.combines)
		return combined(coll, lane);
	return relay_sends_in_place(coll->group->hierarchy) ?
		       coll->source + piece_of(coll, lane).offset :
		       operand_of(coll, coll->group->rank, lane);
}

/* Where in a slot of host @to the sum of host @from arrives */
static size_t inbox_for(const struct coll *coll, int from, int to)
{
	const struct stage *stage = coll->group->stage;

	return stage->relay.inbox + place_among_others(from, to, coll->group->hierarchy->hosts) *
					    stage->relay.wide * stage->piece;
}

/* The symmetric offset of the result of a sliced @lane, in the slot of @leader */
static uint64_t result_at(const struct coll *coll, int leader, int lane)
{
	const struct stage *stage = coll->group->stage;

	return relay_slot(coll->group, leader, stage->relay.epoch + stage->relay.lag) +
	       stage->relay.results + (size_t)lane * stage->piece;
}

/* Whether the members of @host get a result that depends on those of ours */
static bool depends_on_us(const struct coll *coll, int host)
{
	if (coll->op == COLL_REDUCE_ROOT)
		return host == coll->group->stage->relay.root_host;
	return !scans(coll) || host > coll->group->hierarchy->host;
}

/* Whether our operands have to be in our slot, for the host's members or for the network */
static bool posts(const struct coll *coll)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;

	return is_alone(hierarchy, hierarchy->host) ? !relay_sends_in_place(hierarchy) :
						      !reads_sources(coll);
}

static void post(struct coll *coll)
{
	for (int lane = 0; lane < coll->group->stage->relay.lanes && posts(coll); lane++) {
		struct slice piece = piece_of(coll, lane);

		if (piece.bytes)
			copy_bytes(operand_of(coll, coll->group->rank, lane),
				   coll->source + piece.offset, piece.bytes);
	}
}

/* Does part @index of @count of a @folding. */
static void fold_part(struct coll *coll, struct folding folding, int index, int count)
{
	struct slice part = slice_of(folding.bytes, index, count);

	coll->group->stage->relay.folding = folding;
	if (part.bytes)
		share_out(coll, part, fold_relayed);
}

static void find_operands(struct coll *coll, int lane)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;

	for (int i = 0; i < host_size(hierarchy, hierarchy->host); i++) {
		int rank = host_member(hierarchy, hierarchy->host, i);

		coll->group->stage->pieces[rank] =
			rank == coll->group->rank ? coll->source + piece_of(coll, lane).offset :
						    operand_of(coll, rank, lane);
	}
}

/* A short piece is one part, so the members take turns with the first. */
static void combine(struct coll *coll)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;
	int members = host_size(hierarchy, hierarchy->host);

	for (int lane = 0; lane < coll->group->stage->relay.lanes; lane++) {
		struct slice piece = piece_of(coll, lane);
		int index = (hierarchy->local_rank + lane) % members;
		struct folding folding = { FOLD_MEMBERS, NULL, combined(coll, lane), piece.bytes };

		if (!slice_of(piece.bytes, index, members).bytes)
			continue;
		if (reads_sources(coll))
			folding.source = coll->source + piece.offset;
		else
			find_operands(coll, lane);
		fold_part(coll, folding, index, members);
	}
}

static void ship_sum(struct coll *coll, int host, int rank, int lane)
{
	const struct group *group = coll->group;
	const struct relay *relay = &group->stage->relay;
	size_t bytes = piece_of(coll, lane).bytes * (relay->combines ? relay->wide : 1);

	if (!bytes)
		return;
	move_count(coll, rank, bytes);
	relay_send(coll, host,
		   relay_slot(group, rank, relay->epoch) +
			   inbox_for(coll, group->hierarchy->host, host),
		   our_sum(coll, lane), bytes);
}

static void ship(struct coll *coll)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;
	const struct relay *relay = &coll->group->stage->relay;

	for (int distance = 1; distance < hierarchy->hosts; distance++) {
		int host = host_after(hierarchy, distance);

		if (scatters(coll))
			for (int i = 0; i < host_size(hierarchy, host); i++)
				ship_sum(coll, host, host_member(hierarchy, host, i),
					 host_member(hierarchy, host, i));
		else if (relay->lag ? host < relay->lanes : depends_on_us(coll, host))
			ship_sum(coll, host, host_member(hierarchy, host, 0),
				 relay->lag ? host : 0);
	}
}

/* Each host's sum of @lane stands in the stage's @pieces for its leader's operand. */
static void find_sums(struct coll *coll, int lane)
{
	const struct group *group = coll->group;
	const struct hierarchy *hierarchy = group->hierarchy;
	int leader = leader_after(hierarchy, 0);

	for (int distance = 1; distance < hierarchy->hosts; distance++)
		group->stage->pieces[leader_after(hierarchy, distance)] =
			in_slot(coll, scatters(coll) ? group->rank : leader,
				inbox_for(coll, host_after(hierarchy, distance), hierarchy->host));
	if (group->stage->relay.combines && !scans(coll))
		group->stage->pieces[leader] = combined(coll, lane);
	else
		find_operands(coll, lane);
}

static void turn(struct coll *coll)
{
	const struct hierarchy *hierarchy = coll->group->hierarchy;
	int lane = hierarchy->host;
	size_t bytes = lane < coll->group->stage->relay.lanes ? piece_of(coll, lane).bytes : 0;

	if (!bytes)
		return;
	find_sums(coll, lane);
	fold_part(coll,
		  (struct folding){
			  FOLD_HOSTS, NULL,
			  symmetric_address(coll->group->job,
					    result_at(coll, leader_after(hierarchy, 0), lane)),
			  bytes },
		  hierarchy->local_rank, host_size(hierarchy, lane));
}

static void ship_turned(struct coll *coll)
{
	const struct group *group = coll->group;
	const struct hierarchy *hierarchy = group->hierarchy;
	int lane = hierarchy->host;

	for (int distance = 1; lane < group->stage->relay.lanes && distance < hierarchy->hosts;
	     distance++)
		if (depends_on_us(coll, host_after(hierarchy, distance)))
			relay_send(
				coll, host_after(hierarchy, distance),
				result_at(coll, leader_after(hierarchy, distance), lane),
				symmetric_address(group->job, result_at(coll, group->rank, lane)),
				piece_of(coll, lane).bytes);
}

static void take_results(struct coll *coll)
{
	const struct group *group = coll->group;
	int leader = leader_after(group->hierarchy, 0);

	for (int lane = 0; lane < group->stage->relay.lanes; lane++) {
		struct slice piece = piece_of(coll, lane);

		if (piece.bytes)
			copy_bulk(coll->dest + piece.offset,
				  symmetric_address(group->job, result_at(coll, leader, lane)),
				  piece.bytes, coll->bytes);
	}
}

static void take(struct coll *coll)
{
	const struct group *group = coll->group;
	int lane = scatters(coll) ? group->rank : 0;
	size_t bytes = piece_of(coll, lane).bytes;

	if (terms_of(coll) < 0 || !bytes)
		return;
	if (group->stage->relay.lag) {
		take_results(coll);
	} else if (!terms_of(coll)) {
		memset(coll->dest + group->stage->at, 0, bytes);
	} else {
		find_sums(coll, lane);
		fold_part(coll,
			  (struct folding){ scans(coll) ? FOLD_PREFIX : FOLD_HOSTS, NULL,
					    coll->dest + group->stage->at, bytes },
			  0, 1);
	}
}

const struct relaying relayed_folds = { .begin = begin,
					.post = post,
					.combine = combine,
					.ship = ship,
					.turn = turn,
					.ship_turned = ship_turned,
					.take = take };
