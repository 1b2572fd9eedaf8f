module moisture
  use kinds, only: wp
  implicit none
contains
#include "saturation.inc"

  subroutine condense(t, vapour, rain)
    real(wp), intent(inout) :: t(:, :), vapour(:, :), rain(:, :)
    real(wp) :: excess
    integer :: i, k
    !$acc parallel loop collapse(2) private(excess)
    do k = 1, size(t, 2)
      do i = 1, size(t, 1)
        excess = max(vapour(i, k) - saturation(t(i, k)), 0.0_wp)
        vapour(i, k) = vapour(i, k) - excess
        rain(i, k) = rain(i, k) + excess
      end do
    end do
  end subroutine
end module
