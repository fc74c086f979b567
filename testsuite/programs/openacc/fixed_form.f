C     ompc-test: flags -fopenacc
C     Fortran 77 with COMMON, shared labels and the old spellings.
      PROGRAM OLD
      PARAMETER (N=40, M=9)
      REAL*8 A, B, S
      COMMON /FIELD/ A(N,M), B(N,M)
C$ACC DATA PCOPYOUT(A)
C$ACC&     PRESENT_OR_CREATE(B)
*$ACC KERNELS
      DO 10 J=1,M
      DO 10 I=1,N
   10 B(I,J)=I+J
*$ACC END KERNELS
      CALL SMOOTH(A,B,N,M)
      S=0
!$ACC PARALLEL LOOP COLLAPSE(2) REDUCTION(+:S)
      DO 20 J=1,M
      DO 20 I=1,N
        S=S+A(I,J)
   20 CONTINUE
C$ACC END DATA
      IF (S.NE.2*(M*N*(N+1)/2+N*M*(M+1)/2)) STOP 1
      IF (A(N,M).NE.2*(N+M)) STOP 2
      PRINT '(A)', 'PASS'
      END

      SUBROUTINE SMOOTH(X,Y,N,M)
      REAL*8 X(N,M), Y(N,M), T
C$ACC PARALLEL PRESENT(X,Y)
C$ACC LOOP GANG
      DO 30 J=1,M
C$ACC LOOP VECTOR
      DO 30 I=1,N
        T=Y(I,J)
        X(I,J)=2*T
   30 CONTINUE
C$ACC END PARALLEL
      END
