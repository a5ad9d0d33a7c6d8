! SPDX-License-Identifier: MIT
! Every put and get moves just the bytes that its name says.
#include "check.fh"

program rma
  use checks
  implicit none
  integer, parameter :: ROOM = 256
  integer(1) :: dest(ROOM), source(ROOM)
  common /buffers/ dest, source
  external shmem_character_put, shmem_character_get, shmem_character_put_nbi, shmem_character_get_nbi
  external shmem_character_iput, shmem_character_iget
  external shmem_complex_put, shmem_complex_get, shmem_complex_put_nbi, shmem_complex_get_nbi
  external shmem_complex_iput, shmem_complex_iget
  external shmem_double_put, shmem_double_get, shmem_double_put_nbi, shmem_double_get_nbi
  external shmem_double_iput, shmem_double_iget
  external shmem_integer_put, shmem_integer_get, shmem_integer_put_nbi, shmem_integer_get_nbi
  external shmem_integer_iput, shmem_integer_iget
  external shmem_logical_put, shmem_logical_get, shmem_logical_put_nbi, shmem_logical_get_nbi
  external shmem_logical_iput, shmem_logical_iget
  external shmem_real_put, shmem_real_get, shmem_real_put_nbi, shmem_real_get_nbi
  external shmem_real_iput, shmem_real_iget
  external shmem_put4, shmem_get4, shmem_put4_nbi, shmem_get4_nbi
  external shmem_iput4, shmem_iget4
  external shmem_put8, shmem_get8, shmem_put8_nbi, shmem_get8_nbi
  external shmem_iput8, shmem_iget8
  external shmem_put32, shmem_get32, shmem_put32_nbi, shmem_get32_nbi
  external shmem_iput32, shmem_iget32
  external shmem_put64, shmem_get64, shmem_put64_nbi, shmem_get64_nbi
  external shmem_iput64, shmem_iget64
  external shmem_put128, shmem_get128, shmem_put128_nbi, shmem_get128_nbi
  external shmem_iput128, shmem_iget128
  external shmem_putmem, shmem_getmem, shmem_putmem_nbi, shmem_getmem_nbi

  call begin()
  call contiguous(shmem_character_put, shmem_character_get, 1, 'character')
  call contiguous(shmem_character_put_nbi, shmem_character_get_nbi, 1, 'character nbi')
  call strided(shmem_character_iput, shmem_character_iget, 1, 'character')
  call contiguous(shmem_complex_put, shmem_complex_get, 8, 'complex')
  call contiguous(shmem_complex_put_nbi, shmem_complex_get_nbi, 8, 'complex nbi')
  call strided(shmem_complex_iput, shmem_complex_iget, 8, 'complex')
  call contiguous(shmem_double_put, shmem_double_get, 8, 'double')
  call contiguous(shmem_double_put_nbi, shmem_double_get_nbi, 8, 'double nbi')
  call strided(shmem_double_iput, shmem_double_iget, 8, 'double')
  call contiguous(shmem_integer_put, shmem_integer_get, 4, 'integer')
  call contiguous(shmem_integer_put_nbi, shmem_integer_get_nbi, 4, 'integer nbi')
  call strided(shmem_integer_iput, shmem_integer_iget, 4, 'integer')
  call contiguous(shmem_logical_put, shmem_logical_get, 4, 'logical')
  call contiguous(shmem_logical_put_nbi, shmem_logical_get_nbi, 4, 'logical nbi')
  call strided(shmem_logical_iput, shmem_logical_iget, 4, 'logical')
  call contiguous(shmem_real_put, shmem_real_get, 4, 'real')
  call contiguous(shmem_real_put_nbi, shmem_real_get_nbi, 4, 'real nbi')
  call strided(shmem_real_iput, shmem_real_iget, 4, 'real')
  call contiguous(shmem_put4, shmem_get4, 4, '4')
  call contiguous(shmem_put4_nbi, shmem_get4_nbi, 4, '4 nbi')
  call strided(shmem_iput4, shmem_iget4, 4, '4')
  call contiguous(shmem_put8, shmem_get8, 8, '8')
  call contiguous(shmem_put8_nbi, shmem_get8_nbi, 8, '8 nbi')
  call strided(shmem_iput8, shmem_iget8, 8, '8')
  call contiguous(shmem_put32, shmem_get32, 4, '32')
  call contiguous(shmem_put32_nbi, shmem_get32_nbi, 4, '32 nbi')
  call strided(shmem_iput32, shmem_iget32, 4, '32')
  call contiguous(shmem_put64, shmem_get64, 8, '64')
  call contiguous(shmem_put64_nbi, shmem_get64_nbi, 8, '64 nbi')
  call strided(shmem_iput64, shmem_iget64, 8, '64')
  call contiguous(shmem_put128, shmem_get128, 16, '128')
  call contiguous(shmem_put128_nbi, shmem_get128_nbi, 16, '128 nbi')
  call strided(shmem_iput128, shmem_iget128, 16, '128')
  call contiguous(shmem_putmem, shmem_getmem, 1, 'mem')
  call contiguous(shmem_putmem_nbi, shmem_getmem_nbi, 1, 'mem nbi')
  call done()
contains
  function bytes_of(pe)
    integer :: pe, i
    integer(1) :: bytes_of(ROOM)

    bytes_of = [(int(mod(i + 31 * pe, 127), 1), i = 1, ROOM)]
  end function

  subroutine reset()
    dest = -1
    source = bytes_of(me)
    call shmem_barrier_all()
  end subroutine

  ! Three elements have come from PE pe, at these strides, and nothing else has changed.
  subroutine verify(pe, bytes, dst, sst, what)
    integer :: pe, bytes, dst, sst, i
    character(*) :: what
    integer(1) :: theirs(ROOM), wanted(ROOM)

    call shmem_barrier_all()
    theirs = bytes_of(pe)
    wanted = -1
    do i = 0, 2
      wanted(i * dst * bytes + 1:(i * dst + 1) * bytes) = &
        theirs(i * sst * bytes + 1:(i * sst + 1) * bytes)
    end do
    call expect(all(dest == wanted), what)
    call shmem_barrier_all()
  end subroutine

  subroutine contiguous(put, get, bytes, what)
    external put, get
    integer :: bytes
    character(*) :: what

    call reset()
    call put(dest, source, 3, right)
    call put(dest(200), source, 0, right)
    call verify(left, bytes, 1, 1, 'put ' // what)
    call reset()
    call get(dest, source, 3, right)
    call verify(right, bytes, 1, 1, 'get ' // what)
  end subroutine

  subroutine strided(put, get, bytes, what)
    external put, get
    integer :: bytes
    character(*) :: what

    call reset()
    call put(dest, source, 2, 3, 3, right)
    call verify(left, bytes, 2, 3, 'iput ' // what)
    call reset()
    call get(dest, source, 3, 2, 3, right)
    call verify(right, bytes, 3, 2, 'iget ' // what)
  end subroutine
end program
