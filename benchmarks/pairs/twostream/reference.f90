! Shortwave fluxes by two-stream adding. Layer 1 is the top, and interface k is above layer k.
module shortwave
  implicit none
  integer, parameter :: wp = kind(1.0d0)
contains
  subroutine two_stream(ncol, nlay, nband, solar, mu0, albedo, dp, tau, ssa, asym, up, dn, heat)
    integer, intent(in) :: ncol, nlay, nband
    real(wp), intent(in) :: solar(nband), mu0(ncol), albedo(ncol), dp(nlay)
    real(wp), dimension(nlay, ncol, nband), intent(in) :: tau, ssa, asym
    real(wp), intent(out) :: up(nlay + 1, ncol), dn(nlay + 1, ncol), heat(nlay, ncol)
    real(wp), dimension(nlay) :: ref, trans, src_up, src_dn, denom
    real(wp), dimension(nlay + 1) :: direct, alb, src, diffuse
    real(wp) :: f, od, w, g, gamma1, gamma2, gamma3, lambda, e, scattered
    integer :: icol, ib, k
    up = 0
    dn = 0
    do icol = 1, ncol
      if (mu0(icol) <= 0) cycle
      do ib = 1, nband
        direct(1) = solar(ib) * mu0(icol)
        do k = 1, nlay
          f = asym(k, icol, ib)**2
          od = (1 - ssa(k, icol, ib) * f) * tau(k, icol, ib)
          w = (1 - f) * ssa(k, icol, ib) / (1 - ssa(k, icol, ib) * f)
          g = asym(k, icol, ib) / (1 + asym(k, icol, ib))
          gamma1 = (8 - w * (5 + 3 * g)) / 4
          gamma2 = 3 * w * (1 - g) / 4
          gamma3 = (2 - 3 * g * mu0(icol)) / 4
          lambda = sqrt(gamma1**2 - gamma2**2)
          e = exp(-lambda * od)
          ref(k) = gamma2 * (1 - e**2) / (lambda + gamma1 + (lambda - gamma1) * e**2)
          trans(k) = 2 * lambda * e / (lambda + gamma1 + (lambda - gamma1) * e**2)
          direct(k + 1) = direct(k) * exp(-od / mu0(icol))
          scattered = w * (direct(k) - direct(k + 1))
          src_up(k) = gamma3 * scattered
          src_dn(k) = (1 - gamma3) * scattered
        end do
        alb(nlay + 1) = albedo(icol)
        src(nlay + 1) = albedo(icol) * direct(nlay + 1)
        do k = nlay, 1, -1
          denom(k) = 1 - ref(k) * alb(k + 1)
          alb(k) = ref(k) + trans(k)**2 * alb(k + 1) / denom(k)
          src(k) = src_up(k) + trans(k) * (src(k + 1) + alb(k + 1) * src_dn(k)) / denom(k)
        end do
        diffuse(1) = 0
        do k = 1, nlay
          diffuse(k + 1) = (trans(k) * diffuse(k) + ref(k) * src(k + 1) + src_dn(k)) / denom(k)
        end do
        do k = 1, nlay + 1
          up(k, icol) = up(k, icol) + alb(k) * diffuse(k) + src(k)
          dn(k, icol) = dn(k, icol) + diffuse(k) + direct(k)
        end do
      end do
    end do
    do icol = 1, ncol
      do k = 1, nlay
        heat(k, icol) = 86400 * 9.81_wp / 1004 / dp(k) &
          * (dn(k, icol) - up(k, icol) - dn(k + 1, icol) + up(k + 1, icol))
      end do
    end do
  end subroutine
end module

program main
  use harness
  use shortwave
  implicit none
  integer, parameter :: ncol = 37, nlay = 17, nband = 3, n = ncol * nlay * nband
  real(wp) :: solar(nband), mu0(ncol), albedo(ncol), dp(nlay), tau(n), ssa(n), asym(n)
  real(wp) :: up((nlay + 1) * ncol), dn((nlay + 1) * ncol), heat(nlay * ncol)
  integer :: m
  solar = [(300 + 300 * noise(0, m), m = 0, nband - 1)]
  mu0 = [(1.15_wp * noise(1, m) - 0.15_wp, m = 0, ncol - 1)]
  albedo = [(0.05_wp + 0.6_wp * noise(2, m), m = 0, ncol - 1)]
  dp = [(2000 + 400.0_wp * m, m = 0, nlay - 1)]
  tau = [(0.01_wp + 0.6_wp * noise(3, m)**3, m = 0, n - 1)]
  ssa = [(0.6_wp + 0.39_wp * noise(4, m), m = 0, n - 1)]
  asym = [(0.85_wp * noise(5, m), m = 0, n - 1)]
  call two_stream(ncol, nlay, nband, solar, mu0, albedo, dp, tau, ssa, asym, up, dn, heat)
  do m = 1, size(up)
    call output('up', m - 1, up(m))
    call output('dn', m - 1, dn(m))
  end do
  do m = 1, size(heat)
    call output('heat', m - 1, heat(m))
  end do
end program
