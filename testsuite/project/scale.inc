real(8), parameter :: scale = 2
