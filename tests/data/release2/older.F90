#if 0
diaggen needs the preprocessor: name this file .F90 or .F, or pass -cpp
#endif
#if defined(DEBUGOUTPUT)
! The runtime of diaggen's probes. Generated: edit the template instead.
#undef DIAG_MODULE
#define DIAG_MODULE diag_7e3a2108
#undef DIAG_DEFAULT_COLUMN
#if defined(DIAG_RECORD_RUN)
#define DIAG_DEFAULT_COLUMN DIAG_ALL
#else
#define DIAG_DEFAULT_COLUMN 0
#endif
#undef DIAG_IDEBUG
#ifdef IDEBUG
#define DIAG_IDEBUG (IDEBUG)
#else
#define DIAG_IDEBUG DIAG_DEFAULT_COLUMN
#endif
#undef DIAG_JDEBUG
#ifdef JDEBUG
#define DIAG_JDEBUG (JDEBUG)
#else
#define DIAG_JDEBUG DIAG_DEFAULT_COLUMN
#endif
#undef DIAG_KDEBUG
#ifdef KDEBUG
#define DIAG_KDEBUG (KDEBUG)
#else
#define DIAG_KDEBUG DIAG_ALL
#endif
! The keyword is split to hide the module from build tools. They do not follow
! the conditions above, and would wait for a module that is never made.
mod&
      &ule DIAG_MODULE
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: integer_kinds, logical_kinds, real_kinds
  use, intrinsic :: iso_fortran_env, only: int64, real64, output_unit
  implicit none
  private
  public :: diag_fires, diag_put_number, diag_flush, diag_char
  integer, parameter, public :: DIAG_ALL = ibset(0, bit_size(0) - 1)
  integer, parameter :: diag_widest = maxval(integer_kinds)
! Promotion changes a declared kind, but not one that is given to real().
  real(real64), parameter :: diag_sample = 0
  integer, parameter :: diag_double = kind(diag_sample)
! Every kind that the compiler has. If it has fewer than these, the last is repeated.
  integer, parameter :: diag_real_1 = real_kinds(min(1, size(real_kinds)))
  integer, parameter :: diag_real_2 = real_kinds(min(2, size(real_kinds)))
  integer, parameter :: diag_real_3 = real_kinds(min(3, size(real_kinds)))
  integer, parameter :: diag_real_4 = real_kinds(min(4, size(real_kinds)))
  integer, parameter :: diag_real_5 = real_kinds(min(5, size(real_kinds)))
  integer, parameter :: diag_real_6 = real_kinds(min(6, size(real_kinds)))
  real(diag_real_1), parameter :: diag_a_real_1 = 0
  real(diag_real_2), parameter :: diag_a_real_2 = 0
  real(diag_real_3), parameter :: diag_a_real_3 = 0
  real(diag_real_4), parameter :: diag_a_real_4 = 0
  real(diag_real_5), parameter :: diag_a_real_5 = 0
  real(diag_real_6), parameter :: diag_a_real_6 = 0
  logical, parameter :: diag_repeats_real(6) = [logical :: .false., any(kind(diag_a_real_2) == &
      &[kind(diag_a_real_1)]), any(kind(diag_a_real_3) == [kind(diag_a_real_1), kind(diag_a_real_2)]), &
      &any(kind(diag_a_real_4) == [kind(diag_a_real_1), kind(diag_a_real_2), kind(diag_a_real_3)]), &
      &any(kind(diag_a_real_5) == [kind(diag_a_real_1), kind(diag_a_real_2), kind(diag_a_real_3), &
      &kind(diag_a_real_4)]), any(kind(diag_a_real_6) == [kind(diag_a_real_1), kind(diag_a_real_2), &
      &kind(diag_a_real_3), kind(diag_a_real_4), kind(diag_a_real_5)])]
  integer, parameter :: diag_integer_1 = integer_kinds(min(1, size(integer_kinds)))
  integer, parameter :: diag_integer_2 = integer_kinds(min(2, size(integer_kinds)))
  integer, parameter :: diag_integer_3 = integer_kinds(min(3, size(integer_kinds)))
  integer, parameter :: diag_integer_4 = integer_kinds(min(4, size(integer_kinds)))
  integer, parameter :: diag_integer_5 = integer_kinds(min(5, size(integer_kinds)))
  integer, parameter :: diag_integer_6 = integer_kinds(min(6, size(integer_kinds)))
  integer(diag_integer_1), parameter :: diag_a_integer_1 = 0
  integer(diag_integer_2), parameter :: diag_a_integer_2 = 0
  integer(diag_integer_3), parameter :: diag_a_integer_3 = 0
  integer(diag_integer_4), parameter :: diag_a_integer_4 = 0
  integer(diag_integer_5), parameter :: diag_a_integer_5 = 0
  integer(diag_integer_6), parameter :: diag_a_integer_6 = 0
  logical, parameter :: diag_repeats_integer(6) = [logical :: .false., any(kind(diag_a_integer_2) &
      &== [kind(diag_a_integer_1)]), any(kind(diag_a_integer_3) == [kind(diag_a_integer_1), &
      &kind(diag_a_integer_2)]), any(kind(diag_a_integer_4) == [kind(diag_a_integer_1), &
      &kind(diag_a_integer_2), kind(diag_a_integer_3)]), any(kind(diag_a_integer_5) == &
      &[kind(diag_a_integer_1), kind(diag_a_integer_2), kind(diag_a_integer_3), kind(diag_a_integer_4)]), &
      &any(kind(diag_a_integer_6) == [kind(diag_a_integer_1), kind(diag_a_integer_2), &
      &kind(diag_a_integer_3), kind(diag_a_integer_4), kind(diag_a_integer_5)])]
  integer, parameter :: diag_logical_1 = logical_kinds(min(1, size(logical_kinds)))
  integer, parameter :: diag_logical_2 = logical_kinds(min(2, size(logical_kinds)))
  integer, parameter :: diag_logical_3 = logical_kinds(min(3, size(logical_kinds)))
  integer, parameter :: diag_logical_4 = logical_kinds(min(4, size(logical_kinds)))
  integer, parameter :: diag_logical_5 = logical_kinds(min(5, size(logical_kinds)))
  integer, parameter :: diag_logical_6 = logical_kinds(min(6, size(logical_kinds)))
  logical(diag_logical_1), parameter :: diag_a_logical_1 = .true.
  logical(diag_logical_2), parameter :: diag_a_logical_2 = .true.
  logical(diag_logical_3), parameter :: diag_a_logical_3 = .true.
  logical(diag_logical_4), parameter :: diag_a_logical_4 = .true.
  logical(diag_logical_5), parameter :: diag_a_logical_5 = .true.
  logical(diag_logical_6), parameter :: diag_a_logical_6 = .true.
  logical, parameter :: diag_repeats_logical(6) = [logical :: .false., any(kind(diag_a_logical_2) &
      &== [kind(diag_a_logical_1)]), any(kind(diag_a_logical_3) == [kind(diag_a_logical_1), &
      &kind(diag_a_logical_2)]), any(kind(diag_a_logical_4) == [kind(diag_a_logical_1), &
      &kind(diag_a_logical_2), kind(diag_a_logical_3)]), any(kind(diag_a_logical_5) == &
      &[kind(diag_a_logical_1), kind(diag_a_logical_2), kind(diag_a_logical_3), kind(diag_a_logical_4)]), &
      &any(kind(diag_a_logical_6) == [kind(diag_a_logical_1), kind(diag_a_logical_2), &
      &kind(diag_a_logical_3), kind(diag_a_logical_4), kind(diag_a_logical_5)])]
! Adding this to a coordinate gives it the kind that diag_put_number takes.
  integer(diag_widest), parameter, public :: diag_zero = 0

! A generic, since OpenACC routines cannot pass a class(*). Two of its routines
! may not take the same kinds, so one whose kind is a repeat gets coordinates of
! kinds that no other has, and is never called.
  interface diag_put_number
    module procedure diag_put_real_1, diag_put_real_2, diag_put_real_3, diag_put_real_4, &
      &diag_put_real_5, diag_put_real_6
    module procedure diag_put_complex_1, diag_put_complex_2, diag_put_complex_3, &
      &diag_put_complex_4, diag_put_complex_5, diag_put_complex_6
    module procedure diag_put_integer_1, diag_put_integer_2, diag_put_integer_3, &
      &diag_put_integer_4, diag_put_integer_5, diag_put_integer_6
    module procedure diag_put_logical_1, diag_put_logical_2, diag_put_logical_3, &
      &diag_put_logical_4, diag_put_logical_5, diag_put_logical_6
  end interface

! For fragments that an older diaggen generated.
  public :: diag_point, diag_selected, diag_print
#ifndef IDEBUG
  integer, parameter, public :: IDEBUG = 0
#endif
#ifndef JDEBUG
  integer, parameter, public :: JDEBUG = 0
#endif
#ifndef KDEBUG
  integer, parameter, public :: KDEBUG = DIAG_ALL
#endif

! Not Fortran's own write, which would wait for ever inside another.
  interface
    function diag_write(diag_file, diag_bytes, diag_size) bind(c, name='write')
      import :: c_char, c_int, c_size_t
      integer(c_int), value :: diag_file
      character(kind=c_char), intent(in) :: diag_bytes(*)
      integer(c_size_t), value :: diag_size
      integer(c_size_t) :: diag_write
    end function
! Nor ieee_exceptions, which cannot be called when integers are promoted.
    function diag_hold_traps(diag_state) bind(c, name='feholdexcept')
      import :: c_int, c_size_t
      integer(c_size_t), intent(inout) :: diag_state(*)
      integer(c_int) :: diag_hold_traps
    end function
    function diag_restore_traps(diag_state) bind(c, name='fesetenv')
      import :: c_int, c_size_t
      integer(c_size_t), intent(inout) :: diag_state(*)
      integer(c_int) :: diag_restore_traps
    end function
  end interface

#if defined(DIAG_RECORD_RUN)
! The recorder is a library, which the first probe loads. templates/fortran_core.c has these.
  public :: diag_step
  abstract interface
    function diag_selects_in_c(diag_axes, diag_at, diag_wanted) bind(c)
      import :: c_size_t
      integer(c_size_t), value :: diag_axes
      integer(c_size_t), intent(in) :: diag_at(3), diag_wanted(3)
      integer(c_size_t) :: diag_selects_in_c
    end function
    function diag_site_in_c(diag_text) bind(c)
      import :: c_char, c_ptr
      character(kind=c_char), intent(in) :: diag_text(*)
      type(c_ptr) :: diag_site_in_c
    end function
    subroutine diag_record_in_c(diag_site, diag_at, diag_kind, diag_bits) bind(c)
      import :: c_ptr, c_size_t
      type(c_ptr), value :: diag_site
      integer(c_size_t), intent(in) :: diag_at(3)
      integer(c_size_t), value :: diag_kind, diag_bits
    end subroutine
    subroutine diag_step_in_c(diag_number) bind(c)
      import :: c_size_t
      integer(c_size_t), value :: diag_number
    end subroutine
  end interface
  interface
    function diag_dlopen(diag_path, diag_mode) bind(c, name='dlopen')
      import :: c_char, c_int, c_ptr
      character(kind=c_char), intent(in) :: diag_path(*)
      integer(c_int), value :: diag_mode
      type(c_ptr) :: diag_dlopen
    end function
    function diag_getauxval(diag_key) bind(c, name='getauxval')
      import :: c_size_t
      integer(c_size_t), value :: diag_key
      integer(c_size_t) :: diag_getauxval
    end function
    function diag_dlsym(diag_library, diag_name) bind(c, name='dlsym')
      import :: c_char, c_funptr, c_ptr
      type(c_ptr), value :: diag_library
      character(kind=c_char), intent(in) :: diag_name(*)
      type(c_funptr) :: diag_dlsym
    end function
  end interface
  procedure(diag_selects_in_c), pointer :: diag_core_selects => null()
  procedure(diag_site_in_c), pointer :: diag_core_site => null()
  procedure(diag_record_in_c), pointer :: diag_core_record => null()
  procedure(diag_step_in_c), pointer :: diag_core_step => null()
  logical, volatile :: diag_is_loaded = .false.
  type(c_ptr), volatile :: diag_sites(0:1) = c_null_ptr
#endif
  public :: diag_auto, diag_enter, diag_call_of
  integer(c_size_t), parameter, public :: diag_nought = 0
  integer, volatile :: diag_calls(0) = 0
  integer(c_size_t), volatile :: diag_callers(0) = 0
  logical, volatile :: diag_has_warned = .false.
  interface
    function diag_thread() bind(c, name='pthread_self')
      import :: c_size_t
      integer(c_size_t) :: diag_thread
    end function
  end interface
contains
! Takes any type, since a variable may come from a module that diaggen has not seen.
  impure elemental subroutine diag_auto(diag_index, diag_axes, diag_i, diag_j, diag_k, diag_x)
    integer, intent(in) :: diag_index, diag_axes
    integer(c_size_t), intent(in) :: diag_i, diag_j, diag_k
    class(*), intent(in) :: diag_x
    integer :: diag_at(3)
    if (.not. diag_fires(diag_zero + diag_i, diag_zero + diag_j, diag_zero + diag_k, diag_zero + &
      &DIAG_IDEBUG, diag_zero + DIAG_JDEBUG, diag_zero + DIAG_KDEBUG, DIAG_ALL, diag_axes)) return
    diag_at = int([diag_i, diag_j, diag_k])
    select case (diag_index)
    case (1)
      call diag_put(1, 'x', 'older.f90:3'//char(10)//'older'//char(10)//'x = 2 * x', diag_at, &
      &diag_x)
    end select
  end subroutine

  subroutine diag_enter(diag_number, diag_name)
    use, intrinsic :: iso_fortran_env, only: error_unit
    integer, intent(in) :: diag_number
    character(*), intent(in) :: diag_name
    integer(c_size_t) :: diag_caller
    diag_caller = diag_thread()
    if (diag_calls(diag_number) > 0 .and. diag_callers(diag_number) /= diag_caller .and. .not. &
      &diag_has_warned) then
      diag_has_warned = .true.
      write (error_unit, '(4a)') 'diaggen: several threads call ', diag_name, &
      &', so its DIAG_CALL follows', ' no fixed order; run on one thread'
    end if
    diag_callers(diag_number) = diag_caller
    diag_calls(diag_number) = diag_calls(diag_number) + 1
  end subroutine

  integer function diag_call_of(diag_number)
    integer, intent(in) :: diag_number
    diag_call_of = diag_calls(diag_number) - 1
  end function
  impure elemental subroutine diag_put_real_1(diag_index, diag_label, diag_site, diag_i, diag_j, &
      &diag_k, diag_x)
    integer, intent(in) :: diag_index
    character(*), intent(in) :: diag_label, diag_site
    integer(merge(diag_integer_2, diag_widest, diag_repeats_real(1))), intent(in) :: diag_i
    integer(merge(diag_integer_1, diag_widest, diag_repeats_real(1))), intent(in) :: diag_j
    integer(merge(diag_integer_1, diag_widest, diag_repeats_real(1))), intent(in) :: diag_k
    real(diag_real_1), intent(in) :: diag_x
    call diag_put(diag_index, diag_label, diag_site, [int(diag_i), int(diag_j), int(diag_k)], &
      &diag_x)
  end subroutine
  impure elemental subroutine diag_put_real_2(diag_index, diag_label, diag_site, diag_i, diag_j, &
      &diag_k, diag_x)
    integer, intent(in) :: diag_index
    character(*), intent(in) :: diag_label, diag_site
    integer(merge(diag_integer_1, diag_widest, diag_repeats_real(2))), intent(in) :: diag_i
    integer(merge(diag_integer_2, diag_widest, diag_repeats_real(2))), intent(in) :: diag_j
    integer(merge(diag_integer_1, diag_widest, diag_repeats_real(2))), intent(in) :: diag_k
    real(diag_real_2), intent(in) :: diag_x
    call diag_put(diag_index, diag_label, diag_site, [int(diag_i), int(diag_j), int(diag_k)], &
      &diag_x)
  end subroutine
  impure elemental subroutine diag_put_real_3(diag_index, diag_label, diag_site, diag_i, diag_j, &
      &diag_k, diag_x)
    integer, intent(in) :: diag_index
    character(*), intent(in) :: diag_label, diag_site
    integer(merge(diag_integer_2, diag_widest, diag_repeats_real(3))), intent(in) :: diag_i
    integer(merge(diag_integer_2, diag_widest, diag_repeats_real(3))), intent(in) :: diag_j
    integer(merge(diag_integer_1, diag_widest, diag_repeats_real(3))), intent(in) :: diag_k
    real(diag_real_3), intent(in) :: diag_x
    call diag_put(diag_index, diag_label, diag_site, [int(diag_i), int(diag_j), int(diag_k)], &
      &diag_x)
  end subroutine
  impure elemental subroutine diag_put_real_4(diag_index, diag_label, diag_site, diag_i, diag_j, &
      &diag_k, diag_x)
    integer, intent(in) :: diag_index
    character(*), intent(in) :: diag_label, diag_site
    integer(merge(diag_integer_1, diag_widest, diag_repeats_real(4))), intent(in) :: diag_i
    integer(merge(diag_integer_1, diag_widest, diag_repeats_real(4))), intent(in) :: diag_j
    integer(merge(diag_integer_2, diag_widest, diag_repeats_real(4))), intent(in) :: diag_k
    real(diag_real_4), intent(in) :: diag_x
    call diag_put(diag_index, diag_label, diag_site, [int(diag_i), int(diag_j), int(diag_k)], &
      &diag_x)
  end subroutine
  impure elemental subroutine diag_put_real_5(diag_index, diag_label, diag_site, diag_i, diag_j, &
      &diag_k, diag_x)
    integer, intent(in) :: diag_index
    character(*), intent(in) :: diag_label, diag_site
    integer(merge(diag_integer_2, diag_widest, diag_repeats_real(5))), intent(in) :: diag_i
    integer(merge(diag_integer_1, diag_widest, diag_repeats_real(5))), intent(in) :: diag_j
    integer(merge(diag_integer_2, diag_widest, diag_repeats_real(5))), intent(in) :: diag_k
    real(diag_real_5), intent(in) :: diag_x
    call diag_put(diag_index, diag_label, diag_site, [int(diag_i), int(diag_j), int(diag_k)], &
      &diag_x)
  end subroutine
  impure elemental subroutine diag_put_real_6(diag_index, diag_label, diag_site, diag_i, diag_j, &
      &diag_k, diag_x)
    integer, intent(in) :: diag_index
    character(*), intent(in) :: diag_label, diag_site
    integer(merge(diag_integer_1, diag_widest, diag_repeats_real(6))), intent(in) :: diag_i
    integer(merge(diag_integer_2, diag_widest, diag_repeats_real(6))), intent(in) :: diag_j
    integer(merge(diag_integer_2, diag_widest, diag_repeats_real(6))), intent(in) :: diag_k
    real(diag_real_6), intent(in) :: diag_x
    call diag_put(diag_index, diag_label, diag_site, [int(diag_i), int(diag_j), int(diag_k)], &
      &diag_x)
  end subroutine
  impure elemental subroutine diag_put_complex_1(diag_index, diag_label, diag_site, diag_i, diag_j, &
      &diag_k, diag_x)
    integer, intent(in) :: diag_index
    character(*), intent(in) :: diag_label, diag_site
    integer(merge(diag_integer_2, diag_widest, diag_repeats_real(1))), intent(in) :: diag_i
    integer(merge(diag_integer_1, diag_widest, diag_repeats_real(1))), intent(in) :: diag_j
    integer(merge(diag_integer_1, diag_widest, diag_repeats_real(1))), intent(in) :: diag_k
    complex(diag_real_1), intent(in) :: diag_x
    call diag_put(diag_index, diag_label, diag_site, [int(diag_i), int(diag_j), int(diag_k)], &
      &diag_x)
  end subroutine
  impure elemental subroutine diag_put_complex_2(diag_index, diag_label, diag_site, diag_i, diag_j, &
      &diag_k, diag_x)
    integer, intent(in) :: diag_index
    character(*), intent(in) :: diag_label, diag_site
    integer(merge(diag_integer_1, diag_widest, diag_repeats_real(2))), intent(in) :: diag_i
    integer(merge(diag_integer_2, diag_widest, diag_repeats_real(2))), intent(in) :: diag_j
    integer(merge(diag_integer_1, diag_widest, diag_repeats_real(2))), intent(in) :: diag_k
    complex(diag_real_2), intent(in) :: diag_x
    call diag_put(diag_index, diag_label, diag_site, [int(diag_i), int(diag_j), int(diag_k)], &
      &diag_x)
  end subroutine
  impure elemental subroutine diag_put_complex_3(diag_index, diag_label, diag_site, diag_i, diag_j, &
      &diag_k, diag_x)
    integer, intent(in) :: diag_index
    character(*), intent(in) :: diag_label, diag_site
    integer(merge(diag_integer_2, diag_widest, diag_repeats_real(3))), intent(in) :: diag_i
    integer(merge(diag_integer_2, diag_widest, diag_repeats_real(3))), intent(in) :: diag_j
    integer(merge(diag_integer_1, diag_widest, diag_repeats_real(3))), intent(in) :: diag_k
    complex(diag_real_3), intent(in) :: diag_x
    call diag_put(diag_index, diag_label, diag_site, [int(diag_i), int(diag_j), int(diag_k)], &
      &diag_x)
  end subroutine
  impure elemental subroutine diag_put_complex_4(diag_index, diag_label, diag_site, diag_i, diag_j, &
      &diag_k, diag_x)
    integer, intent(in) :: diag_index
    character(*), intent(in) :: diag_label, diag_site
    integer(merge(diag_integer_1, diag_widest, diag_repeats_real(4))), intent(in) :: diag_i
    integer(merge(diag_integer_1, diag_widest, diag_repeats_real(4))), intent(in) :: diag_j
    integer(merge(diag_integer_2, diag_widest, diag_repeats_real(4))), intent(in) :: diag_k
    complex(diag_real_4), intent(in) :: diag_x
    call diag_put(diag_index, diag_label, diag_site, [int(diag_i), int(diag_j), int(diag_k)], &
      &diag_x)
  end subroutine
  impure elemental subroutine diag_put_complex_5(diag_index, diag_label, diag_site, diag_i, diag_j, &
      &diag_k, diag_x)
    integer, intent(in) :: diag_index
    character(*), intent(in) :: diag_label, diag_site
    integer(merge(diag_integer_2, diag_widest, diag_repeats_real(5))), intent(in) :: diag_i
    integer(merge(diag_integer_1, diag_widest, diag_repeats_real(5))), intent(in) :: diag_j
    integer(merge(diag_integer_2, diag_widest, diag_repeats_real(5))), intent(in) :: diag_k
    complex(diag_real_5), intent(in) :: diag_x
    call diag_put(diag_index, diag_label, diag_site, [int(diag_i), int(diag_j), int(diag_k)], &
      &diag_x)
  end subroutine
  impure elemental subroutine diag_put_complex_6(diag_index, diag_label, diag_site, diag_i, diag_j, &
      &diag_k, diag_x)
    integer, intent(in) :: diag_index
    character(*), intent(in) :: diag_label, diag_site
    integer(merge(diag_integer_1, diag_widest, diag_repeats_real(6))), intent(in) :: diag_i
    integer(merge(diag_integer_2, diag_widest, diag_repeats_real(6))), intent(in) :: diag_j
    integer(merge(diag_integer_2, diag_widest, diag_repeats_real(6))), intent(in) :: diag_k
    complex(diag_real_6), intent(in) :: diag_x
    call diag_put(diag_index, diag_label, diag_site, [int(diag_i), int(diag_j), int(diag_k)], &
      &diag_x)
  end subroutine
  impure elemental subroutine diag_put_integer_1(diag_index, diag_label, diag_site, diag_i, diag_j, &
      &diag_k, diag_x)
    integer, intent(in) :: diag_index
    character(*), intent(in) :: diag_label, diag_site
    integer(merge(diag_integer_2, diag_widest, diag_repeats_integer(1))), intent(in) :: diag_i
    integer(merge(diag_integer_1, diag_widest, diag_repeats_integer(1))), intent(in) :: diag_j
    integer(merge(diag_integer_1, diag_widest, diag_repeats_integer(1))), intent(in) :: diag_k
    integer(diag_integer_1), intent(in) :: diag_x
    call diag_put(diag_index, diag_label, diag_site, [int(diag_i), int(diag_j), int(diag_k)], &
      &diag_x)
  end subroutine
  impure elemental subroutine diag_put_integer_2(diag_index, diag_label, diag_site, diag_i, diag_j, &
      &diag_k, diag_x)
    integer, intent(in) :: diag_index
    character(*), intent(in) :: diag_label, diag_site
    integer(merge(diag_integer_1, diag_widest, diag_repeats_integer(2))), intent(in) :: diag_i
    integer(merge(diag_integer_2, diag_widest, diag_repeats_integer(2))), intent(in) :: diag_j
    integer(merge(diag_integer_1, diag_widest, diag_repeats_integer(2))), intent(in) :: diag_k
    integer(diag_integer_2), intent(in) :: diag_x
    call diag_put(diag_index, diag_label, diag_site, [int(diag_i), int(diag_j), int(diag_k)], &
      &diag_x)
  end subroutine
  impure elemental subroutine diag_put_integer_3(diag_index, diag_label, diag_site, diag_i, diag_j, &
      &diag_k, diag_x)
    integer, intent(in) :: diag_index
    character(*), intent(in) :: diag_label, diag_site
    integer(merge(diag_integer_2, diag_widest, diag_repeats_integer(3))), intent(in) :: diag_i
    integer(merge(diag_integer_2, diag_widest, diag_repeats_integer(3))), intent(in) :: diag_j
    integer(merge(diag_integer_1, diag_widest, diag_repeats_integer(3))), intent(in) :: diag_k
    integer(diag_integer_3), intent(in) :: diag_x
    call diag_put(diag_index, diag_label, diag_site, [int(diag_i), int(diag_j), int(diag_k)], &
      &diag_x)
  end subroutine
  impure elemental subroutine diag_put_integer_4(diag_index, diag_label, diag_site, diag_i, diag_j, &
      &diag_k, diag_x)
    integer, intent(in) :: diag_index
    character(*), intent(in) :: diag_label, diag_site
    integer(merge(diag_integer_1, diag_widest, diag_repeats_integer(4))), intent(in) :: diag_i
    integer(merge(diag_integer_1, diag_widest, diag_repeats_integer(4))), intent(in) :: diag_j
    integer(merge(diag_integer_2, diag_widest, diag_repeats_integer(4))), intent(in) :: diag_k
    integer(diag_integer_4), intent(in) :: diag_x
    call diag_put(diag_index, diag_label, diag_site, [int(diag_i), int(diag_j), int(diag_k)], &
      &diag_x)
  end subroutine
  impure elemental subroutine diag_put_integer_5(diag_index, diag_label, diag_site, diag_i, diag_j, &
      &diag_k, diag_x)
    integer, intent(in) :: diag_index
    character(*), intent(in) :: diag_label, diag_site
    integer(merge(diag_integer_2, diag_widest, diag_repeats_integer(5))), intent(in) :: diag_i
    integer(merge(diag_integer_1, diag_widest, diag_repeats_integer(5))), intent(in) :: diag_j
    integer(merge(diag_integer_2, diag_widest, diag_repeats_integer(5))), intent(in) :: diag_k
    integer(diag_integer_5), intent(in) :: diag_x
    call diag_put(diag_index, diag_label, diag_site, [int(diag_i), int(diag_j), int(diag_k)], &
      &diag_x)
  end subroutine
  impure elemental subroutine diag_put_integer_6(diag_index, diag_label, diag_site, diag_i, diag_j, &
      &diag_k, diag_x)
    integer, intent(in) :: diag_index
    character(*), intent(in) :: diag_label, diag_site
    integer(merge(diag_integer_1, diag_widest, diag_repeats_integer(6))), intent(in) :: diag_i
    integer(merge(diag_integer_2, diag_widest, diag_repeats_integer(6))), intent(in) :: diag_j
    integer(merge(diag_integer_2, diag_widest, diag_repeats_integer(6))), intent(in) :: diag_k
    integer(diag_integer_6), intent(in) :: diag_x
    call diag_put(diag_index, diag_label, diag_site, [int(diag_i), int(diag_j), int(diag_k)], &
      &diag_x)
  end subroutine
  impure elemental subroutine diag_put_logical_1(diag_index, diag_label, diag_site, diag_i, diag_j, &
      &diag_k, diag_x)
    integer, intent(in) :: diag_index
    character(*), intent(in) :: diag_label, diag_site
    integer(merge(diag_integer_2, diag_widest, diag_repeats_logical(1))), intent(in) :: diag_i
    integer(merge(diag_integer_1, diag_widest, diag_repeats_logical(1))), intent(in) :: diag_j
    integer(merge(diag_integer_1, diag_widest, diag_repeats_logical(1))), intent(in) :: diag_k
    logical(diag_logical_1), intent(in) :: diag_x
    call diag_put(diag_index, diag_label, diag_site, [int(diag_i), int(diag_j), int(diag_k)], &
      &diag_x)
  end subroutine
  impure elemental subroutine diag_put_logical_2(diag_index, diag_label, diag_site, diag_i, diag_j, &
      &diag_k, diag_x)
    integer, intent(in) :: diag_index
    character(*), intent(in) :: diag_label, diag_site
    integer(merge(diag_integer_1, diag_widest, diag_repeats_logical(2))), intent(in) :: diag_i
    integer(merge(diag_integer_2, diag_widest, diag_repeats_logical(2))), intent(in) :: diag_j
    integer(merge(diag_integer_1, diag_widest, diag_repeats_logical(2))), intent(in) :: diag_k
    logical(diag_logical_2), intent(in) :: diag_x
    call diag_put(diag_index, diag_label, diag_site, [int(diag_i), int(diag_j), int(diag_k)], &
      &diag_x)
  end subroutine
  impure elemental subroutine diag_put_logical_3(diag_index, diag_label, diag_site, diag_i, diag_j, &
      &diag_k, diag_x)
    integer, intent(in) :: diag_index
    character(*), intent(in) :: diag_label, diag_site
    integer(merge(diag_integer_2, diag_widest, diag_repeats_logical(3))), intent(in) :: diag_i
    integer(merge(diag_integer_2, diag_widest, diag_repeats_logical(3))), intent(in) :: diag_j
    integer(merge(diag_integer_1, diag_widest, diag_repeats_logical(3))), intent(in) :: diag_k
    logical(diag_logical_3), intent(in) :: diag_x
    call diag_put(diag_index, diag_label, diag_site, [int(diag_i), int(diag_j), int(diag_k)], &
      &diag_x)
  end subroutine
  impure elemental subroutine diag_put_logical_4(diag_index, diag_label, diag_site, diag_i, diag_j, &
      &diag_k, diag_x)
    integer, intent(in) :: diag_index
    character(*), intent(in) :: diag_label, diag_site
    integer(merge(diag_integer_1, diag_widest, diag_repeats_logical(4))), intent(in) :: diag_i
    integer(merge(diag_integer_1, diag_widest, diag_repeats_logical(4))), intent(in) :: diag_j
    integer(merge(diag_integer_2, diag_widest, diag_repeats_logical(4))), intent(in) :: diag_k
    logical(diag_logical_4), intent(in) :: diag_x
    call diag_put(diag_index, diag_label, diag_site, [int(diag_i), int(diag_j), int(diag_k)], &
      &diag_x)
  end subroutine
  impure elemental subroutine diag_put_logical_5(diag_index, diag_label, diag_site, diag_i, diag_j, &
      &diag_k, diag_x)
    integer, intent(in) :: diag_index
    character(*), intent(in) :: diag_label, diag_site
    integer(merge(diag_integer_2, diag_widest, diag_repeats_logical(5))), intent(in) :: diag_i
    integer(merge(diag_integer_1, diag_widest, diag_repeats_logical(5))), intent(in) :: diag_j
    integer(merge(diag_integer_2, diag_widest, diag_repeats_logical(5))), intent(in) :: diag_k
    logical(diag_logical_5), intent(in) :: diag_x
    call diag_put(diag_index, diag_label, diag_site, [int(diag_i), int(diag_j), int(diag_k)], &
      &diag_x)
  end subroutine
  impure elemental subroutine diag_put_logical_6(diag_index, diag_label, diag_site, diag_i, diag_j, &
      &diag_k, diag_x)
    integer, intent(in) :: diag_index
    character(*), intent(in) :: diag_label, diag_site
    integer(merge(diag_integer_1, diag_widest, diag_repeats_logical(6))), intent(in) :: diag_i
    integer(merge(diag_integer_2, diag_widest, diag_repeats_logical(6))), intent(in) :: diag_j
    integer(merge(diag_integer_2, diag_widest, diag_repeats_logical(6))), intent(in) :: diag_k
    logical(diag_logical_6), intent(in) :: diag_x
    call diag_put(diag_index, diag_label, diag_site, [int(diag_i), int(diag_j), int(diag_k)], &
      &diag_x)
  end subroutine

! `diag_axes` says which coordinates count: 1 for i, 2 for j and 4 for k, added up.
  logical function diag_fires(diag_i, diag_j, diag_k, diag_wanted_i, diag_wanted_j, diag_wanted_k, &
      &diag_any, diag_axes)
    integer(diag_widest), intent(in) :: diag_i, diag_j, diag_k, diag_wanted_i, diag_wanted_j, &
      &diag_wanted_k
    integer, intent(in) :: diag_any, diag_axes
    integer(c_size_t) :: diag_at(3), diag_wanted(3)
    diag_at(1) = int(diag_i, c_size_t)
    diag_wanted(1) = int(diag_wanted_i, c_size_t)
    diag_at(2) = int(diag_j, c_size_t)
    diag_wanted(2) = int(diag_wanted_j, c_size_t)
    diag_at(3) = int(diag_k, c_size_t)
    diag_wanted(3) = int(diag_wanted_k, c_size_t)
#if defined(DIAG_RECORD_RUN)
    if (.not. diag_is_loaded) call diag_load
    where (diag_wanted == diag_any) diag_wanted = huge(diag_wanted)
    diag_fires = diag_core_selects(int(diag_axes, c_size_t), diag_at, diag_wanted) /= 0
#else
    diag_fires = all(.not. btest(diag_axes, [0, 1, 2]) .or. diag_wanted == diag_any .or. &
      &diag_wanted == diag_at)
#endif
  end function

! Promotion flags can make two kinds one, so each is tested by itself.
! Types and parts go by their codes in the trace format.
  subroutine diag_put(diag_index, diag_label, diag_site, diag_at, diag_x)
    integer, intent(in) :: diag_index, diag_at(3)
    character(*), intent(in) :: diag_label, diag_site
    class(*), intent(in) :: diag_x
    integer, parameter :: diag_f32 = 2, diag_f64 = 3, diag_i8 = 4, diag_i64 = 7, diag_u64 = 11
    integer, parameter :: diag_bool = 12, diag_whole = 0, diag_re = 5, diag_im = 6, diag_hi = 7, &
      &diag_lo = 8
    integer(diag_widest) :: diag_n
    integer :: diag_bits
    integer(c_size_t) :: diag_state(64)
    integer(c_int), volatile :: diag_status
#if defined(DIAG_RECORD_RUN)
! The usual reals need no conversion.
    select type (diag_x)
    type is (real(c_float))
      if (storage_size(diag_x) <= 64) then
        call diag_record(diag_whole, merge(diag_f32, diag_f64, storage_size(diag_x) == 32), &
      &transfer([diag_x, diag_x], 0_c_size_t))
        return
      end if
    end select
    select type (diag_x)
    type is (real(c_double))
      if (storage_size(diag_x) <= 64) then
        call diag_record(diag_whole, merge(diag_f32, diag_f64, storage_size(diag_x) == 32), &
      &transfer([diag_x, diag_x], 0_c_size_t))
        return
      end if
    end select
#else
! Only the recorder needs the index, and -Wall would say so.
    if (.false.) diag_bits = diag_index
#endif
    call diag_widen(diag_x, diag_n, diag_bits)
    if (diag_bits > 0 .and. diag_n == int(diag_n, int64)) then
      call diag_integer(diag_whole, diag_i8 + count(diag_bits > [8, 16, 32]), diag_n)
      return
    else if (diag_bits > 0) then
      call diag_integer(diag_hi, diag_i64, shifta(diag_n, 64))
      call diag_integer(diag_lo, diag_u64, ibits(diag_n, 0, 64))
      return
    end if
    select type (diag_x)
    type is (logical(diag_logical_1))
      if (diag_x) diag_n = 1
      call diag_integer(diag_whole, diag_bool, diag_n)
      return
    end select
    select type (diag_x)
    type is (logical(diag_logical_2))
      if (diag_x) diag_n = 1
      call diag_integer(diag_whole, diag_bool, diag_n)
      return
    end select
    select type (diag_x)
    type is (logical(diag_logical_3))
      if (diag_x) diag_n = 1
      call diag_integer(diag_whole, diag_bool, diag_n)
      return
    end select
    select type (diag_x)
    type is (logical(diag_logical_4))
      if (diag_x) diag_n = 1
      call diag_integer(diag_whole, diag_bool, diag_n)
      return
    end select
    select type (diag_x)
    type is (logical(diag_logical_5))
      if (diag_x) diag_n = 1
      call diag_integer(diag_whole, diag_bool, diag_n)
      return
    end select
    select type (diag_x)
    type is (logical(diag_logical_6))
      if (diag_x) diag_n = 1
      call diag_integer(diag_whole, diag_bool, diag_n)
      return
    end select
! Converting a real must neither trap nor leave a flag raised.
    diag_status = diag_hold_traps(diag_state)
    call diag_any_real
    diag_status = diag_restore_traps(diag_state)
  contains
    subroutine diag_any_real
      select type (diag_x)
      type is (real(diag_real_1))
        call diag_real(diag_whole, real(diag_x, diag_double), digits(diag_x))
        return
      type is (complex(diag_real_1))
        call diag_real(diag_re, real(diag_x, diag_double), digits(real(diag_x)))
        call diag_real(diag_im, real(aimag(diag_x), diag_double), digits(real(diag_x)))
        return
      end select
      select type (diag_x)
      type is (real(diag_real_2))
        call diag_real(diag_whole, real(diag_x, diag_double), digits(diag_x))
        return
      type is (complex(diag_real_2))
        call diag_real(diag_re, real(diag_x, diag_double), digits(real(diag_x)))
        call diag_real(diag_im, real(aimag(diag_x), diag_double), digits(real(diag_x)))
        return
      end select
      select type (diag_x)
      type is (real(diag_real_3))
        call diag_real(diag_whole, real(diag_x, diag_double), digits(diag_x))
        return
      type is (complex(diag_real_3))
        call diag_real(diag_re, real(diag_x, diag_double), digits(real(diag_x)))
        call diag_real(diag_im, real(aimag(diag_x), diag_double), digits(real(diag_x)))
        return
      end select
      select type (diag_x)
      type is (real(diag_real_4))
        call diag_real(diag_whole, real(diag_x, diag_double), digits(diag_x))
        return
      type is (complex(diag_real_4))
        call diag_real(diag_re, real(diag_x, diag_double), digits(real(diag_x)))
        call diag_real(diag_im, real(aimag(diag_x), diag_double), digits(real(diag_x)))
        return
      end select
      select type (diag_x)
      type is (real(diag_real_5))
        call diag_real(diag_whole, real(diag_x, diag_double), digits(diag_x))
        return
      type is (complex(diag_real_5))
        call diag_real(diag_re, real(diag_x, diag_double), digits(real(diag_x)))
        call diag_real(diag_im, real(aimag(diag_x), diag_double), digits(real(diag_x)))
        return
      end select
      select type (diag_x)
      type is (real(diag_real_6))
        call diag_real(diag_whole, real(diag_x, diag_double), digits(diag_x))
        return
      type is (complex(diag_real_6))
        call diag_real(diag_re, real(diag_x, diag_double), digits(real(diag_x)))
        call diag_real(diag_im, real(aimag(diag_x), diag_double), digits(real(diag_x)))
        return
      end select
    end subroutine

#if defined(DIAG_RECORD_RUN)
    subroutine diag_real(diag_part, diag_value, diag_digits)
      integer, intent(in) :: diag_part, diag_digits
      real(real64), intent(in) :: diag_value
      if (diag_digits <= 24) then
        call diag_record(diag_part, diag_f32, transfer([real(diag_value, c_float), real(0, &
      &c_float)], 0_c_size_t))
      else
        call diag_record(diag_part, diag_f64, transfer(real(diag_value, c_double), 0_c_size_t))
      end if
    end subroutine

    subroutine diag_integer(diag_part, diag_type, diag_value)
      integer, intent(in) :: diag_part, diag_type
      integer(diag_widest), intent(in) :: diag_value
      call diag_record(diag_part, diag_type, transfer(diag_value, 0_c_size_t))
    end subroutine

    subroutine diag_record(diag_part, diag_type, diag_value)
      integer, intent(in) :: diag_part, diag_type
      integer(c_size_t), intent(in) :: diag_value
      type(c_ptr) :: diag_known
      if (.not. diag_is_loaded) call diag_load
      diag_known = diag_sites(diag_index)
      if (.not. c_associated(diag_known)) then
        diag_known = diag_core_site(diag_label//' '//diag_site//c_null_char)
        if (diag_index > 0) diag_sites(diag_index) = diag_known
      end if
      call diag_core_record(diag_known, int(diag_at, c_size_t), int(16 * diag_part + diag_type, &
      &c_size_t), diag_value)
    end subroutine
#else
! As printf's %25.17e writes it.
    subroutine diag_real(diag_part, diag_value, diag_digits)
      integer, intent(in) :: diag_part, diag_digits
      real(real64), intent(in) :: diag_value
      integer, parameter :: diag_types(4) = [1, 0, diag_f32, diag_f64]
      character(25) :: diag_text
      write (diag_text, '(es25.17e3)') diag_value
      if (index(diag_text, 'NaN') > 0) then
        diag_text = repeat(' ', 22)//'nan'
      else if (index(diag_text, 'Inf') > 0) then
        diag_text = repeat(' ', 21)//merge('-inf', ' inf', index(diag_text, '-') > 0)
      else
        diag_text(21:21) = 'e'
        if (diag_text(23:23) == '0') diag_text = ' '//diag_text(:22)//diag_text(24:)
      end if
      call diag_line(diag_part, diag_types(1 + count(diag_digits > [8, 11, 24])), diag_text)
    end subroutine

    subroutine diag_integer(diag_part, diag_type, diag_value)
      integer, intent(in) :: diag_part, diag_type
      integer(diag_widest), intent(in) :: diag_value
      character(20) :: diag_text
      write (diag_text, '(i20)') diag_value
      call diag_line(diag_part, diag_type, diag_text)
    end subroutine

! One call of write a line, or threads would interleave.
    subroutine diag_line(diag_part, diag_type, diag_value)
      integer, intent(in) :: diag_part, diag_type
      character(*), intent(in) :: diag_value
      character(3), parameter :: diag_parts(0:8) = [character(3) :: '', '', '', '', '', '.re', &
      &'.im', '.hi', '.lo']
      character(4), parameter :: diag_types(0:12) = [character(4) :: 'f16', 'bf16', 'f32', 'f64', &
      &'i8', 'i16', 'i32', 'i64', '', '', '', 'u64', 'bool']
      character(80) :: diag_rest
      write (diag_rest, '(3(a, i0), 2a)') ' @ i=', diag_at(1), ' j=', diag_at(2), ' k=', &
      &diag_at(3), ' ', diag_types(diag_type)
      call diag_send('ZAP '//repeat(' ', max(8 - len(diag_label) - len_trim(diag_parts(diag_part)), &
      &0))//diag_label//trim(diag_parts(diag_part))//' '//diag_value//trim(diag_rest)//' '//diag_site(:scan&
      &(diag_site//char(10), char(10)) - 1)//new_line('a'))
    end subroutine

    subroutine diag_send(diag_text)
      character(*), intent(in) :: diag_text
      integer(c_int), parameter :: diag_standard_output = 1
      integer(c_size_t), volatile :: diag_written
      diag_written = diag_write(diag_standard_output, diag_text, len(diag_text, c_size_t))
    end subroutine
#endif
  end subroutine

#if defined(DIAG_RECORD_RUN)
  subroutine diag_load
    integer(c_int), parameter :: diag_bind_now = 2
    integer(c_size_t), parameter :: diag_base_of_loader = 7
    character(4096) :: diag_path
    type(c_ptr) :: diag_library
    if (diag_getauxval(diag_base_of_loader) == 0) error stop &
      &'diaggen: Fortran cannot record'//' if it is linked with -static'
    diag_path = ''
! `diaggen flags trace --compiler gfortran` gives the folder of this file, which sets diag_path.
#include "diaggen_flags_trace_for_gfortran.inc"
    diag_library = diag_dlopen(trim(diag_path)//c_null_char, diag_bind_now)
    if (.not. c_associated(diag_library)) error stop &
      &'diaggen: the recorder is gone;'//' run diaggen flags trace again'
    call c_f_procpointer(diag_dlsym(diag_library, 'diag_fortran_selects_2'//c_null_char), &
      &diag_core_selects)
    call c_f_procpointer(diag_dlsym(diag_library, 'diag_fortran_site_2'//c_null_char), &
      &diag_core_site)
    call c_f_procpointer(diag_dlsym(diag_library, 'diag_fortran_record_2'//c_null_char), &
      &diag_core_record)
    call c_f_procpointer(diag_dlsym(diag_library, 'diag_fortran_step_2'//c_null_char), &
      &diag_core_step)
    diag_is_loaded = .true.
  end subroutine

  subroutine diag_step(diag_number)
    integer(diag_widest), intent(in) :: diag_number
    if (.not. diag_is_loaded) call diag_load
    call diag_core_step(int(diag_number, c_size_t))
  end subroutine
#endif

! Gives 0 bits for what is no integer.
  subroutine diag_widen(diag_x, diag_whole, diag_bits)
    class(*), intent(in) :: diag_x
    integer(diag_widest), intent(out) :: diag_whole
    integer, intent(out) :: diag_bits
    diag_whole = 0
    diag_bits = 0
    select type (diag_x)
    type is (integer(diag_integer_1))
      diag_whole = diag_x
      diag_bits = storage_size(diag_x)
    end select
    select type (diag_x)
    type is (integer(diag_integer_2))
      diag_whole = diag_x
      diag_bits = storage_size(diag_x)
    end select
    select type (diag_x)
    type is (integer(diag_integer_3))
      diag_whole = diag_x
      diag_bits = storage_size(diag_x)
    end select
    select type (diag_x)
    type is (integer(diag_integer_4))
      diag_whole = diag_x
      diag_bits = storage_size(diag_x)
    end select
    select type (diag_x)
    type is (integer(diag_integer_5))
      diag_whole = diag_x
      diag_bits = storage_size(diag_x)
    end select
    select type (diag_x)
    type is (integer(diag_integer_6))
      diag_whole = diag_x
      diag_bits = storage_size(diag_x)
    end select
  end subroutine

  function diag_point(diag_i, diag_j, diag_k) result(diag_at)
    class(*), intent(in) :: diag_i, diag_j, diag_k
    integer :: diag_at(3), diag_bits(3)
    integer(diag_widest) :: diag_whole(3)
    call diag_widen(diag_i, diag_whole(1), diag_bits(1))
    call diag_widen(diag_j, diag_whole(2), diag_bits(2))
    call diag_widen(diag_k, diag_whole(3), diag_bits(3))
    if (any(diag_bits == 0)) error stop 'diaggen: a coordinate is no integer'
    diag_at = int(diag_whole)
  end function

  logical function diag_selected(diag_axes, diag_at, diag_wanted)
    integer, intent(in) :: diag_axes, diag_at(3), diag_wanted(3)
    diag_selected = all(.not. btest(diag_axes, [0, 1, 2]) .or. diag_wanted == DIAG_ALL .or. &
      &diag_wanted == diag_at)
  end function

  subroutine diag_print(diag_label, diag_site, diag_at, diag_x)
    character(*), intent(in) :: diag_label, diag_site
    integer, intent(in) :: diag_at(3)
    class(*), intent(in) :: diag_x
    call diag_put(0, diag_label, diag_site, diag_at, diag_x)
  end subroutine

! Keeps a probe in order with the program's own output. Only a main program
! can be sure that it is not inside a write.
  subroutine diag_flush
#if !defined(DIAG_RECORD_RUN)
    integer :: diag_status
    flush (output_unit, iostat=diag_status)
#endif
  end subroutine

  pure character function diag_char(diag_code)
    integer, intent(in) :: diag_code
    diag_char = char(diag_code)
  end function
end module
#endif
#line 1 "older.f90"
subroutine older(x)
#if defined(DEBUGOUTPUT)
#line 1 "older.f90"
use DIAG_MODULE, only: diag_auto, diag_enter, diag_call_of, diag_nought
#endif
#line 2 "older.f90"
  real :: x
  x = 2 * x
#if defined(DEBUGOUTPUT)
#line 3 "older.f90"
call diag_auto(1, 0, diag_nought, diag_nought, diag_nought, x)
#endif
#line 4 "older.f90"
end subroutine
