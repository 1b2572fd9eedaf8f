
#if defined(DEBUGOUTPUT)
#line 2 "fortran_fragment.inc.j2"
block
#line 2 "fortran_fragment.inc.j2"
  use DIAG_MODULE
#line 2 "fortran_fragment.inc.j2"
  integer :: diag_at(3)
#line 2 "fortran_fragment.inc.j2"
  diag_at = diag_point(n, 0, 0)
#line 2 "fortran_fragment.inc.j2"
  if (diag_selected(1, diag_at, diag_point(IDEBUG, JDEBUG, KDEBUG))) then
#line 2 "fortran_fragment.inc.j2"
    call diag_print('n', 'fortran_fragment.inc.j2:2', diag_at, (n))
#line 2 "fortran_fragment.inc.j2"
  end if
#line 2 "fortran_fragment.inc.j2"
end block
#endif
