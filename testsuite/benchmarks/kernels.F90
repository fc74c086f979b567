! Compiled by ompc for a device, and with ON_HOST by the host's compilers. main.c has mapped every array.
module kernels
  use iso_c_binding, only: c_int, dp => c_double
  implicit none
  integer, parameter :: levels = 32
  type grid
    real(dp), allocatable :: density(:, :), energy(:, :), pressure(:, :)
  end type
  type(grid) :: gas
contains
  subroutine stencil3d(n, out, a) bind(C)
    integer(c_int), value :: n
    real(dp) :: out(n, n, n), a(n, n, n)
    integer :: i, j, k
#ifdef ON_HOST
    !$omp parallel do
#else
    !$omp target teams distribute parallel do collapse(3)
#endif
    do k = 2, n - 1
      do j = 2, n - 1
        do i = 2, n - 1
          out(i, j, k) = a(i - 1, j, k) + a(i + 1, j, k) + a(i, j - 1, k) + a(i, j + 1, k) &
                         + a(i, j, k - 1) + a(i, j, k + 1) - 6*a(i, j, k)
        end do
      end do
    end do
  end subroutine

  subroutine nbody(n, force, place, mass) bind(C)
    integer(c_int), value :: n
    real(dp) :: force(n, 3), place(n, 3), mass(n), fx, fy, fz, dx, dy, dz, r2, pull
    integer :: i, j
#ifdef ON_HOST
    !$omp parallel do private(fx, fy, fz, dx, dy, dz, r2, pull)
#else
    !$omp target teams distribute parallel do private(fx, fy, fz, dx, dy, dz, r2, pull)
#endif
    do i = 1, n
      fx = 0
      fy = 0
      fz = 0
      do j = 1, n
        dx = place(j, 1) - place(i, 1)
        dy = place(j, 2) - place(i, 2)
        dz = place(j, 3) - place(i, 3)
        r2 = dx*dx + dy*dy + dz*dz + 0.01_dp
        pull = mass(j)/(r2*sqrt(r2))
        fx = fx + pull*dx
        fy = fy + pull*dy
        fz = fz + pull*dz
      end do
      force(i, 1) = fx
      force(i, 2) = fy
      force(i, 3) = fz
    end do
  end subroutine

  subroutine transcendental(n, out, a, b) bind(C)
    integer(c_int), value :: n
    real(dp) :: out(n), a(n), b(n)
    integer :: i
#ifdef ON_HOST
    !$omp parallel do
#else
    !$omp target teams distribute parallel do
#endif
    do i = 1, n
      out(i) = exp(-a(i))*sin(6*b(i)) + log(1 + a(i)*b(i))
    end do
  end subroutine

  ! Implicit vertical diffusion: a tridiagonal solve in each column.
  subroutine column(n, new, old, mixing) bind(C)
    integer(c_int), value :: n
    real(dp) :: new(n, levels), old(n, levels), mixing(n, levels), upper(levels), right(levels), pivot, last
    integer :: i, k
#ifdef ON_HOST
    !$omp parallel do private(upper, right, pivot, last)
#else
    !$omp target teams distribute parallel do private(upper, right, pivot, last)
#endif
    do i = 1, n
      upper(1) = -mixing(i, 1)/(1 + mixing(i, 1))
      right(1) = old(i, 1)/(1 + mixing(i, 1))
      do k = 2, levels
        pivot = 1/(1 + mixing(i, k)*(2 + upper(k - 1)))
        upper(k) = -mixing(i, k)*pivot
        right(k) = (old(i, k) + mixing(i, k)*right(k - 1))*pivot
      end do
      last = 0
      do k = levels, 1, -1
        last = right(k) - upper(k)*last
        new(i, k) = last
      end do
    end do
  end subroutine

  subroutine components_begin(n, out, a, b) bind(C)
    integer(c_int), value :: n
    real(dp) :: out(n, n), a(n, n), b(n, n)
    gas = grid(a, b, out)
#ifndef ON_HOST
    !$omp target enter data map(to: gas)
#endif
  end subroutine

  subroutine components(n) bind(C)
    integer(c_int), value :: n
    integer :: i, j
#ifdef ON_HOST
    !$omp parallel do
#else
    !$omp target teams distribute parallel do collapse(2)
#endif
    do j = 1, n
      do i = 1, n
        gas%pressure(i, j) = 0.4_dp*gas%density(i, j)*gas%energy(i, j)
      end do
    end do
  end subroutine

  subroutine components_end(n, out) bind(C)
    integer(c_int), value :: n
    real(dp) :: out(n, n)
#ifndef ON_HOST
    !$omp target exit data map(from: gas)
#endif
    out = gas%pressure
  end subroutine

  subroutine tiny_regions(n, out, a) bind(C)
    integer(c_int), value :: n
    real(dp) :: out(n), a(n)
    integer :: i, step
    do step = 1, 100
#ifdef ON_HOST
      !$omp parallel do
#else
      !$omp target teams distribute parallel do
#endif
      do i = 1, n
        out(i) = 0.5_dp*out(i) + a(i)
      end do
    end do
  end subroutine
end module
