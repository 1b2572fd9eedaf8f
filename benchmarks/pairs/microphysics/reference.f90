! One step of single-moment cloud microphysics: vapour, cloud, rain and snow. Level 1 is the top.
module cloud_scheme
  implicit none
  integer, parameter :: wp = kind(1.0d0)
  real(wp), parameter :: rd = 287.04_wp, rv = 461.5_wp, cp = 1004.64_wp, grav = 9.80665_wp
  real(wp), parameter :: alv = 2.501e6_wp, als = 2.834e6_wp, tmelt = 273.15_wp
contains
  pure real(wp) function qsat_water(t, p)
    real(wp), intent(in) :: t, p
    real(wp) :: es
    es = 610.78_wp * exp(17.269_wp * (t - tmelt) / (t - 35.86_wp))
    qsat_water = rd / rv * es / (p - (1 - rd / rv) * es)
  end function

  subroutine cloud_step(ncol, nlev, dt, sigh, ps, t, qv, qc, qr, qs, precip, total)
    integer, intent(in) :: ncol, nlev
    real(wp), intent(in) :: dt, sigh(nlev + 1), ps(ncol)
    real(wp), dimension(ncol, nlev), intent(inout) :: t, qv, qc, qr, qs
    real(wp), intent(out) :: precip(ncol), total
    real(wp), dimension(ncol, nlev) :: p, mass, rho, qsw, cond, toprec, melt, evap
    real(wp) :: frain(ncol, nlev + 1), fsnow(ncol, nlev + 1), dqsdt, auto, accr, ice, vr, vs
    integer :: i, k
    do k = 1, nlev
      do i = 1, ncol
        p(i, k) = 0.5_wp * (sigh(k) + sigh(k + 1)) * ps(i)
        mass(i, k) = (sigh(k + 1) - sigh(k)) * ps(i) / grav
        rho(i, k) = p(i, k) / (rd * t(i, k) * (1 + 0.608_wp * qv(i, k)))
        qsw(i, k) = qsat_water(t(i, k), p(i, k))
      end do
    end do
    do k = 1, nlev
      do i = 1, ncol
        dqsdt = alv * qsw(i, k) / (rv * t(i, k)**2)
        cond(i, k) = max((qv(i, k) - qsw(i, k)) / (1 + alv / cp * dqsdt), -qc(i, k))
        qv(i, k) = qv(i, k) - cond(i, k)
        qc(i, k) = qc(i, k) + cond(i, k)
        t(i, k) = t(i, k) + alv / cp * cond(i, k)
      end do
    end do
    do k = 1, nlev
      do i = 1, ncol
        auto = 1.0e-3_wp * max(qc(i, k) - 5.0e-4_wp, 0.0_wp)
        accr = 2.2_wp * qc(i, k) * qr(i, k)**0.875_wp + 0.9_wp * qc(i, k) * qs(i, k)
        toprec(i, k) = min(dt * (auto + accr), qc(i, k))
        ice = min(max((tmelt - t(i, k)) / 20, 0.0_wp), 1.0_wp)
        melt(i, k) = 0
        if (t(i, k) > tmelt) melt(i, k) = min(qs(i, k), dt * 2.0e-7_wp * (t(i, k) - tmelt))
        qc(i, k) = qc(i, k) - toprec(i, k)
        qr(i, k) = qr(i, k) + (1 - ice) * toprec(i, k) + melt(i, k)
        qs(i, k) = qs(i, k) + ice * toprec(i, k) - melt(i, k)
        t(i, k) = t(i, k) + (als - alv) / cp * (ice * toprec(i, k) - melt(i, k))
      end do
    end do
    frain(:, 1) = 0
    fsnow(:, 1) = 0
    do k = 1, nlev
      do i = 1, ncol
        vr = 14.3_wp * (rho(i, k) * qr(i, k))**0.1346_wp * sqrt(1.225_wp / rho(i, k))
        vs = 1.1_wp * sqrt(1.225_wp / rho(i, k))
        qr(i, k) = (qr(i, k) * mass(i, k) + dt * frain(i, k)) / (mass(i, k) + dt * rho(i, k) * vr)
        qs(i, k) = (qs(i, k) * mass(i, k) + dt * fsnow(i, k)) / (mass(i, k) + dt * rho(i, k) * vs)
        frain(i, k + 1) = rho(i, k) * vr * qr(i, k)
        fsnow(i, k + 1) = rho(i, k) * vs * qs(i, k)
      end do
    end do
    do k = 1, nlev
      do i = 1, ncol
        evap(i, k) = dt * 2.0e-4_wp * max(1 - qv(i, k) / qsw(i, k), 0.0_wp) * sqrt(qr(i, k))
        evap(i, k) = min(evap(i, k), qr(i, k))
        qr(i, k) = qr(i, k) - evap(i, k)
        qv(i, k) = qv(i, k) + evap(i, k)
        t(i, k) = t(i, k) - alv / cp * evap(i, k)
      end do
    end do
    precip = dt * (frain(:, nlev + 1) + fsnow(:, nlev + 1))
    total = sum(precip)
  end subroutine
end module

program main
  use harness
  use cloud_scheme
  implicit none
  integer, parameter :: ncol = 45, nlev = 23, n = ncol * nlev
  real(wp) :: sigh(nlev + 1), ps(ncol), precip(ncol), total, height
  real(wp), dimension(n) :: t, qv, qc, qr, qs
  integer :: m
  sigh = [(0.25_wp + 0.75_wp * (real(m, wp) / nlev)**0.8_wp, m = 0, nlev)]
  ps = [(97000 + 5000 * noise(0, m), m = 0, ncol - 1)]
  do m = 1, n
    height = real((m - 1) / ncol, wp) / nlev
    t(m) = 236 + 52 * height + 6 * noise(1, m - 1)
    qv(m) = 5.0e-4_wp * exp(3.2_wp * height) * (0.6_wp + 0.8_wp * noise(2, m - 1))
    qc(m) = 1.2e-3_wp * noise(3, m - 1)
    qr(m) = 8.0e-4_wp * height * noise(4, m - 1)
    qs(m) = 5.0e-4_wp * (1 - height) * noise(5, m - 1)
  end do
  call cloud_step(ncol, nlev, 60.0_wp, sigh, ps, t, qv, qc, qr, qs, precip, total)
  do m = 1, n
    call output('t', m - 1, t(m))
    call output('qv', m - 1, qv(m))
    call output('qc', m - 1, qc(m))
    call output('qr', m - 1, qr(m))
    call output('qs', m - 1, qs(m))
  end do
  do m = 1, ncol
    call output('precip', m - 1, precip(m))
  end do
  call output('total', 0, total)
end program
