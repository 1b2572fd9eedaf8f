! Warm rain in independent columns: cloud turns to rain, rain falls, and cloud tops cool.
! Level 1 is the top.
module warm_rain
  implicit none
  integer, parameter :: wp = kind(1.0d0), nlev = 14
contains
  subroutine rain_steps(ncol, nsteps, dt, dz, rho, qc, qr, temp, precip, total)
    integer, intent(in) :: ncol, nsteps
    real(wp), intent(in) :: dt, dz(nlev), rho(nlev, ncol)
    real(wp), intent(inout) :: qc(nlev, ncol), qr(nlev, ncol), temp(nlev, ncol)
    real(wp), intent(out) :: precip(ncol), total
    real(wp) :: conv, vt, fin, fout, lwp, lwp_top
    integer :: n, i, k
    precip = 0
    do n = 1, nsteps
      do i = 1, ncol
        fin = 0
        lwp = 0
        do k = 1, nlev
          conv = 1e-3_wp * max(qc(k, i) - 5e-4_wp, 0.0_wp) + 2.2_wp * qc(k, i) * qr(k, i)**0.875_wp
          conv = min(conv * dt, qc(k, i))
          qc(k, i) = qc(k, i) - conv
          qr(k, i) = qr(k, i) + conv
          vt = 14.3_wp * (rho(k, i) * qr(k, i))**0.1364_wp * sqrt(1.2_wp / rho(k, i))
          fout = rho(k, i) * qr(k, i) * min(vt, 0.9_wp * dz(k) / dt)
          qr(k, i) = qr(k, i) + dt * (fin - fout) / (rho(k, i) * dz(k))
          fin = fout
          lwp_top = lwp
          lwp = lwp + rho(k, i) * qc(k, i) * dz(k)
          temp(k, i) = temp(k, i) - dt * 70 * (exp(-3 * lwp_top) - exp(-3 * lwp)) &
                       / (1004 * rho(k, i) * dz(k))
        end do
        precip(i) = precip(i) + dt * fin
      end do
    end do
    total = 0
    do i = 1, ncol
      total = total + precip(i)
    end do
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
  call rain_steps(ncol, 4, 20.0_wp, dz, rho, qc, qr, temp, precip, total)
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
