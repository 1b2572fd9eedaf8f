! Warm rain with OpenACC: one kernel to a process, a gang to a column. Level 1 is the top.
module warm_rain
  implicit none
  integer, parameter :: wp = kind(1.0d0), nlev = 14
  real(wp), parameter :: cp = 1004, top_flux = 70, kappa = 3
contains
  pure real(wp) function fall_speed(density, rain)
    !$acc routine seq
    real(wp), intent(in) :: density, rain
    real(wp) :: thinning
    thinning = sqrt(1.2_wp / density)
    fall_speed = 14.3_wp * (density * rain)**0.1364_wp * thinning
  end function

  subroutine rain_steps_acc(ncol, nsteps, dt, dz, rho, qc, qr, temp, precip, total)
    integer, intent(in) :: ncol, nsteps
    real(wp), intent(in) :: dt, dz(nlev), rho(nlev, ncol)
    real(wp), intent(inout) :: qc(nlev, ncol), qr(nlev, ncol), temp(nlev, ncol)
    real(wp), intent(out) :: precip(ncol), total
    real(wp) :: flux(0:nlev), path(0:nlev), rate, moved, speed, emitted
    integer :: step, i, k

    precip = 0
    total = 0
    !$acc data copyin(dz, rho) copy(qc, qr, temp, precip)
    do step = 1, nsteps
      !$acc parallel loop gang vector collapse(2) private(rate, moved)
      do i = 1, ncol
        do k = 1, nlev
          rate = 1e-3_wp * max(qc(k, i) - 5e-4_wp, 0.0_wp)
          rate = rate + 2.2_wp * qc(k, i) * qr(k, i)**0.875_wp
          moved = min(rate * dt, qc(k, i))
          qc(k, i) = qc(k, i) - moved
          qr(k, i) = qr(k, i) + moved
        end do
      end do

      ! flux(k) leaves level k through its floor.
      !$acc parallel loop gang private(flux)
      do i = 1, ncol
        flux(0) = 0
        !$acc loop vector private(speed)
        do k = 1, nlev
          speed = min(fall_speed(rho(k, i), qr(k, i)), 0.9_wp * dz(k) / dt)
          flux(k) = rho(k, i) * qr(k, i) * speed
        end do
        !$acc loop vector
        do k = 1, nlev
          qr(k, i) = qr(k, i) + dt * (flux(k - 1) - flux(k)) / (rho(k, i) * dz(k))
        end do
        precip(i) = precip(i) + dt * flux(nlev)
      end do

      !$acc parallel loop gang private(path)
      do i = 1, ncol
        path(0) = 0
        !$acc loop seq
        do k = 1, nlev
          path(k) = path(k - 1) + rho(k, i) * qc(k, i) * dz(k)
        end do
        !$acc loop vector private(emitted)
        do k = 1, nlev
          emitted = top_flux * (exp(-kappa * path(k - 1)) - exp(-kappa * path(k)))
          temp(k, i) = temp(k, i) - dt * emitted / (cp * rho(k, i) * dz(k))
        end do
      end do
    end do

    !$acc parallel loop gang vector reduction(+:total)
    do i = 1, ncol
      total = total + precip(i)
    end do
    !$acc end data
  end subroutine
end module

program main
  use harness
  use warm_rain
  implicit none
  integer, parameter :: ncol = 37
  real(wp), dimension(nlev, ncol) :: rho, qc, qr, temp
  real(wp) :: dz(nlev), precip(ncol), total
  integer :: i, k, m
  dz = [(320 - 18.0_wp * k, k = 1, nlev)]
  do i = 1, ncol
    do k = 1, nlev
      m = (i - 1) * nlev + k - 1
      rho(k, i) = 0.75_wp + 0.03_wp * k + 0.02_wp * noise(0, m)
      qc(k, i) = 1.2e-3_wp * noise(1, m)
      qr(k, i) = 1e-5_wp + 8e-4_wp * noise(2, m)
      temp(k, i) = 274 + 1.2_wp * k + noise(3, m)
    end do
  end do
  call rain_steps_acc(ncol, 4, 20.0_wp, dz, rho, qc, qr, temp, precip, total)
  do i = 1, ncol
    do k = 1, nlev
      m = (i - 1) * nlev + k - 1
      call output('qc', m, qc(k, i))
      call output('qr', m, qr(k, i))
      call output('temp', m, temp(k, i))
    end do
    call output('precip', i - 1, precip(i))
  end do
  call output('total', 0, total)
end program
