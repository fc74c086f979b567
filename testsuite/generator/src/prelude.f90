module prelude
  implicit none
  integer(8), private :: state, checksum
contains
  integer(8) function first()
    character(20) :: argument
    call get_command_argument(1, argument)
    read (argument, '(i20)') first
  end function

  subroutine begin(seed)
    integer(8), value :: seed
    state = modulo(seed, 2147483646_8) + 1
    checksum = 0
  end subroutine

  integer(8) function draw(low, span)
    integer(8), value :: low, span
    draw = state * 2147483648_8
    state = mod(state * 48271, 2147483647_8)
    draw = low + mod(draw + state, span + 1)
  end function

  subroutine mix(value)
    integer(8), value :: value
    checksum = mod(checksum * 8191 + modulo(value, 281474976710597_8), 281474976710597_8)
  end subroutine

  subroutine mix_real(value)
    real(8), value :: value
    call mix(merge(0_8, transfer(value, 0_8), value == 0))
  end subroutine

  subroutine report(seed)
    integer(8), value :: seed
    print '(i0, 1x, i0)', seed, checksum
    flush (6)
  end subroutine
end module
