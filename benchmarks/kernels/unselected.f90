! Calls the routine that is named, and prints its least time and a hash of all that it left.
program main
  use kernels
  implicit none
  integer, parameter :: columns = 2**10, levels = 64, order = 256
  real(wp) :: fields(columns, levels, 4)
  integer(8) :: start, finish, rate, least, hash, bits(size(fields))
  integer :: n
  character(20) :: name
  call get_command_argument(1, name)
  fields = reshape([(mod(n * 7919_8, 10007_8) / 10007.0_wp, n = 1, size(fields))], shape(fields))
  least = huge(least)
  do n = 1, 40
    call system_clock(start, rate)
    if (name == 'column') call column(columns, levels, 60.0_wp, fields(:, :, 1), fields(:, :, 2), fields(:, :, 3), fields(:, :, 4))
    if (name == 'product') call product(order, fields(:, :, 1), fields(:, :, 2), fields(:, :, 3))
    call system_clock(finish)
    least = min(least, finish - start)
  end do
  bits = transfer(fields, bits)
  hash = 0
  do n = 1, size(bits)
    hash = ieor(ishftc(hash, 7), bits(n))
  end do
  print *, real(least) / rate, hash
end program
