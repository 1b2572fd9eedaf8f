! Implicit vertical diffusion of heat with a stability-dependent diffusivity, on blocks of nproma
! columns. Level 1 is the top, and the surface flux changes from step to step.
module vertical_diffusion
  implicit none
  integer, parameter :: wp = kind(1.0d0)
contains
  subroutine diffuse_block(nproma, nlev, jb, jce, dt, dz, shear, flux, theta)
    integer, intent(in) :: nproma, nlev, jb, jce
    real(wp), intent(in) :: dt, dz(nlev), shear(:, :, :), flux(nproma)
    real(wp), intent(inout) :: theta(:, :, :)
    real(wp), dimension(nproma, nlev) :: a, b, c, rhs
    real(wp) :: exch(nproma, nlev + 1), dzh, ri, kh, w
    integer :: jc, jk
    exch(:, 1) = 0
    exch(:, nlev + 1) = 0
    do jk = 2, nlev
      dzh = (dz(jk - 1) + dz(jk)) / 2
      do jc = 1, jce
        ri = 9.81_wp / 300 * (theta(jc, jk - 1, jb) - theta(jc, jk, jb)) / dzh
        ri = ri / shear(jc, jk, jb)**2
        if (ri > 0) then
          kh = 900 * shear(jc, jk, jb) / (1 + 5 * ri)**2
        else
          kh = 900 * shear(jc, jk, jb) * sqrt(1 - 16 * ri)
        end if
        exch(jc, jk) = max(kh, 0.1_wp) / dzh
      end do
    end do
    do jk = 1, nlev
      do jc = 1, jce
        a(jc, jk) = -dt * exch(jc, jk) / dz(jk)
        c(jc, jk) = -dt * exch(jc, jk + 1) / dz(jk)
        b(jc, jk) = 1 - a(jc, jk) - c(jc, jk)
        rhs(jc, jk) = theta(jc, jk, jb)
      end do
    end do
    rhs(:jce, nlev) = rhs(:jce, nlev) + dt * flux(:jce) / dz(nlev)
    do jk = 2, nlev
      do jc = 1, jce
        w = a(jc, jk) / b(jc, jk - 1)
        b(jc, jk) = b(jc, jk) - w * c(jc, jk - 1)
        rhs(jc, jk) = rhs(jc, jk) - w * rhs(jc, jk - 1)
      end do
    end do
    theta(:jce, nlev, jb) = rhs(:jce, nlev) / b(:jce, nlev)
    do jk = nlev - 1, 1, -1
      do jc = 1, jce
        theta(jc, jk, jb) = (rhs(jc, jk) - c(jc, jk) * theta(jc, jk + 1, jb)) / b(jc, jk)
      end do
    end do
  end subroutine

  subroutine run_diffusion(ncells, nsteps, start, dt, dz, shear, peak_flux, theta)
    integer, intent(in) :: ncells, nsteps, start, dt
    real(wp), intent(in) :: dz(:), shear(:, :, :), peak_flux(:, :)
    real(wp), intent(inout) :: theta(:, :, :)
    real(wp) :: sun, flux(size(theta, 1))
    integer :: step, jb, jce, nproma
    nproma = size(theta, 1)
    do step = 1, nsteps
      sun = -cos(2 * acos(-1.0_wp) * (start + (step - 1) * dt) / 86400)
      do jb = 1, size(theta, 3)
        jce = min(nproma, ncells - (jb - 1) * nproma)
        flux = sun * peak_flux(:, jb)
        call diffuse_block(nproma, size(dz), jb, jce, real(dt, wp), dz, shear, flux, theta)
      end do
    end do
  end subroutine
end module

program main
  use harness
  use vertical_diffusion
  implicit none
  integer, parameter :: ncells = 43, nproma = 12, nblks = 4, nlev = 19
  real(wp) :: dz(nlev), peak_flux(nproma, nblks)
  real(wp), dimension(nproma, nlev, nblks) :: shear, theta
  integer :: jc, jk, jb, m
  dz = [(40 + 12.0_wp * (nlev - jk), jk = 1, nlev)]
  do jb = 1, nblks
    do jc = 1, nproma
      peak_flux(jc, jb) = 0.05_wp + 0.2_wp * noise(0, (jb - 1) * nproma + jc - 1)
      do jk = 1, nlev
        m = ((jb - 1) * nlev + jk - 1) * nproma + jc - 1
        theta(jc, jk, jb) = 290 + 0.5_wp * (nlev - jk) + 1.2_wp * noise(1, m)
        shear(jc, jk, jb) = 0.005_wp + 0.03_wp * noise(2, m)
      end do
    end do
  end do
  call run_diffusion(ncells, 4, 31500, 900, dz, shear, peak_flux, theta)
  do jb = 1, nblks
    do jk = 1, nlev
      do jc = 1, min(nproma, ncells - (jb - 1) * nproma)
        call output('theta', ((jb - 1) * nlev + jk - 1) * nproma + jc - 1, theta(jc, jk, jb))
      end do
    end do
  end do
end program
