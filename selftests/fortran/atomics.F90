! SPDX-License-Identifier: MIT
! Atomics and waits. Each works on the middle of three words, and must leave the others alone.
#include "check.fh"

#define EXTENDED(w, v, set, fetch, swap) \
  w = -7; call shmem_barrier_all(); call set(w(2), v(1), right); call shmem_quiet(); \
  call expect(fetch(w(2), right) == v(1), 'set, fetch'); \
  call expect(swap(w(2), v(2), right) == v(1), 'swap'); SETTLED(w, v(2))
#define COUNTS(w, v, add, inc, fadd, finc) \
  w(2) = 0; call shmem_barrier_all(); call add(w(2), v(1), right); call inc(w(2), right); \
  call shmem_quiet(); call expect(fadd(w(2), v(2), right) == v(1) + 1, 'add, inc, fadd'); \
  call expect(finc(w(2), right) == sum(v) + 1, 'finc'); SETTLED(w, sum(v) + 2)
#define COMPARES(w, v, cswap) \
  w(2) = v(1); call shmem_barrier_all(); \
  call expect(cswap(w(2), v(2), -v(2), right) == v(1), 'unequal cswap'); \
  call expect(cswap(w(2), v(1), v(2), right) == v(1), 'equal cswap'); SETTLED(w, v(2))
#define SETTLED(w, value) \
  call shmem_barrier_all(); call expect(w(2) == value .and. all(w(1:3:2) == -7), 'the words')

! PE 0 is late, so a wait that returns at once finds the old value.
#define AWAITS(w, v, set, waits) \
  w(2) = v(1); call shmem_barrier_all(); \
  if (me == 0) then; call dawdle(); call set(w(2), v(2), 1); end if; \
  if (me == 1) then; call waits; call expect(w(2) == v(2), 'a wait'); end if; call shmem_barrier_all()

program atomics
  use checks
  implicit none
  integer(4), save, volatile :: i4(3)
  integer(8), save, volatile :: i8(3)
  real(4), save :: r4(3)
  real(8), save :: r8(3)
  integer(4) :: vi4(2) = [100000, -3]
  integer(8) :: vi8(2) = [2_8**40, -2_8**35]
  real(4) :: vr4(2) = [1.5, -2.25]
  real(8) :: vr8(2) = [1d100, -1d-100]
  integer(4), external :: shmem_int4_fetch, shmem_int4_swap, shmem_int4_fadd, shmem_int4_finc
  integer(8), external :: shmem_int8_fetch, shmem_int8_swap, shmem_int8_fadd, shmem_int8_finc
  integer(4), external :: shmem_int4_cswap, shmem_swap
  integer(8), external :: shmem_int8_cswap
  real(4), external :: shmem_real4_fetch, shmem_real4_swap
  real(8), external :: shmem_real8_fetch, shmem_real8_swap

  call begin()
  EXTENDED(i4, vi4, shmem_int4_set, shmem_int4_fetch, shmem_int4_swap)
  EXTENDED(i4, vi4, shmem_int4_set, shmem_int4_fetch, shmem_swap)
  EXTENDED(i8, vi8, shmem_int8_set, shmem_int8_fetch, shmem_int8_swap)
  EXTENDED(r4, vr4, shmem_real4_set, shmem_real4_fetch, shmem_real4_swap)
  EXTENDED(r8, vr8, shmem_real8_set, shmem_real8_fetch, shmem_real8_swap)
  COUNTS(i4, vi4, shmem_int4_add, shmem_int4_inc, shmem_int4_fadd, shmem_int4_finc)
  COUNTS(i8, vi8, shmem_int8_add, shmem_int8_inc, shmem_int8_fadd, shmem_int8_finc)
  COMPARES(i4, vi4, shmem_int4_cswap)
  COMPARES(i8, vi8, shmem_int8_cswap)
  AWAITS(i4, vi4, shmem_int4_set, shmem_wait(i4(2), vi4(1)))
  AWAITS(i4, vi4, shmem_int4_set, shmem_int4_wait(i4(2), vi4(1)))
  AWAITS(i8, vi8, shmem_int8_set, shmem_int8_wait(i8(2), vi8(1)))
  AWAITS(i4, vi4, shmem_int4_set, shmem_wait_until(i4(2), SHMEM_CMP_EQ, vi4(2)))
  AWAITS(i4, vi4, shmem_int4_set, shmem_int4_wait_until(i4(2), SHMEM_CMP_LT, 0))
  AWAITS(i8, vi8, shmem_int8_set, shmem_int8_wait_until(i8(2), SHMEM_CMP_LE, vi8(2)))
  call done()
end program
