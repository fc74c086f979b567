! This file has no device directive.
subroutine finish()
  !$omp taskwait
end subroutine
