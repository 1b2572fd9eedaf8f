module radiation
  use kinds, only: wp
  implicit none
contains
  pure subroutine cool(t)
    real(wp), intent(inout) :: t(:, :)
    integer :: i, k
    do concurrent (i = 1:size(t, 1), k = 1:size(t, 2))
      t(i, k) = t(i, k) - 2e-10_wp * t(i, k)**4
    end do
  end subroutine
end module
