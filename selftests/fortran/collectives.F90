! SPDX-License-Identifier: MIT
! Every collective, on all PEs and then on the odd ones, with a pSync at both alignments.
#include "check.fh"

! Member k contributes term. The result must be wanted, an expression of all the terms.
#define REDUCES(T, routine, term, wanted) \
  block; T, save :: d(3), s(3), work(SHMEM_REDUCE_MIN_WRKDATA_SIZE); T :: terms(members); \
  terms = [(term, k = 1, members)]; s = terms(rank + 1); d = 0; call meet(); \
  call routine(d, s, 2, start, log_stride, members, work, sync(first)); \
  call expect(all(d(:2) == wanted) .and. d(3) == 0, "routine"); end block
#define BITWISE(T, term, and, or, xor) \
  REDUCES(T, and, term, iall(terms)); REDUCES(T, or, term, iany(terms)); \
  REDUCES(T, xor, term, iparity(terms))
#define ORDERED(T, term, max, min) \
  REDUCES(T, max, term, maxval(terms)); REDUCES(T, min, term, minval(terms))
#define ARITHMETIC(T, term, add, multiply) \
  REDUCES(T, add, term, sum(terms)); REDUCES(T, multiply, term, product(terms))

program collectives
  use checks
  implicit none
  integer, parameter :: ROOM = 128
  integer(8) :: aligner
  integer :: sync(SHMEM_SYNC_SIZE + 1), meeting(SHMEM_BARRIER_SYNC_SIZE), dest(ROOM), source(ROOM)
  common /shared/ aligner, sync, meeting, dest, source
  integer :: start, log_stride, members, rank, first, k
  external shmem_broadcast4, shmem_broadcast8, shmem_broadcast32, shmem_broadcast64
  external shmem_collect4, shmem_collect8, shmem_collect32, shmem_collect64
  external shmem_fcollect4, shmem_fcollect8, shmem_fcollect32, shmem_fcollect64
  external shmem_alltoall32, shmem_alltoall64, shmem_alltoalls32, shmem_alltoalls64

  sync = SHMEM_SYNC_VALUE
  meeting = SHMEM_SYNC_VALUE
  call begin()
  do first = 1, 2
    call on_set(0, 0, npes)
    call on_set(1, 1, npes / 2)
  end do
  call done()
contains
  subroutine on_set(set_start, set_log_stride, set_size)
    integer :: set_start, set_log_stride, set_size

    start = set_start
    log_stride = set_log_stride
    members = set_size
    rank = (me - start) / 2**log_stride
    if (me == start + rank * 2**log_stride) then
      call barrier()
      call gathers(shmem_broadcast4, shmem_collect4, shmem_fcollect4, 1)
      call gathers(shmem_broadcast8, shmem_collect8, shmem_fcollect8, 2)
      call gathers(shmem_broadcast32, shmem_collect32, shmem_fcollect32, 1)
      call gathers(shmem_broadcast64, shmem_collect64, shmem_fcollect64, 2)
      call exchanges(shmem_alltoall32, shmem_alltoalls32, 1)
      call exchanges(shmem_alltoall64, shmem_alltoalls64, 2)
      call reductions()
    end if
    call shmem_barrier_all()
    call expect(all(sync == SHMEM_SYNC_VALUE), 'pSync afterwards')
    call shmem_barrier_all()
  end subroutine

  subroutine meet()
    call shmem_barrier(start, log_stride, members, meeting)
  end subroutine

  subroutine reset()
    dest = -1
    source = [(1000 * rank + k, k = 1, ROOM)]
    call meet()
  end subroutine

  subroutine verify(wanted, what)
    integer :: wanted(:)
    character(*) :: what

    call expect(all(dest(:size(wanted)) == wanted) .and. all(dest(size(wanted) + 1:) == -1), what)
    call meet()
  end subroutine

  subroutine barrier()
    call reset()
    if (rank == 0) call dawdle()
    call shmem_integer_put(dest, 5, 1, start + mod(rank + 1, members) * 2**log_stride)
    call shmem_barrier(start, log_stride, members, sync(first))
    call verify([5], 'barrier')
  end subroutine

  ! An element is that many words.
  subroutine gathers(broadcast, collect, fcollect, words)
    external broadcast, collect, fcollect
    integer :: words, r

    call reset()
    call broadcast(dest, source, 3, members - 1, start, log_stride, members, sync(first))
    call verify([(merge(-1, 1000 * (members - 1) + k, rank == members - 1), k = 1, 3 * words)], &
                'broadcast')
    call reset()
    call collect(dest, source, rank + 1, start, log_stride, members, sync(first))
    call verify([((1000 * r + k, k = 1, (r + 1) * words), r = 0, members - 1)], 'collect')
    call reset()
    call fcollect(dest, source, 3, start, log_stride, members, sync(first))
    call verify([((1000 * r + k, k = 1, 3 * words), r = 0, members - 1)], 'fcollect')
  end subroutine

  subroutine exchanges(alltoall, alltoalls, words)
    external alltoall, alltoalls
    integer :: words, r

    call reset()
    call alltoall(dest, source, 3, start, log_stride, members, sync(first))
    call verify([((1000 * r + 3 * words * rank + k, k = 1, 3 * words), r = 0, members - 1)], &
                'alltoall')
    call reset()
    call alltoalls(dest, source, 2, 3, 1, start, log_stride, members, sync(first))
    call verify([((merge(1000 * r + 3 * words * rank + k, -1, k <= words), k = 1, 2 * words), &
                  r = 0, members - 1)], 'alltoalls')
  end subroutine

  subroutine reductions()
    BITWISE(integer(2), int(6 * k - 11, 2), shmem_int2_and_to_all, shmem_int2_or_to_all, shmem_int2_xor_to_all)
    BITWISE(integer(4), 60 * k - 110, shmem_int4_and_to_all, shmem_int4_or_to_all, shmem_int4_xor_to_all)
    BITWISE(integer(8), 20000_8 * k - 30001, shmem_int8_and_to_all, shmem_int8_or_to_all, shmem_int8_xor_to_all)
    ORDERED(integer(2), int(6 * k - 11, 2), shmem_int2_max_to_all, shmem_int2_min_to_all)
    ORDERED(integer(4), 60 * k - 110, shmem_int4_max_to_all, shmem_int4_min_to_all)
    ORDERED(integer(8), 20000_8 * k - 30001, shmem_int8_max_to_all, shmem_int8_min_to_all)
    ORDERED(real(4), k - 1.5, shmem_real4_max_to_all, shmem_real4_min_to_all)
    ORDERED(real(8), k - 1.5d0, shmem_real8_max_to_all, shmem_real8_min_to_all)
    ORDERED(real(16), k - 1.5_16 + 2.0_16**(-25), shmem_real16_max_to_all, shmem_real16_min_to_all)
    ARITHMETIC(integer(2), int(6 * k - 11, 2), shmem_int2_sum_to_all, shmem_int2_prod_to_all)
    ARITHMETIC(integer(4), 60 * k - 110, shmem_int4_sum_to_all, shmem_int4_prod_to_all)
    ARITHMETIC(integer(8), 20000_8 * k - 30001, shmem_int8_sum_to_all, shmem_int8_prod_to_all)
    ARITHMETIC(real(4), k - 1.5, shmem_real4_sum_to_all, shmem_real4_prod_to_all)
    ARITHMETIC(real(8), k - 1.5d0, shmem_real8_sum_to_all, shmem_real8_prod_to_all)
    ARITHMETIC(real(16), k - 1.5_16 + 2.0_16**(-25), shmem_real16_sum_to_all, shmem_real16_prod_to_all)
    ARITHMETIC(complex(4), cmplx(k, 1 - k, 4), shmem_comp4_sum_to_all, shmem_comp4_prod_to_all)
    ARITHMETIC(complex(8), cmplx(k, 1 - k, 8), shmem_comp8_sum_to_all, shmem_comp8_prod_to_all)
    call quads_in_place()
  end subroutine

  subroutine quads_in_place()
    real(16), save :: x, work(SHMEM_REDUCE_MIN_WRKDATA_SIZE)

    x = 1 + 2.0_16**(-100)
    call meet()
    call shmem_real16_sum_to_all(x, x, 1, start, log_stride, members, work, sync(first))
    call expect(x == members * (1 + 2.0_16**(-100)), 'a sum of real16 in place')
  end subroutine
end program
