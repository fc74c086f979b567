C ompc-test: flags -fopenacc
      PROGRAM OLD
      INCLUDE 'openacc_lib.h'
      REAL X(5)
      CALL ACC_INIT(ACC_DEVICE_DEFAULT)
      X = 2
      CALL ACC_PRESENT_OR_COPYIN(X)
      CALL SCALE(X, 5)
      IF (X(1) .NE. 2) STOP 1
      CALL ACC_COPYOUT(X, 20)
      IF (X(5) .NE. 10 .OR. ACC_IS_PRESENT(X)) STOP 2
      PRINT '(A)', 'PASS'
      END

      SUBROUTINE SCALE(X, N)
      REAL X(*)
      INTEGER ACC_GET_NUM_DEVICES
      EXTERNAL ACC_GET_NUM_DEVICES
C     libgomp's own routine would find no device that is not the host.
      IF (ACC_GET_NUM_DEVICES(4) .LT. 1) STOP 3
C$ACC PARALLEL LOOP PRESENT(X) ASYNC
      DO 10 I = 1, N
   10 X(I) = X(I) * I
      END
