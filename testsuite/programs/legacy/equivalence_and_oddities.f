C     EQUIVALENCE, statement functions, tabs, and host-only oddities.
      PROGRAM ODDITY
      IMPLICIT REAL*8 (A-H,O-Z)
      PARAMETER (N = 12)
      DIMENSION POOL(2*N), LOW(N), GRID(N,2), TAIL(N)
      CHARACTER*4 TAG, TAGS(2)*2
      EQUIVALENCE (POOL, GRID), (POOL(N+1), TAIL)
      COMMON // SCALE, ISIZE
      SQ(X) = X*X + SCALE
      CUBE(X, K) = K*X*SQ(X)
      DATA TAGS /'AB', 'CD'/, IHOL /4HA!'B/
      SCALE = 1
      CALL SETN(ISIZE)
      DO 10 J = 1, 2
C$OMP TARGET TEAMS DISTRIBUTE PARALLEL DO MAP(FROM: GRID(:,J:J))
      DO 10 I = 1, ISIZE
	GRID(I,J) = CUBE(DBLE(I),
	1  J)
   10 CONTINUE
C$OMP TARGET MAP(FROM: LOW, TAG)
      DO 20 I = 1, N
      POOL(I) = TAIL(I) - GRID(I,1)
   20 LOW(I) = LOWBYT(256*I + 3*I)
      TAG = TAGS(2) // TAGS(1)
C$OMP END TARGET
      DO 30 I = 1, N
      IF (POOL(I) .NE. I*(I*I + 1) .OR. LOW(I) .NE. 3*I + 7) GO TO 40
   30 CONTINUE
      IF (TAG .NE. 'CDAB') GO TO 40
      WRITE (*, 50)
      STOP
   40 STOP 1
   50 FORMAT (4HPASS)
      END

      SUBROUTINE UNUSED(N)
      N = 0
      RETURN
      ENTRY SETN(N)
      N = 12
      END

      FUNCTION LOWBYT(K)
      INTEGER*1 BYTES(4), BIAS(2)
      INTEGER*2 BOTH
      EQUIVALENCE (IWORD, BYTES), (BOTH, BIAS)
      DATA BIAS /7, 0/
      IWORD = K
      LOWBYT = BYTES(1) + BOTH
      END
