/* SPDX-License-Identifier: MIT */
/*
 * The ticket lock of core/lock.c, and core/forfeit.c. Each call is any of lock_acquire(),
 * lock_try() and lock_acquire_until(), whose deadline may pass at any look or never. In the end the
 * lock must be free, with no note left.
 *
 * The word has two halves of 4 bits in place of 32. A PE with one thread needs one slot for notes.
 */
#define THREADS PES
#define OWN_CELLS 0
#define BELLS 2
#include "lock.pml"

#define TICKET 16
#define next_of(w) ((w) / TICKET)
#define serving_of(w) ((w) % TICKET)
#define bell_of(t) ((t) % BELLS)
#define note_for(t) (TICKET + (t))

byte lock = 255; /* free, and both halves are about to wrap */
byte forfeits, notes[PES];
byte finished;

inline draw_ticket()
{
	update(ticket = next_of(lock);
	       held = serving_of(lock) == ticket;
	       lock = (lock + TICKET) & 255;
	       ahead[me] = waiting;
	       join_queue())
}

inline remove_note(slot)
{
	if
	:: notes[slot] == note_for(ticket) ->
#ifdef FAULT_NOTE_SHARED
		update(found = true; notes[slot] = 0);
#else
		update(found = notes[slot] == note_for(ticket);
		       notes[slot] = (found -> 0 : notes[slot]));
#endif
		if
		:: found -> update(forfeits--)
		:: else
		fi
	:: else
	fi
}

inline forfeit_take()
{
	do
	:: pe < PES && !found -> remove_note(pe); pe++
	:: else -> pe = 0; break
	od
}

inline forfeit_resume()
{
	ticket = serving_of(notes[me]);
	remove_note(me)
}

inline forfeit_leave()
{
	update(forfeits++; leave_queue(me); wait_end());
	update(assert(!notes[me]); notes[me] = note_for(ticket))
}

inline lock_acquire()
{
	draw_ticket();
	do
	:: held -> break
	:: else -> wait_pause(bell_of(ticket)); held = serving_of(lock) == ticket
	od
}

inline lock_acquire_until()
{
	if
	:: forfeits -> forfeit_resume()
	:: !forfeits /* an "else" would also wait for the caller's other options */
	fi;
	if
	:: d_step { found -> found = false; join_queue() }
	:: else -> draw_ticket()
	fi;
	do
	:: held = serving_of(lock) == ticket;
		if
		:: held -> break
		:: !held -> wait_pause(bell_of(ticket))
		:: !held ->
			forfeit_leave();
#ifndef FAULT_NO_LAST_LOOK
			if
			:: serving_of(lock) == ticket -> forfeit_take(); held = found; found = false
			:: else
			fi;
#endif
			break
		fi
	od
}

inline lock_try()
{
	word = lock;
#ifdef FAULT_BLIND_TRY
	update(held = next_of(word) == serving_of(word);
#else
	update(held = next_of(word) == serving_of(word) && lock == word;
#endif
	       lock = (held -> (lock + TICKET) & 255 : lock);
	       ahead[me] = (held -> waiting : 0);
	       word = 0)
}

inline serve_next()
{
#ifdef FAULT_CARRY
	update(lock = (lock + 1) & 255; ticket = serving_of(lock));
#else
	update(ticket = serving_of(lock + 1); lock = next_of(lock) * TICKET + ticket);
#endif
	/* Or fail_not_set() would end the job. */
	assert(next_of(lock) != serving_of(ticket + TICKET - 1))
}

inline lock_release()
{
	do
	:: serve_next();
		if
		:: forfeits -> forfeit_take()
		:: else
		fi;
		if
		:: found ->
			found = false;
#ifdef FAULT_ONE_SKIP
			serve_next();
			break
#endif
		:: else -> break
		fi
	od;
#ifdef FAULT_WRONG_BELL
	ticket++;
#endif
	bell_ring(bell_of(ticket))
}

active [PES] proctype contender()
{
	WAITER, held, found;
	byte turn, ticket, pe, word;

	do
	:: turn < TURNS ->
		if
		:: lock_acquire()
		:: lock_acquire_until()
		:: lock_try()
		fi;
		if
		:: held -> critical_section(); lock_release()
		:: else
		fi;
		d_step { held = false; ticket = 0; turn++ }
	:: else -> break
	od;
	loop_end;
	d_step {
		finished++;
		assert(finished < PES || (next_of(lock) == serving_of(lock) && !forfeits))
	}
}
