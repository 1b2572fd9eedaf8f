! Bulk fluxes of momentum, heat and moisture over sea, ice and land, with a census of the regimes.
! A skin temperature that is NaN was not observed, and the climatology stands in for it.
module surface_layer
  use ieee_arithmetic
  implicit none
  integer, parameter :: wp = kind(1.0d0), sea = 0, ice = 1, land = 2
  real(wp), parameter :: karman = 0.4_wp, g = 9.81_wp, cp = 1005.0_wp
  type air_state
    real(wp) :: u, v, t, q, p, z
  end type
  type surface_state
    integer :: cover
    real(wp) :: tskin, tclim, z0, wetness
  end type
  type flux_set
    real(wp) :: taux, tauy, sensible, latent
  end type
contains
  subroutine transfer_coefficients(rib, z, z0, cm, ch)
    real(wp), intent(in) :: rib, z, z0
    real(wp), intent(out) :: cm, ch
    real(wp) :: cn, denominator
    cn = (karman / log(z / z0))**2
    if (rib < 0) then
      denominator = 1 + 75 * cn * sqrt(-rib * z / z0)
      cm = cn * (1 - 10 * rib / denominator)
      ch = cn * (1 - 15 * rib / denominator)
    else
      cm = cn / (1 + 10 * rib / sqrt(1 + 5 * rib))
      ch = cn / (1 + 15 * rib * sqrt(1 + 5 * rib))
    end if
  end subroutine

  subroutine bulk_fluxes(air, sfc, flux, census)
    type(air_state), intent(in) :: air(:)
    type(surface_state), intent(in) :: sfc(:)
    type(flux_set), intent(out) :: flux(:)
    integer, intent(out) :: census(3)
    real(wp) :: ts, es, qs, theta, wind, rib, z0, cm, ch, rho, beta, lheat
    integer :: i, iter, regime
    census = 0
    do i = 1, size(air)
      ts = sfc(i)%tskin
      if (ieee_is_nan(ts)) ts = sfc(i)%tclim
      if (sfc(i)%cover == ice) then
        ts = min(ts, 273.15_wp)
        es = 611.2_wp * exp(22.46_wp * (ts - 273.15_wp) / (ts - 0.53_wp))
        lheat = 2.834e6_wp
      else
        es = 611.2_wp * exp(17.62_wp * (ts - 273.15_wp) / (ts - 30.03_wp))
        lheat = 2.501e6_wp
      end if
      qs = 0.622_wp * es / air(i)%p
      if (sfc(i)%cover == sea) qs = 0.98_wp * qs
      theta = air(i)%t + g / cp * air(i)%z
      wind = max(sqrt(air(i)%u**2 + air(i)%v**2), 1.0_wp)
      rib = g * air(i)%z * ((theta - ts) / theta + 0.61_wp * (air(i)%q - qs)) / wind**2
      regime = 2
      if (rib < 0) regime = 1
      if (rib > 0.25_wp) regime = 3
      census(regime) = census(regime) + 1
      rib = min(rib, 0.25_wp)
      z0 = sfc(i)%z0
      call transfer_coefficients(rib, air(i)%z, z0, cm, ch)
      if (sfc(i)%cover == sea) then
        do iter = 1, 3
          z0 = max(0.018_wp * cm * wind**2 / g, 1.5e-5_wp)
          call transfer_coefficients(rib, air(i)%z, z0, cm, ch)
        end do
      end if
      beta = 1
      if (sfc(i)%cover == land .and. qs > air(i)%q) beta = min(sfc(i)%wetness / 0.75_wp, 1.0_wp)
      rho = air(i)%p / (287.04_wp * air(i)%t)
      flux(i)%taux = -rho * cm * wind * air(i)%u
      flux(i)%tauy = -rho * cm * wind * air(i)%v
      flux(i)%sensible = rho * cp * ch * wind * (ts - theta)
      flux(i)%latent = rho * lheat * beta * ch * wind * (qs - air(i)%q)
    end do
  end subroutine
end module

program main
  use harness
  use surface_layer
  implicit none
  integer, parameter :: n = 613
  type(air_state) :: air(0:n - 1)
  type(surface_state) :: sfc(0:n - 1)
  type(flux_set) :: flux(0:n - 1)
  integer :: census(0:2), m, cover
  real(wp) :: t
  do m = 0, n - 1
    cover = int(3 * noise(0, m))
    t = merge(262, 283, cover == ice) + 12 * noise(1, m)
    air(m) = air_state(16 * noise(2, m) - 8, 12 * noise(3, m) - 6, t, &
      0.001_wp + 0.012_wp * noise(4, m), 98000 + 4000 * noise(5, m), 10 + 20 * noise(6, m))
    sfc(m) = surface_state(cover, t - 4 + 9 * noise(7, m), t + 1, &
      0.001_wp + 0.05_wp * noise(8, m), noise(9, m))
    if (noise(10, m) < 0.04_wp) sfc(m)%tskin = ieee_value(t, ieee_quiet_nan)
  end do
  call bulk_fluxes(air, sfc, flux, census)
  do m = 0, n - 1
    call output('taux', m, flux(m)%taux)
    call output('tauy', m, flux(m)%tauy)
    call output('sensible', m, flux(m)%sensible)
    call output('latent', m, flux(m)%latent)
    if (m < 3) call output('census', m, real(census(m), wp))
  end do
end program
