! Columns of air that cool, saturate and rain, with each step's work in another file or language.
program model
  use kinds, only: wp
  use radiation, only: cool
  use moisture, only: condense
  implicit none
  interface
    subroutine settle(rain, columns, levels, ground) bind(c)
      use, intrinsic :: iso_c_binding, only: c_double, c_int
      integer(c_int), value :: columns, levels
      real(c_double) :: rain(columns, levels), ground(columns)
    end subroutine
    subroutine mix(field, columns, levels) bind(c)
      use, intrinsic :: iso_c_binding, only: c_double, c_int
      integer(c_int), value :: columns, levels
      real(c_double) :: field(columns, levels)
    end subroutine
  end interface
  integer, parameter :: columns = 3, levels = 4
  real(wp), dimension(columns, levels) :: t, vapour, rain
  real(wp) :: ground(columns)
  integer :: i, k, step

  t = reshape([((270 + i + 5 * k, i = 1, columns), k = 1, levels)], shape(t))
  vapour = 0.009_wp
  rain = 0
  ground = 0
  do step = 1, 2
    call cool(t)
    call mix(t, columns, levels)
    call condense(t, vapour, rain)
    call settle(rain, columns, levels, ground)
  end do
  print '(a, 3es11.3)', 'rain at the ground:', ground
end program
