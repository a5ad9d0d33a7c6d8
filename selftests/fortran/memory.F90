! SPDX-License-Identifier: MIT
! The heap, its error codes, what is symmetric, and the queries.
#include "check.fh"

module variables
  integer :: in_module
end module

program memory
  use checks
  implicit none

  call begin()
  call heap()
  call codes()
  call symmetric()
  call queries()
  call done()
contains
  subroutine heap()
    integer :: a(*), b(*), status, i
    integer(8) :: before
    pointer (pa, a), (pb, b)

    ! If lengths counted bytes, b would overlap a.
    call shpalloc(pa, 1000, status, 1)
    call expect(status == 0, 'shpalloc')
    call shpalloc(pb, 1000, status, 0)
    call expect(status == 0 .and. abs(pb - pa) >= 4000 .and. abs(pb - pa) < 8000, 'the unit')
    call shmem_integer_put(a, [(me + i, i = 1, 1000)], 1000, right)
    before = pa
    call shpclmove(pa, 5000, status, 1)
    call expect(status == 1 .and. pa /= before, 'the status of a move')
    call expect(all(a(1:1000) == [(left + i, i = 1, 1000)]), 'the contents after a move')
    call shmem_integer_put(a(5000), me, 1, right)
    call shmem_barrier_all()
    call expect(a(5000) == left, 'the end of the grown block')
    before = pa
    call shpclmove(pa, 10, status, 1)
    call expect(status == merge(0, 1, pa == before) .and. a(10) == left + 10, 'shrinking')
    status = 9
    call shpdeallc(pa, status, 1)
    call expect(status == 0, 'shpdeallc')
    call shpdeallc(pb, status, 1)
  end subroutine

  ! The heap must be smaller than 8 GiB.
  subroutine codes()
    integer(8) :: freed, kept, before
    integer :: status

    call shpalloc(freed, 100, status, 1)
    call shpalloc(kept, 100, status, 1)
    call shpdeallc(freed, status, 1)
    before = kept
    call shpalloc(kept, 0, status, 0)
    call expect(status == -1, 'a length of 0')
    call shpclmove(kept, -4, status, 0)
    call expect(status == -1, 'a negative length')
    call shpalloc(kept, huge(0), status, 0)
    call expect(status == -2, 'allocating too much')
    call shpclmove(kept, huge(0), status, 0)
    call expect(status == -2 .and. kept == before, 'growing too much')
    call refused(loc(status), -3)
    call refused(0_8, -3)
    call refused(kept + 4, -5)
    call refused(kept + 256, -5)
    if (command_argument_count() > 0) return
    call refused(freed, -4)
    call shpdeallc(kept, status, 1)
    call refused(kept, -4)
  end subroutine

  subroutine refused(address, code)
    integer(8) :: address
    integer :: code, status

    call shpclmove(address, 1, status, 0)
    call expect(status == code, 'the code of shpclmove')
    call shpdeallc(address, status, 0)
    call expect(status == code, 'the code of shpdeallc')
  end subroutine

  subroutine symmetric()
    use variables
    integer :: in_blank, in_named(100000), automatic, theirs
    integer, save :: saved
    integer :: initialised = 3
    character(5), save :: word
    common in_blank
    common /named/ in_named
    pointer (there, theirs)

    call shmem_integer_put(in_blank, me + 1, 1, right)
    call shmem_integer_put(in_named(100000), me + 2, 1, right)
    call shmem_fence()
    call shmem_integer_put(saved, me + 3, 1, right)
    call shmem_integer_put(initialised, me + 4, 1, right)
    call shmem_integer_put(in_module, me + 5, 1, right)
    call shmem_character_put(word, 'hello', 5, right)
    call shmem_barrier_all()
    ! These must change nothing.
    call shmem_set_cache_inv()
    call shmem_set_cache_line_inv(saved)
    call shmem_clear_cache_line_inv(saved)
    call shmem_clear_cache_inv()
    call shmem_udcflush()
    call shmem_udcflush_line(saved)
    call expect(all([in_blank, in_named(100000), saved, initialised, in_module] == &
                    left + [1, 2, 3, 4, 5]) .and. word == 'hello', 'symmetric variables')
    call expect(shmem_addr_accessible(saved, right), 'a saved variable is accessible')
    call expect(.not. shmem_addr_accessible(automatic, right), 'an automatic one is not')
    there = shmem_ptr(saved, right)
    call expect(theirs == me + 3, 'shmem_ptr')
    call expect(shmem_ptr(automatic, right) == 0, 'shmem_ptr of an automatic variable')
  end subroutine

  subroutine queries()
    integer, external :: my_pe, num_pes
    integer :: major, minor
    character(SHMEM_MAX_NAME_LEN) :: name

    call expect(my_pe() == me .and. num_pes() == npes, 'the old queries')
    call expect(shmem_pe_accessible(right), 'a PE of the job is accessible')
    call expect(.not. shmem_pe_accessible(npes), 'another is not')
    call shmem_info_get_version(major, minor)
    call expect(major == SHMEM_MAJOR_VERSION .and. minor == SHMEM_MINOR_VERSION, 'the version')
    name = repeat('x', len(name))
    call shmem_info_get_name(name(:3))
    call expect(name(:5) == 'shmxx', 'the name in a short string')
    call shmem_info_get_name(name)
    call expect(name == SHMEM_VENDOR_STRING, 'the name')
  end subroutine
end program
