project('mixed', 'c', 'cpp', 'fortran')

physics = static_library('physics',
  'physics/kinds.f90', 'physics/radiation.f90', 'physics/moisture.F90')
support = shared_library('support', 'support/settle.c', 'support/mix.cpp',
  include_directories: include_directories('support', is_system: true), version: '1.0.0')

executable('model', 'model.f90', link_with: [physics, support], link_language: 'fortran')
