! SPDX-License-Identifier: MIT
! Makes the mistake that its argument names.
#include "check.fh"

program mistakes
  use checks
  implicit none
  character(20) :: which
  integer, save :: word, sync(SHMEM_SYNC_SIZE)
  integer(8) :: block
  integer :: status

  call get_command_argument(1, which)
  if (which == 'early') call shpalloc(block, 1, status, 0)
  call begin()
  call shpalloc(block, 100, status, 1)
  select case (which)
  case ('pe')
    call shmem_integer_put(word, word, 1, npes)
  case ('count')
    call shmem_get8(word, word, -1, 0)
  case ('nreduce')
    call shmem_int4_sum_to_all(word, word, -2, 0, 0, npes, word, sync)
  case ('automatic')
    call on_the_stack()
  case ('cmp')
    call shmem_int4_wait_until(word, 99, 0)
  case ('unlock')
    call shmem_clear_lock(word)
  case ('steal')
    if (me == 0) call shmem_set_lock(word)
    call shmem_barrier_all()
    if (me == 1) call shmem_clear_lock(word)
  case ('crowded')
    word = ishft(50000, 16)
    call shmem_barrier_all()
    call shmem_set_lock(word)
  case ('deadlock')
    call shmem_set_lock(word)
    call shmem_set_lock(word)
  case ('length')
    call shpalloc(block, 0, status, 1)
  case ('memory')
    call shpclmove(block, huge(0), status, 1)
  case ('outside')
    call shpdeallc(loc(word), status, 1)
  case ('inside')
    call shpdeallc(block + 4, status, 1)
  case ('twice')
    call shpdeallc(block, status, 1)
    call shpdeallc(block, status, 1)
  case ('exit')
    print '(a, i0)', 'last words of ', me
    call shmem_barrier_all()
    if (me == 0) call shmem_global_exit(7)
  case ('busy')
    write (20 + me, *) 'kept'
    call shmem_barrier_all()
    if (me == 0) call shmem_global_exit(7)
    call sleep(60)
  end select
  call done()
contains
  subroutine on_the_stack()
    integer :: automatic

    call shmem_int4_inc(automatic, right)
  end subroutine
end program
