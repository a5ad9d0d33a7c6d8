/* SPDX-License-Identifier: MIT */
/*
 * One barrier of libshmemdev/coll/confirmed.c. Up to DEATHS members die at any moment, and each of
 * the others hears of that when it likes. Either pass may be given up at any time. All
 * survivors must end, and with one outcome.
 */
#define UNPREPARED 0
#define PREPARED 1
#define PASSED 2
#define FAILED 3
#define REFUSED 4

byte stance[PES];
bool dead[PES];
byte prepared, deaths, ended;

active [PES] proctype member()
{
	byte me = _pid, rank, outcome;

	{
		if
#ifdef FAULT_ONE_PASS
		:: stance[me] = PASSED; prepared++; goto over
#else
		:: atomic { stance[me] = PREPARED; prepared++ }
#endif
		:: stance[me] = REFUSED; goto over
		fi;
		if
		:: prepared == PES -> stance[me] = PASSED; goto over
		:: true
		fi;
#ifndef FAULT_EACH_DECIDES_ALONE
		rank = me;
		do
		:: rank == 0 -> break
		:: atomic { rank && (dead[rank - 1] || stance[rank - 1] == REFUSED) -> rank-- }
		:: atomic {
			rank && (stance[rank - 1] == PASSED || stance[rank - 1] == FAILED) ->
				outcome = stance[rank - 1]
		};
			stance[me] = outcome;
			goto over
		od;
#endif
		outcome = PASSED;
		for (rank : 0 .. PES - 1) {
			if
			:: dead[rank]
			:: stance[rank] == REFUSED -> outcome = FAILED
			:: stance[rank] != REFUSED && stance[rank] != UNPREPARED
			fi
		}
		stance[me] = outcome;
over:		skip
	} unless { dead[me] };
	ended++
}

active proctype fate()
{
	byte a, b;

	do
	:: atomic { deaths < DEATHS -> select (a : 0 .. PES - 1); dead[a] = true; deaths++; a = 0 }
	:: break
	od;
	ended == PES;
	for (a : 0 .. PES - 1) {
		for (b : 0 .. PES - 1) {
			assert(dead[a] || dead[b] || (stance[a] == PASSED) == (stance[b] == PASSED))
		}
	}
}
