! A flood wave in a channel, with the whole time loop in one OpenMP parallel region.
module channel
  implicit none
  integer, parameter :: wp = kind(1.0d0)
  real(wp), parameter :: g = 9.81_wp
contains
  pure real(wp) function momentum_flux(depth, discharge)
    real(wp), intent(in) :: depth, discharge
    momentum_flux = discharge**2 / depth + 0.5_wp * g * depth**2
  end function

  subroutine route_omp(n, nsteps, dx, manning, h, q, peak, volume)
    integer, intent(in) :: n, nsteps
    real(wp), intent(in) :: dx, manning(n)
    real(wp), intent(inout) :: h(0:n + 1), q(0:n + 1)
    real(wp), intent(out) :: peak(n), volume(nsteps)
    real(wp) :: wave(0:n + 1), fh(0:n), fq(0:n), time, dt, fastest, mine, stored, a, drag
    integer :: step, i
    time = 0
    peak = 0
    !$omp parallel default(shared) private(step, mine, a, drag)
    do step = 1, nsteps
      !$omp single
      h(0) = h(1)
      q(0) = 2 + 1.5_wp * sin(0.2_wp * time)
      h(n + 1) = h(n)
      q(n + 1) = q(n)
      fastest = 0
      stored = 0
      !$omp end single

      mine = 0
      !$omp do
      do i = 0, n + 1
        wave(i) = abs(q(i) / h(i)) + sqrt(g * h(i))
        mine = max(mine, wave(i))
      end do
      !$omp end do nowait
      !$omp critical (cfl)
      fastest = max(fastest, mine)
      !$omp end critical (cfl)
      !$omp barrier

      ! The fluxes do not need the step, so the other threads go on.
      !$omp single
      dt = 0.45_wp * dx / fastest
      time = time + dt
      !$omp end single nowait

      !$omp do
      do i = 0, n
        a = max(wave(i), wave(i + 1))
        fh(i) = 0.5_wp * (q(i) + q(i + 1) - a * (h(i + 1) - h(i)))
        fq(i) = 0.5_wp * (momentum_flux(h(i), q(i)) + momentum_flux(h(i + 1), q(i + 1)) &
                          - a * (q(i + 1) - q(i)))
      end do
      !$omp end do

      !$omp do schedule(static)
      do i = 1, n
        h(i) = h(i) - dt / dx * (fh(i) - fh(i - 1))
        q(i) = q(i) - dt / dx * (fq(i) - fq(i - 1))
      end do
      !$omp end do nowait

      ! The same static schedule and count: each thread gets the cells that it has just updated.
      !$omp do schedule(static) reduction(+:stored)
      do i = 1, n
        drag = g * manning(i)**2 * abs(q(i)) / h(i)**(7.0_wp / 3)
        q(i) = q(i) / (1 + dt * drag)
        peak(i) = max(peak(i), h(i))
        stored = stored + h(i) * dx
      end do
      !$omp end do

      !$omp single
      volume(step) = stored
      !$omp end single
    end do
    !$omp end parallel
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
  call route_omp(n, nsteps, 25.0_wp, manning, h, q, peak, volume)
  do i = 1, n
    call output('h', i, h(i))
    call output('q', i, q(i))
    call output('peak', i - 1, peak(i))
  end do
  do i = 1, nsteps
    call output('volume', i - 1, volume(i))
  end do
end program
