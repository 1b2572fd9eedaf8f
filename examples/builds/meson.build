# meson setup build [-Demu=true] [-Ddebugoutput=true -Didebug=3] && meson compile -C build
project('cooling', 'cpp', meson_version: '>=0.60')

diaggen = find_program('diaggen')
headers = run_command(diaggen, 'path', 'include', check: true).stdout().strip()
switches = ['-I' + headers]
if get_option('debugoutput')
  switches += ['-DDEBUGOUTPUT', '-DIDEBUG=' + get_option('idebug')]
endif

if get_option('emu')
  suffix = '.cpp'
  settings = {'cpp_args': switches + ['-DDEVICEEMU']}
else
  add_languages('cuda', native: false)
  suffix = '.cu'
  settings = {
    'cpp_args': switches,
    'cuda_args': switches + ['-rdc=true'],
    'dependencies': dependency('cuda'),
    'link_language': 'cuda',
  }
endif

sources = ['src/main.cpp']
foreach name : ['kernel', 'physics']
  sources += custom_target(
    input: 'src' / name + '.cu.j2',
    output: name + suffix,
    depfile: name + '.d',
    command: [diaggen, 'expand', '@INPUT@', '-o', '@OUTPUT@', '--depfile', '@DEPFILE@', '--if-changed'],
  )
endforeach

# 'src' is for the quoted includes beside the templates.
executable('cooling', sources, include_directories: 'src', kwargs: settings)
