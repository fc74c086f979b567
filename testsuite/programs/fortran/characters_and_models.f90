! Character operations, the numeric model intrinsics and conversions, against the host's results.
module texts
  implicit none
  character(len=*), parameter :: greeting = 'hello' // ', world', names(2) = ['ab', 'cd']
  enum, bind(c)
    enumerator :: red = 3, green, blue
  end enum
contains
  pure function shout(s) result(loud)
    !$omp declare target
    character(len=*), intent(in) :: s
    character(len=len(s) + 1) :: loud
    integer :: i
    do i = 1, len(s)
      loud(i:i) = merge(achar(iachar(s(i:i)) - 32), s(i:i), s(i:i) >= 'a')
    end do
    loud(len(loud):) = '!'
  end function
  subroutine work(x, s, n, f)
    !$omp declare target
    real(8), value :: x
    character(len=16), intent(out) :: s(5)
    integer, intent(out) :: n(14)
    real(8), intent(out) :: f(10)
    s(1) = shout(greeting(8:))
    s(2) = adjustr(names(2) // 'x  ') // trim(adjustl('  y ')) // repeat('ab', 3)
    s(3) = greeting
    s(3)(3:) = s(3)(:8)
    s(4:5) = names
    n = [index(greeting, 'o'), index(greeting, 'o', back=.true.), scan(greeting, 'wr'), verify(greeting, 'ehl'), &
         len_trim(s(2)), merge(1, 0, 'ab' == 'ab  '), merge(1, 0, llt(s(4), s(5))), blue, exponent(x), &
         nint(-x), floor(-x), ceiling(x), modulo(-7, 3), transfer('abcd', 0)]
    f = [fraction(x), spacing(x), rrspacing(x), nearest(x, -1d0), set_exponent(x, 2), modulo(-x, 2d0), &
         sign(x, -0d0), dim(x, 1d0), real(huge(1) - 1, 8), aimag(sqrt(cmplx(-4, 0, 8)))]
  end subroutine
end module

program characters_and_models
  use texts
  implicit none
  character(len=16) :: s(5), want_s(5)
  integer :: n(14), want_n(14)
  real(8) :: f(10), want_f(10), x
  x = 12.5d0
  call work(x, want_s, want_n, want_f)
  !$omp target map(from: s, n, f)
  call work(x, s, n, f)
  !$omp end target
  if (any(s /= want_s) .or. any(n /= want_n) .or. any(f /= want_f)) then
    print *, s, want_s, n - want_n, f - want_f
    error stop 'FAIL'
  end if
  print '(a)', 'PASS'
end program
