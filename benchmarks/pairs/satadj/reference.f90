! Saturation adjustment by Newton iteration on whole arrays: over water, and then over ice for the
! cold points. Also gives each column's condensed water path.
module adjustment
  implicit none
  integer, parameter :: dp = kind(1.0d0), newton_steps = 4
  real(dp), parameter :: cpd = 1004.64_dp, eps = 0.622_dp, t0 = 273.15_dp, tice = 258.0_dp
contains
  elemental real(dp) function qsat(t, p, a, b)
    real(dp), intent(in) :: t, p, a, b
    real(dp) :: e
    e = 610.78_dp * exp(a * (t - t0) / (t - b))
    qsat = eps * e / (p - (1 - eps) * e)
  end function

  elemental real(dp) function dqsat_dt(t, q, a, b)
    real(dp), intent(in) :: t, q, a, b
    dqsat_dt = a * (t0 - b) / (t - b)**2 * q * (1 + (1 - eps) / eps * q)
  end function

  subroutine adjust_phase(active, a, b, latent, p, t, qv, qx)
    logical, intent(in) :: active(:, :)
    real(dp), intent(in) :: a, b, latent, p(:, :)
    real(dp), intent(inout) :: t(:, :), qv(:, :), qx(:, :)
    real(dp), dimension(size(t, 1), size(t, 2)) :: qt, tdry, tnew, qs
    logical :: cloudy(size(t, 1), size(t, 2))
    integer :: iter
    qt = qv + qx
    tdry = t - latent / cpd * qx
    cloudy = active .and. qt > qsat(tdry, p, a, b)
    tnew = tdry
    do iter = 1, newton_steps
      where (cloudy)
        qs = qsat(tnew, p, a, b)
        tnew = tnew - (tnew - tdry - latent / cpd * (qt - qs)) &
          / (1 + latent / cpd * dqsat_dt(tnew, qs, a, b))
      end where
    end do
    where (active)
      t = tnew
      qv = min(qt, qsat(tnew, p, a, b))
      qx = qt - qv
    end where
  end subroutine

  subroutine saturation_adjust(p, mass, t, qv, qc, qi, path)
    real(dp), intent(in) :: p(:, :), mass(:)
    real(dp), intent(inout) :: t(:, :), qv(:, :), qc(:, :), qi(:, :)
    real(dp), intent(out) :: path(:)
    logical :: cold(size(t, 1), size(t, 2))
    integer :: i
    cold = t < tice
    call adjust_phase(.not. cold, 17.269_dp, 35.86_dp, 2.501e6_dp, p, t, qv, qc)
    call adjust_phase(cold, 21.875_dp, 7.66_dp, 2.834e6_dp, p, t, qv, qi)
    do i = 1, size(path)
      path(i) = sum(mass * (qc(i, :) + qi(i, :)))
    end do
  end subroutine
end module

program main
  use harness
  use adjustment
  implicit none
  integer, parameter :: ncol = 35, nlev = 21
  real(dp), dimension(ncol, nlev) :: p, t, qv, qc, qi
  real(dp) :: mass(nlev), path(ncol)
  integer :: i, k, m
  do k = 1, nlev
    mass(k) = 420 - 8 * (k - 1)
    do i = 1, ncol
      m = (k - 1) * ncol + i - 1
      p(i, k) = 99000 - 3300 * (k - 1) + 512 * noise(0, m)
      t(i, k) = 294 - 3 * (k - 1) + 4 * noise(1, m)
      qv(i, k) = 0.018_dp * exp(-0.18_dp * (k - 1)) * (0.6_dp + 0.8_dp * noise(2, m))
      qc(i, k) = 1.0e-3_dp * noise(3, m)
      qi(i, k) = 2.0e-4_dp * noise(4, m)
    end do
  end do
  call saturation_adjust(p, mass, t, qv, qc, qi, path)
  do k = 1, nlev
    do i = 1, ncol
      m = (k - 1) * ncol + i - 1
      call output('t', m, t(i, k))
      call output('qv', m, qv(i, k))
      call output('qc', m, qc(i, k))
      call output('qi', m, qi(i, k))
    end do
  end do
  do i = 1, ncol
    call output('path', i - 1, path(i))
  end do
end program
