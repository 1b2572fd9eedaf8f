  elemental function saturation(t) result(most)
    real(wp), intent(in) :: t
    real(wp) :: most
    most = 0.0038_wp * exp(0.07_wp * (t - 273))
  end function
