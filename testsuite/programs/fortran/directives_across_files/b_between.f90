! It passes on the type, but nothing else of its module.
module between
  use shapes, only: strip
  implicit none
  type :: sheet
    type(strip) :: edge
    real, allocatable :: weights(:)
  end type
end module
