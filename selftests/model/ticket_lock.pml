/* SPDX-License-Identifier: MIT */
/*
 * lock/ticket.c. CALLERS threads are dealt out over PES PEs. Each call is any of acquire(), try()
 * and acquire_until(), whose deadline may pass at any look or never. In the end the lock must be
 * free, with no abandoned ticket left.
 *
 * The word has two halves of 4 bits in place of 32. A note has 2 bits of its ticket in place of 18,
 * and a PE's table has 2 slots.
 */
#define THREADS CALLERS
#define OWN_CELLS 0
#define BELLS 2
#include "lock.pml"

#define TICKET 16
#define next_of(w) ((w) / TICKET)
#define serving_of(w) ((w) % TICKET)
#define bell_of(t) ((t) % BELLS)

#define NOTE_MASK 3
#define note_for(t) (128 | ((t) & NOTE_MASK))
#define TABLE 2
#define note_at(owner) notes[(owner) * TABLE + slot]
#define rank (me % PES)

byte lock = 238; /* free, and both halves wrap after two tickets */
byte abandoned, notes[PES * TABLE];
byte high_water[PES]; /* how many slots of each table have ever been used */
byte finished;

inline draw_ticket()
{
	update(ticket = next_of(lock);
	       held = serving_of(lock) == ticket;
	       lock = (lock + TICKET) & 255;
	       ahead[me] = waiting;
	       join_queue())
}

/* Leaves the note that it has removed in @note, or 0. */
inline remove_note(owner, is_wanted)
{
	used = high_water[owner];
	do
	:: d_step { slot < used && !note -> note = note_at(owner); note = (is_wanted -> note : 0) }
		if
		:: d_step { !note -> slot++ }
		:: d_step {
			note && drained;
#ifndef FAULT_NOTE_SHARED
			note = (note_at(owner) == note -> note : 0);
#endif
			note_at(owner) = (note -> 0 : note_at(owner));
			slot++
			}
		fi
	:: slot == used || note -> break
	od;
	loop_end;
	update(abandoned = abandoned - (note != 0); slot = 0; used = 0)
}

inline take_abandoned()
{
	do
	:: pe < PES && !note -> remove_note(pe, (note == note_for(ticket))); pe++
	:: else -> pe = 0; break
	od;
	loop_end
}

/* The word is read once the note is ours, when the lock can no longer pass its ticket. */
inline resume()
{
	remove_note(rank, true);
	if
	:: d_step {
		note;
#ifdef FAULT_SHORT_TICKET
		ticket = note & NOTE_MASK;
#else
		ticket = serving_of(lock + ((note - serving_of(lock)) & NOTE_MASK));
#endif
		join_queue()
		}
	:: else
	fi
}

inline raise_high_water()
{
#ifdef FAULT_MARK_LOWERED
	update(high_water[rank] = used; used = 0)
#else
	/* The loop of compare-and-swap, whose failures change nothing */
	update(high_water[rank] = (high_water[rank] < used -> used : high_water[rank]); used = 0)
#endif
}

inline abandon()
{
	update(abandoned++; leave_queue(me); wait_end());
	do
	:: d_step { note_at(rank) -> slot++; assert(slot < TABLE) }
	:: d_step {
		!note_at(rank) && drained;
		note_at(rank) = note_for(ticket);
		used = slot + 1;
		slot = 0
		}
		break
	od;
	loop_end;
#ifndef FAULT_MARK_AFTER_LOOK
	raise_high_water()
#endif
}

inline last_look()
{
#ifdef FAULT_MARK_AFTER_LOOK
	word = lock;
	raise_high_water();
	if
	:: serving_of(word) == ticket ->
#else
	if
	:: serving_of(lock) == ticket ->
#endif
		take_abandoned();
		d_step { held = note != 0; note = 0 }
	:: else
	fi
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
	:: abandoned -> resume()
	:: !abandoned /* an "else" would also wait for the caller's other options */
	fi;
	if
	:: d_step { note -> note = 0 }
	:: else -> draw_ticket()
	fi;
	do
	:: held = serving_of(lock) == ticket;
		if
		:: held -> break
		:: !held -> wait_pause(bell_of(ticket))
		:: !held ->
			abandon();
#ifndef FAULT_NO_LAST_LOOK
			last_look();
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
	/* Or lock_fail_not_held() would fail the job. */
	assert(next_of(lock) != serving_of(ticket + TICKET - 1))
}

inline lock_release()
{
	do
	:: serve_next();
		if
		:: abandoned -> take_abandoned()
		:: else
		fi;
		if
		:: note ->
			note = 0;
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

active [CALLERS] proctype contender()
{
	WAITER, held;
	byte turn, ticket, pe, word, slot, used, note;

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
		assert(finished < CALLERS || (next_of(lock) == serving_of(lock) && !abandoned))
	}
}
