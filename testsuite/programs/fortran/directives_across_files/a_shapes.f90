! A module with no region of its own, whose directives name what is private to it.
module shapes
  implicit none
  private
  public :: strip, best
  type :: strip
    integer :: n
    real, pointer :: values(:), spare(:)
  end type
  type :: best
    real :: value = -1
    integer :: place = 0
  end type
  integer, parameter :: margin = 1, wp = kind(1.0)
  real(wp), parameter :: slack = -0.25
  !$omp declare mapper(strip :: s) map(s, s%values(1:s%n))
  !$omp declare mapper(inner: strip :: s) map(to: s%n) map(s%values(1 + margin:s%n - margin))
  !$omp declare reduction(better: best: omp_out = merge(omp_in, omp_out, omp_in%value > omp_out%value - slack*0.5_wp))
  !$omp declare reduction(widest: integer: omp_out = max(omp_out, omp_in)) initializer(omp_priv = -margin)
end module
