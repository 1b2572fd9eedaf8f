! The twin of harness.h.
module harness
  use iso_fortran_env, only: int64, real64
  implicit none
  private
  public :: noise, output
contains
  pure real(real64) function noise(stream, index)
    integer, intent(in) :: stream, index
    integer(int64) :: state
    integer :: round
    state = 7919_int64 * index + 104729_int64 * stream + 1234567
    do round = 1, 3
      state = mod(state * state + 1013904223, 2147483647_int64)
    end do
    noise = real(mod(state, 65536_int64), real64) / 65536
  end function

  subroutine output(name, index, value)
    character(*), intent(in) :: name
    integer, intent(in) :: index
    real(real64), intent(in) :: value
    print '(a, 1x, i0, 1x, es25.17e3)', name, index, value
  end subroutine
end module
