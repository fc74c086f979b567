C     ompc-test: flags -fdefault-real-8 -fdefault-double-8 -fdefault-integer-8 -ffixed-line-length-132
C     Promoted default kinds, and statements that go past column 72.
      PROGRAM WIDE
      DOUBLE PRECISION D
      LOGICAL FLAG
C$OMP TARGET MAP(FROM: X, D, K, FLAG)                                      MAP(FROM: Y)
      X = 1.0/3
      Y = 0.1                                                              + FLOAT(1)
      D = 1.D0/3
      K = 2**40 + INT(X)
      FLAG = KIND(FLAG) .EQ. 8
C$OMP END TARGET
      IF (X .NE. D .OR. X .NE. 1._8/3 .OR. Y .NE. 1.1_8 .OR. K .NE. 1099511627776_8 .OR. .NOT. FLAG) STOP 1
      WRITE (*, '(A)') 'PASS'
      END
