! SPDX-License-Identifier: MIT
! Locks of 4 bytes at both alignments, and of 8.
#include "check.fh"

program locks
  use checks
  implicit none
  integer(8) :: wide
  integer :: narrow(4), i
  common /shared/ wide, narrow

  call begin()
  call excludes(wide)
  narrow = [-1, 0, 0, -1]
  call excludes(narrow(2))
  call expect(narrow(1) == -1 .and. narrow(3) == 0, 'the neighbours of the first lock')
  call excludes(narrow(3))
  call expect(narrow(4) == -1, 'the neighbour of the second lock')

  ! Past the end of the tickets
  do i = 1, merge(70000, 0, me == 0)
    call shmem_set_lock(narrow(2))
    call shmem_clear_lock(narrow(2))
  end do
  call excludes(narrow(2))
  call done()
end program

subroutine excludes(lock)
  use checks
  implicit none
  integer :: lock, seen, i
  integer, save :: total
  integer, external :: shmem_test_lock

  total = 0
  call shmem_barrier_all()
  if (me == 1) call expect(shmem_test_lock(lock) == 0, 'test of a free lock')
  call shmem_barrier_all()
  if (me /= 1) call expect(shmem_test_lock(lock) == 1, 'test of a held lock')
  call shmem_barrier_all()
  if (me == 1) call shmem_clear_lock(lock)
  do i = 1, 100
    call shmem_set_lock(lock)
    call shmem_integer_get(seen, total, 1, npes - 1)
    ! Without exclusion, another PE now gets in between.
    if (i == 1) call dawdle()
    call shmem_integer_put(total, seen + 1, 1, npes - 1)
    call shmem_clear_lock(lock)
  end do
  call shmem_barrier_all()
  if (me == npes - 1) call expect(total == 100 * npes, 'the count under the lock')
end subroutine
