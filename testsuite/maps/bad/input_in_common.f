C expect: input-not-copied-in line 7 or 9
      PROGRAM MAIN
      COMMON /WORK/ X(50), Y(50)
      DO 10 I = 1, 50
        X(I) = I
   10 CONTINUE
C$OMP TARGET MAP(ALLOC: X) MAP(FROM: Y)
      DO 20 I = 1, 50
        Y(I) = 2 * X(I)
   20 CONTINUE
C$OMP END TARGET
      IF (Y(50) .NE. 100) STOP 1
      PRINT '(A)', 'PASS'
      END
