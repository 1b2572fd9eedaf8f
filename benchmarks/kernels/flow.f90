! Runs the routine that is named, and prints the seconds.
program main
  use kernels
  implicit none
  integer, parameter :: columns = 2**14, levels = 64
  real(wp), allocatable :: fields(:, :, :)
  integer(8) :: start, finish, rate
  character(20) :: name
  call get_command_argument(1, name)
  allocate(fields(columns, levels, 4))
  call random_number(fields)
  call system_clock(start, rate)
  if (name == 'column') call column(columns, levels, 60.0_wp, fields(:, :, 1), fields(:, :, 2), fields(:, :, 3), fields(:, :, 4))
  if (name == 'stencil') call stencil(columns, levels, fields(:, :, 1), fields(:, :, 2))
  call system_clock(finish)
  print *, real(finish - start) / rate
end program
