! Three kernels of kernels.F90, in `do concurrent`. main.c has mapped every array.
module concurrent_forms
  use kernels, only: c_int, dp, levels
  implicit none
contains
  subroutine stencil3d_concurrent(n, out, a) bind(C)
    integer(c_int), value :: n
    real(dp) :: out(n, n, n), a(n, n, n)
    integer :: i, j, k
    do concurrent (k = 2:n - 1, j = 2:n - 1, i = 2:n - 1)
      out(i, j, k) = a(i - 1, j, k) + a(i + 1, j, k) + a(i, j - 1, k) + a(i, j + 1, k) &
                     + a(i, j, k - 1) + a(i, j, k + 1) - 6*a(i, j, k)
    end do
  end subroutine

  subroutine nbody_concurrent(n, force, place, mass) bind(C)
    integer(c_int), value :: n
    real(dp) :: force(n, 3), place(n, 3), mass(n), fx, fy, fz, dx, dy, dz, r2, pull
    integer :: i, j
    do concurrent (i = 1:n)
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

  subroutine column_concurrent(n, new, old, mixing) bind(C)
    integer(c_int), value :: n
    real(dp) :: new(n, levels), old(n, levels), mixing(n, levels), upper(levels), right(levels), pivot, last
    integer :: i, k
    do concurrent (i = 1:n) local(upper, right, pivot, last)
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
end module
