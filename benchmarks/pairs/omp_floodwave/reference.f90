! A flood wave in a channel: the Saint-Venant equations with Rusanov fluxes, implicit friction and
! an adaptive step. The discharge is given upstream, and the downstream end is open.
module channel
  implicit none
  integer, parameter :: wp = kind(1.0d0)
  real(wp), parameter :: g = 9.81_wp
contains
  subroutine route(n, nsteps, dx, manning, h, q, peak, volume)
    integer, intent(in) :: n, nsteps
    real(wp), intent(in) :: dx, manning(n)
    real(wp), intent(inout) :: h(0:n + 1), q(0:n + 1)
    real(wp), intent(out) :: peak(n), volume(nsteps)
    real(wp) :: c(0:n + 1), fh(0:n), fq(0:n), t, dt, a, cf
    integer :: it, i
    t = 0
    peak = 0
    do it = 1, nsteps
      h(0) = h(1)
      q(0) = 2 + 1.5_wp * sin(0.2_wp * t)
      h(n + 1) = h(n)
      q(n + 1) = q(n)
      do i = 0, n + 1
        c(i) = abs(q(i) / h(i)) + sqrt(g * h(i))
      end do
      dt = 0.45_wp * dx / maxval(c)
      t = t + dt
      do i = 0, n
        a = max(c(i), c(i + 1))
        fh(i) = (q(i) + q(i + 1) - a * (h(i + 1) - h(i))) / 2
        fq(i) = (q(i)**2 / h(i) + g * h(i)**2 / 2 + q(i + 1)**2 / h(i + 1) + g * h(i + 1)**2 / 2 &
                 - a * (q(i + 1) - q(i))) / 2
      end do
      volume(it) = 0
      do i = 1, n
        h(i) = h(i) - dt / dx * (fh(i) - fh(i - 1))
        q(i) = q(i) - dt / dx * (fq(i) - fq(i - 1))
        cf = g * manning(i)**2 * abs(q(i)) / h(i)**(7.0_wp / 3)
        q(i) = q(i) / (1 + dt * cf)
        peak(i) = max(peak(i), h(i))
        volume(it) = volume(it) + h(i) * dx
      end do
    end do
  end subroutine
end module

program main
  use harness
  use channel
  implicit none
  integer, parameter :: n = 150, nsteps = 10
  real(wp) :: manning(n), h(0:n + 1), q(0:n + 1), peak(n), volume(nsteps)
  integer :: i
  do i = 0, n + 1
    h(i) = merge(2.5_wp, 1.2_wp, i < 60) + 0.3_wp * noise(0, i)
    q(i) = 1.5_wp + noise(1, i)
  end do
  manning = [(0.025_wp + 0.02_wp * noise(2, i - 1), i = 1, n)]
  call route(n, nsteps, 25.0_wp, manning, h, q, peak, volume)
  do i = 1, n
    call output('h', i, h(i))
    call output('q', i, q(i))
    call output('peak', i - 1, peak(i))
  end do
  do i = 1, nsteps
    call output('volume', i - 1, volume(i))
  end do
end program
