/* SPDX-License-Identifier: MIT */
/*
 * The progress thread's sleep: run(), sleep_on() and wake() in core/progress.c, with coll/backlog.c
 * and group_wake() in coll/run.c.
 *
 * The program posts POSTS collectives, each one flat barrier with a member on another PE. After
 * each it may test, or wait with a deadline that passes at any look or never. Then it computes, so
 * the progress thread must complete what is left, and at last must stop.
 *
 * What is done under the queue's lock is one step. watch.pml covers the range on the PE's own bell.
 * Messages and streams are left out.
 */
#define STOPPING 0
#define CELLS 1
#define THREADS 3
#define BELLS 4
#include "bell.pml"

/* The bells of the PE, of the team, of the backlog, and of a progress thread that has no work */
#define OWN 0
#define HOME 1
#define BACKLOG 2
#define PARKED 3

#define MEMBERS 2

byte posted, done, arrivals[POSTS];
bool claimed, arrived; /* of the first collective */
/* The job's count of attention is only compared with the progress thread's copy. */
bool attended;

inline group_wake()
{
#if defined(FAULT_HOME_ONLY)
	bell_ring(HOME)
#elif defined(FAULT_OWN_BELL_FIRST)
	bell_ring(OWN);
	bell_ring(HOME)
#else
	bell_ring(HOME);
	bell_ring(OWN)
#endif
}

inline flat_arrive(turn)
{
	update(arrivals[turn]++; over = arrivals[turn] == MEMBERS);
	if
	:: over ->
		if
		:: bell_is_armed[HOME] -> group_wake()
		:: else
		fi
	:: else
	fi
}

inline coll_advance()
{
	if
	:: d_step { !arrived -> arrived = true }
		flat_arrive(done)
	:: d_step { arrived -> over = arrivals[done] == MEMBERS }
	fi
}

#define claim() update(has_claim = done < posted && !claimed; claimed = claimed || has_claim)

/* release() */
inline release_claim()
{
	update(done = done + over;
	       arrived = arrived && !over;
	       claimed = false;
	       has_claim = false;
	       left = done < posted);
	if
	:: over || left -> bell_ring(BACKLOG)
	:: else
	fi
}

/* The end of release(), on any thread but the progress thread */
inline hand_back()
{
	if
#ifndef FAULT_SILENT_RELEASE
	:: d_step { left -> left = false }
		bell_ring(OWN)
#endif
	:: else -> left = false
	fi
}

/* The progress thread never sleeps on the team's bell, and so keeps no copy of its word. */
#define arm_home(arms) update(bell_is_armed[HOME] = bell_is_armed[HOME] || arms)

/* Leaves in @over whether the first collective is now another. */
inline poll_once(arms)
{
	claim();
	if
	:: has_claim ->
#if defined(FAULT_HOME_UNARMED)
		coll_advance();
#elif defined(FAULT_HOME_ARMED_LAST)
		coll_advance();
		arm_home(arms);
#else
		arm_home(arms);
		coll_advance();
#endif
		release_claim()
	:: else
	fi
}

inline backlogs_poll(arms)
{
	do
	:: done < posted ->
		poll_once(arms);
		if
		:: d_step { over -> over = false; left = false }
		:: d_step { !over -> left = false }
			break
		fi
	:: else -> break
	od;
	loop_end
}

inline wake()
{
	update(attended = true);
#ifndef FAULT_PARKED_UNRUNG
	bell_ring(PARKED);
#endif
	bell_ring(OWN)
}

/* form_nbi() in api/forms.c */
inline post()
{
	update(posted++);
	if
	:: posted - done == 1 -> poll_once(false); over = false; hand_back()
	:: else
	fi;
	wake()
}

inline finish()
{
	do
	:: coll_advance();
		if
		:: over -> break
		:: !over -> wait_pause(HOME)
		:: d_step { !over -> timed_out = true }
			break
		fi
	od;
	loop_end;
	d_step { wait_end() }
	release_claim();
	over = false;
	hand_back()
}

inline request_advance()
{
	update(attended = true);
	do
	:: poll_once(false);
		hand_back();
		if
		:: d_step { over -> over = false }
		:: else -> break
		fi
	od;
	loop_end
}

inline request_wait_until()
{
	do
	:: update(attended = true);
		do
		:: claim();
			if
			:: d_step { has_claim -> wait_end() }
				finish();
				if
				:: timed_out -> break
				:: else
				fi
			:: else -> break
			fi
		od;
		if
		:: timed_out || done == posted -> break
		:: !timed_out && done < posted -> wait_pause(BACKLOG)
		:: !timed_out && done < posted -> break
		fi
	od;
	loop_end;
	d_step { timed_out = false; wait_end() }
}

active proctype program()
{
	WAITER, has_claim, over, left, timed_out;

	do
	:: posted < POSTS ->
		post();
		if
		:: skip
		:: request_advance()
		:: request_wait_until()
		fi
	:: else -> break
	od;
	done == POSTS;
	/* progress_close() */
	store_release(STOPPING, true);
	wake()
}

#define our_bell (busy -> OWN : PARKED)

/* sleep_on(), whose wait neither spins nor yields */
inline sleep_until_attended()
{
	do
	:: if
		:: d_step { !armed && drained -> arm(our_bell) }
		:: armed -> sleep_on(our_bell)
		fi;
		if
		:: attended -> break
		:: !attended && !busy
		:: !attended && busy ->
			backlogs_poll(true);
			if
			:: done == posted -> break
			:: else
			fi
		fi
	od;
	loop_end;
	d_step { wait_end(); busy = false }
}

/* After any look it may nap, which ends by itself, or sleep. */
active proctype progress_thread()
{
	WAITER, has_claim, over, left, busy;

	do
	:: attended = false;
		if
		:: load(STOPPING) -> break
		:: else
		fi;
		backlogs_poll(false);
		busy = done < posted;
#ifdef FAULT_ATTENTION_READ_LAST
		attended = false;
#endif
		if
		:: busy = false
		:: sleep_until_attended()
		fi
	od
}

/* It spins, so that only this PE arms the team's bell. */
active proctype other_member()
{
	bool over;
	byte turn;

	do
	:: turn < POSTS ->
		flat_arrive(turn);
		d_step { arrivals[turn] == MEMBERS -> over = false; turn++ }
	:: else -> break
	od
}
