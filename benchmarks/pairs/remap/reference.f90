! Semi-Lagrangian remap of a (longitude, pressure) table to the departure points of some parcels.
! Longitudes are whole microdegrees on a regular periodic grid; the pressures are irregular.
module departure
  use iso_fortran_env, only: int64, real64
  implicit none
  integer, parameter :: wp = real64, circle = 360000000
contains
  pure integer function locate(n, axis, x) result(lo)
    integer, intent(in) :: n
    real(wp), intent(in) :: axis(n), x
    integer :: hi, mid
    lo = 1
    hi = n
    do while (hi - lo > 1)
      mid = (lo + hi) / 2
      if (x >= axis(mid)) then
        lo = mid
      else
        hi = mid
      end if
    end do
  end function

  subroutine remap_parcels(nlon, nlev, np, dt, plev, table, lon, drift, p, omega, val, hits)
    integer, intent(in) :: nlon, nlev, np, dt, lon(np), drift(np)
    real(wp), intent(in) :: plev(nlev), table(nlon, nlev), p(np), omega(np)
    real(wp), intent(out) :: val(np)
    integer, intent(out) :: hits(nlev - 1)
    integer(int64) :: scaled
    integer :: ip, londep, i1, i2, k
    real(wp) :: pdep, wx, wz
    hits = 0
    do ip = 1, np
      londep = modulo(lon(ip) - dt * drift(ip), circle)
      scaled = int(londep, int64) * nlon
      i1 = int(scaled / circle) + 1
      i2 = mod(i1, nlon) + 1
      wx = real(mod(scaled, int(circle, int64)), wp) / circle
      pdep = min(max(p(ip) - dt * omega(ip), plev(1)), plev(nlev))
      k = locate(nlev, plev, pdep)
      wz = log(pdep / plev(k)) / log(plev(k + 1) / plev(k))
      val(ip) = (1 - wx) * (1 - wz) * table(i1, k) + wx * (1 - wz) * table(i2, k) &
        + (1 - wx) * wz * table(i1, k + 1) + wx * wz * table(i2, k + 1)
      hits(k) = hits(k) + 1
    end do
  end subroutine
end module

program main
  use harness
  use departure
  implicit none
  integer, parameter :: nlon = 29, nlev = 22, np = 531
  real(wp) :: plev(nlev), table(nlon * nlev), p(np), omega(np), val(np)
  integer :: lon(np), drift(np), hits(nlev - 1), m
  plev = [(5000 + 1200.0_wp * m + 150.0_wp * m * m, m = 0, nlev - 1)]
  table = [(200 + 100 * noise(0, m), m = 0, nlon * nlev - 1)]
  lon = [(int(circle * noise(1, m)), m = 0, np - 1)]
  drift = [(int(4000 * noise(2, m)) - 1000, m = 0, np - 1)]
  p = [(4000 + 94000 * noise(3, m), m = 0, np - 1)]
  omega = [(noise(4, m) - 0.5_wp, m = 0, np - 1)]
  call remap_parcels(nlon, nlev, np, 3600, plev, table, lon, drift, p, omega, val, hits)
  do m = 1, np
    call output('value', m - 1, val(m))
  end do
  do m = 1, nlev - 1
    call output('hits', m - 1, real(hits(m), wp))
  end do
end program
