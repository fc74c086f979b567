program operators_across_files
  use operators
  implicit none
  type(signs) :: s
  type(words) :: w
  integer :: got(22), i
  !$omp target map(from: got, /store/)
  got = [s + s, s - s, s*s, s/s, s**s, s//s, s .and. s, s .or. s, s .eqv. s, s .neqv. s, &
         s == s, s /= s, s > s, s >= s, s < s, s <= s, w == w, w /= w, w > w, w >= w, w < w, w <= w]
  pool = 1
  spare = 2
  !$omp end target
  if (any(got /= [(i, i = 1, 16), (i, i = 11, 16)]) .or. any(pool /= 1) .or. spare /= 2) error stop 'FAIL'
  print '(a)', 'PASS'
end program
