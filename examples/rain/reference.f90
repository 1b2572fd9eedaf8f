! A toy warm-rain scheme, written as the weather codes are: a block of columns, and the column innermost.
subroutine warm_rain(ncol, nlev, dt, t, qv, qc, qr, surface)
  implicit none
  integer, intent(in) :: ncol, nlev
  real, intent(in) :: dt
  real, dimension(ncol, nlev), intent(inout) :: t, qv, qc, qr
  real, intent(out) :: surface(ncol)
  real :: qsat(ncol, nlev), flux(ncol), rate(ncol)
  real :: heating, cond, auto, accr, evap, speed, fall, beside
  integer :: i, k

  heating = 2.5e6 / 1004.
  flux(:) = 0.
  do k = 1, nlev
    do i = 1, ncol
      qsat(i, k) = 3.8e-3 * exp(17.27 * (t(i, k) - 273.) / (t(i, k) - 36.))
    end do
  end do
  do k = 1, nlev
    do i = 1, ncol
      cond = max(0.4 * (qv(i, k) - qsat(i, k)), -qc(i, k))
      qv(i, k) = qv(i, k) - cond
      qc(i, k) = qc(i, k) + cond
      auto = 0.
      if (qc(i, k) > 5e-4) auto = 1e-3 * dt * (qc(i, k) - 5e-4)
      accr = min(2.2 * dt * qc(i, k) * qr(i, k)**0.875, qc(i, k) - auto)
      qc(i, k) = qc(i, k) - auto - accr
      qr(i, k) = qr(i, k) + auto + accr
      if (qv(i, k) < qsat(i, k)) then
        evap = min(0.02 * (qsat(i, k) - qv(i, k)), qr(i, k))
      else
        evap = 0.
      end if
      qr(i, k) = qr(i, k) - evap
      qv(i, k) = qv(i, k) + evap
      t(i, k) = t(i, k) + heating * (cond - evap)
    end do
  end do
  do k = nlev, 1, -1
    do i = 1, ncol
      speed = 14. * qr(i, k)**0.136
      fall = qr(i, k) * min(speed * dt / 400., 1.)
      qr(i, k) = qr(i, k) - fall + flux(i)
      flux(i) = fall
    end do
  end do
  rate(:) = flux(:) / dt
  do i = 1, ncol
    beside = rate(max(i - 1, 1)) + rate(min(i + 1, ncol))
    surface(i) = 0.6 * rate(i) + 0.2 * beside
  end do
end subroutine

program reference
  implicit none
  integer, parameter :: ncol = 32, nlev = 12
  real, dimension(ncol, nlev) :: t, qv, qc, qr
  real :: surface(ncol)
  integer :: i, k
  do k = 1, nlev
    do i = 1, ncol
      t(i, k) = 296 - 2 * k + 0.125 * i
      qv(i, k) = (150 - 9 * k + 3 * mod(7 * i + 3 * k, 11)) / 1e4
      qc(i, k) = mod(i + k, 5) / 4e3
      qr(i, k) = (1 + mod(i * k, 7)) / 1e4
    end do
  end do
  call warm_rain(ncol, nlev, 10., t, qv, qc, qr, surface)
  print '(a, es10.3)', 'rain at the surface: ', sum(surface)
end program
