/* SPDX-License-Identifier: MIT */
/*
 * One decree of libshmemdev/net/ballot.c. PEs 2k and 2k + 1 share a host. The first and the last PE
 * each hold a ballot, in either order; any motion may be lost, and up to DEATHS PEs die at any
 * moment. No two different decrees may be decided.
 */
#define NEIGHBOUR(pe) (pe ^ 1)
#define HAS_DIED(pe) (pe < PES && dead[pe])

bool dead[PES + 1];
byte promised[PES], accepted[PES], decree[PES];
byte decided;

inline add_vote(voter)
{
	if
	:: promised[voter] > ballot -> outbid = true
	:: else
	fi;
	if
	:: accepted[voter] > highest -> highest = accepted[voter]; found = decree[voter]
	:: else
	fi
}

/* Leaves a bit in @agreed for each YES that has come back, and in @excused for the dead that it names. */
inline put_motion(accepts)
{
	do
	::	atomic {
			pe < PES;
			if
			:: !dead[pe] && !dead[me] ->
				outbid = false;
				highest = best;
				found = proposal;
				add_vote(pe);
#ifndef FAULT_VOTES_DIE_WITH_THEIR_PE
				if
				:: HAS_DIED(NEIGHBOUR(pe)) -> add_vote(NEIGHBOUR(pe))
				:: else
				fi;
#endif
				if
				:: !outbid ->
					promised[pe] = ballot;
					accepted[pe] = (accepts -> ballot : accepted[pe]);
					decree[pe] = (accepts -> proposal : decree[pe]);
					agreed = agreed | 1 << pe;
					excused = excused | HAS_DIED(NEIGHBOUR(pe)) << NEIGHBOUR(pe);
#ifndef FAULT_EARLIER_DECREE_IGNORED
					best = (accepts -> best : highest);
					proposal = (accepts -> proposal : found)
#endif
				:: else
				fi;
				outbid = false;
				highest = 0;
				found = 0
			:: true /* the motion is lost */
			fi;
			pe++
		}
	:: pe == PES -> break
	od;
	atomic {
		lead = 0;
		has_lowest = 2;
		for (pe : 0 .. PES - 1) {
			if
			:: agreed >> pe & 1 -> lead++; has_lowest = (has_lowest == 2 -> 1 : has_lowest)
			:: !((agreed | excused) >> pe & 1) ->
				lead--;
				has_lowest = (has_lowest == 2 -> 0 : has_lowest)
			:: else
			fi
		}
#ifdef FAULT_ANY_HALF_WINS
		has_lowest = 1;
#endif
		carried = lead > 0 || (lead == 0 && has_lowest == 1);
		lead = 0;
		has_lowest = 0;
		pe = 0;
		agreed = 0;
		excused = 0
	}
}

proctype proposer(byte me, ballot)
{
	byte pe, agreed, excused, highest, found, best, has_lowest, proposal = ballot;
	bool outbid, carried;
	short lead;

	put_motion(false);
	if
	:: carried -> put_motion(true)
	:: else
	fi;
	atomic {
		if
		:: carried -> assert(!decided || decided == proposal); decided = proposal
		:: else
		fi
	}
}

init
{
	byte victim, deaths;

	atomic {
		if
		:: run proposer(0, 1); run proposer(PES - 1, 2)
		:: run proposer(0, 2); run proposer(PES - 1, 1)
		fi
	}
	do
	:: atomic {
		deaths < DEATHS;
		select (victim : 0 .. PES - 1);
		dead[victim] = true;
		victim = 0;
		deaths++
	}
	:: break
	od
}
