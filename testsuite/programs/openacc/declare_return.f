! ompc-test: flags -fopenacc
! Each RETURN ends the data that a procedure's `declare` made.
      program early
      use openacc
      integer a(10), way
      do way = 1, 4
        a = 0
        call fill(a, (way))
        if (any(a .ne. min(way, 3)) .or. acc_is_present(a)) stop 1
      end do
      print '(a)', 'PASS'
      end

      subroutine fill(a, way)
      integer a(10), way
!$acc declare copy(a)
!$acc kernels
      a = 1
!$acc end kernels
   10 if (way .eq. 1) return
!$acc kernels
      a = 2
!$acc end kernels
      if (way .eq. 2) then
        return
      end if
!$acc kernels
      a = 3
!$acc end kernels
      if (way .eq. 3) goto 99
      a(1) = -1
   99 return
      end
