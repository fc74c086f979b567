C     Fixed form gets the directives of a free-form module.
      SUBROUTINE SEARCH(A, N, PLACE, WIDTH)
      USE SHAPES
      INTEGER PLACE, WIDTH
      DIMENSION A(N)
      TYPE(BEST) B
      WIDTH = 0
C$OMP TARGET TEAMS DISTRIBUTE PARALLEL DO REDUCTION(BETTER: B)
C$OMP&REDUCTION(WIDEST: WIDTH)
      DO 10 I = 1, N
         IF (A(I) .GT. B%VALUE) B = BEST(A(I), I)
         WIDTH = MAX(WIDTH, 2*I)
   10 CONTINUE
      PLACE = B%PLACE
      END
