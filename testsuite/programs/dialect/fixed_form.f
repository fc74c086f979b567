C The spellings in fixed form, where words run together.
      PROGRAM FIXED
      INTEGER K, I, A(50)
C$OMP TASK DEVICE(0)                                   MAP(FROM: K)
      K = 7
C$OMP END TASK
C$OMP TASKWAIT
C$OMP TARGET TEAMS DISTRIBUTE GUIDED USE_DEVICE(0) MAP(FROM: A)
      DO 10 I = 1, 50
        A(I) = K
   10 CONTINUE
      IF (SUM(A) .NE. 350) STOP 1
      PRINT '(A)', 'PASS'
      END
