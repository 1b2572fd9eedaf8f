! The column physics of kernels.cuh, its stencil and its product of matrices.
module kernels
  implicit none
  integer, parameter :: wp = kind(1d0)
contains
  subroutine column(columns, levels, dt, pressure, heat, vapour, cloud)
    integer, intent(in) :: columns, levels
    real(wp), intent(in) :: dt, pressure(columns, levels)
    real(wp), intent(inout) :: heat(columns, levels), vapour(columns, levels), cloud(columns, levels)
    real(wp) :: falling(columns), t, p, saturated, excess, condensed, water, rained
    integer :: i, k
    falling = 0
    do k = 1, levels
      do i = 1, columns
        t = 250 + 40 * heat(i, k)
        p = 3e4_wp + 7e4_wp * pressure(i, k)
        saturated = 380 / p * exp(17.27_wp * (t - 273) / (t - 36))
        excess = 1e-2_wp * vapour(i, k) - saturated
        condensed = excess / (1 + 4093 * 2488 * saturated / (t - 36)**2)
        condensed = max(condensed, -1e-3_wp * cloud(i, k))
        water = 1e-3_wp * cloud(i, k) + condensed
        if (water > 5e-4_wp) then
          rained = dt * 1e-3_wp * (water - 5e-4_wp)
          water = water - rained
          falling(i) = falling(i) + rained
        end if
        vapour(i, k) = vapour(i, k) - 1e2_wp * condensed
        cloud(i, k) = 1e3_wp * water
        heat(i, k) = heat(i, k) + (2488 * condensed - falling(i)) / 40
      end do
    end do
  end subroutine

  subroutine stencil(columns, levels, old, new)
    integer, intent(in) :: columns, levels
    real(wp), intent(in) :: old(columns, levels)
    real(wp), intent(inout) :: new(columns, levels)
    real(wp) :: around
    integer :: i, k
    do k = 2, levels - 1
      do i = 2, columns - 1
        around = old(i - 1, k) + old(i + 1, k) + old(i, k - 1) + old(i, k + 1)
        new(i, k) = 0.6_wp * old(i, k) + 0.1_wp * around
      end do
    end do
  end subroutine

  subroutine product(order, a, b, c)
    integer, intent(in) :: order
    real(wp), intent(in) :: a(order, order), b(order, order)
    real(wp), intent(out) :: c(order, order)
    integer, parameter :: tile = 32
    integer :: start, i, j, k
    c = 0
    do start = 1, order, tile
      do j = 1, order
        do k = start, start + tile - 1
          do i = 1, order
            c(i, j) = c(i, j) + a(i, k) * b(k, j)
          end do
        end do
      end do
    end do
  end subroutine
end module
