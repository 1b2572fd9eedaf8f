! The 1D Euler equations by Godunov's method with the HLL flux, open ends and a CFL time step.
module euler
  implicit none
  integer, parameter :: wp = kind(1.0d0)
  real(wp), parameter :: gam = 1.4_wp
contains
  subroutine hll(ul, ur, vl, vr, pl, pr, cl, cr, flux)
    real(wp), intent(in) :: ul(3), ur(3), vl, vr, pl, pr, cl, cr
    real(wp), intent(out) :: flux(3)
    real(wp) :: fl(3), fr(3), sl, sr
    fl = [ul(2), ul(2) * vl + pl, (ul(3) + pl) * vl]
    fr = [ur(2), ur(2) * vr + pr, (ur(3) + pr) * vr]
    sl = min(vl - cl, vr - cr)
    sr = max(vl + cl, vr + cr)
    if (sl >= 0) then
      flux = fl
    else if (sr <= 0) then
      flux = fr
    else
      flux = (sr * fl - sl * fr + sl * sr * (ur - ul)) / (sr - sl)
    end if
  end subroutine

  subroutine evolve(n, nsteps, cfl, dx, u, time)
    integer, intent(in) :: n, nsteps
    real(wp), intent(in) :: cfl, dx
    real(wp), intent(inout) :: u(3, n)
    real(wp), intent(out) :: time
    real(wp) :: vel(n), p(n), c(n), f(3, 0:n), dt
    integer :: i, l, r, step
    time = 0
    do step = 1, nsteps
      do i = 1, n
        vel(i) = u(2, i) / u(1, i)
        p(i) = (gam - 1) * (u(3, i) - 0.5_wp * u(1, i) * vel(i)**2)
        c(i) = sqrt(gam * p(i) / u(1, i))
      end do
      dt = cfl * dx / maxval(abs(vel) + c)
      do i = 0, n
        l = max(i, 1)
        r = min(i + 1, n)
        call hll(u(:, l), u(:, r), vel(l), vel(r), p(l), p(r), c(l), c(r), f(:, i))
      end do
      do i = 1, n
        u(:, i) = u(:, i) - dt / dx * (f(:, i) - f(:, i - 1))
      end do
      time = time + dt
    end do
  end subroutine
end module

program main
  use harness
  use euler
  implicit none
  integer, parameter :: n = 149
  real(wp) :: u(3, n), rho, vel, p, time
  integer :: i
  do i = 1, n
    rho = merge(1.0_wp, 0.25_wp, i <= 70) + 0.1_wp * noise(0, i - 1)
    vel = 1.9_wp * sin(0.05_wp * (i - 1)) + 0.2_wp * noise(1, i - 1)
    p = merge(1.0_wp, 0.2_wp, i <= 70) + 0.1_wp * noise(2, i - 1)
    u(:, i) = [rho, rho * vel, p / (gam - 1) + 0.5_wp * rho * vel**2]
  end do
  call evolve(n, 3, 0.8_wp, 0.01_wp, u, time)
  do i = 1, n
    call output('density', i - 1, u(1, i))
    call output('momentum', i - 1, u(2, i))
    call output('energy', i - 1, u(3, i))
  end do
  call output('time', 0, time)
end program
