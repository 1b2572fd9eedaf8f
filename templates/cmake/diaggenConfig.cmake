# diaggen_target_sources(<target> <template>... [INCLUDE_DIRS <dir>...] [OPTIONS <option>...])
#
# Expands each template into the build folder and adds the result to the target.
# Targets with no templates get the headers and switches by linking diaggen::diaggen.
if(CMAKE_VERSION VERSION_LESS 3.20)
  message(FATAL_ERROR "diaggen needs CMake 3.20 or later, for DEPFILE with every generator")
endif()
cmake_policy(VERSION 3.20)

# Prefer the command of this very install: <prefix>/lib/pythonX.Y/site-packages/diaggen/templates/cmake
find_program(DIAGGEN_EXECUTABLE diaggen HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../../../../bin" REQUIRED)

option(DEBUGOUTPUT "Switch probes on" OFF)
option(DIAG_RECORD "With DEBUGOUTPUT, record probes to a binary trace" OFF)
option(DEVICEEMU "Build generated .cu files for the CPU, as C++" OFF)
set(IDEBUG "" CACHE STRING "The i to trace: a number or DIAG_ALL")
set(JDEBUG "" CACHE STRING "The j to trace: a number or DIAG_ALL")
set(KDEBUG "" CACHE STRING "The k to trace: a number or DIAG_ALL")

function(_diaggen_add_interface)
  add_library(diaggen::diaggen INTERFACE IMPORTED GLOBAL)
  get_filename_component(headers "${CMAKE_CURRENT_FUNCTION_LIST_DIR}" DIRECTORY)
  target_include_directories(diaggen::diaggen INTERFACE "${headers}")
  set(definitions "")
  if(DEVICEEMU)
    list(APPEND definitions DEVICEEMU)
  endif()
  if(DEBUGOUTPUT)
    list(APPEND definitions DEBUGOUTPUT)
    if(DIAG_RECORD)
      list(APPEND definitions DIAG_RECORD)
    endif()
    foreach(axis IDEBUG JDEBUG KDEBUG)
      if(NOT "${${axis}}" STREQUAL "")
        list(APPEND definitions "${axis}=${${axis}}")
      endif()
    endforeach()
  endif()
  target_compile_definitions(diaggen::diaggen INTERFACE ${definitions})
endfunction()

if(NOT TARGET diaggen::diaggen)
  _diaggen_add_interface()
endif()

function(diaggen_target_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "PRIVATE" "" "INCLUDE_DIRS;OPTIONS")
  foreach(folder IN LISTS arg_INCLUDE_DIRS)
    get_filename_component(folder "${folder}" ABSOLUTE)
    list(APPEND arg_OPTIONS -I "${folder}")
  endforeach()
  set(forget_old_includes "")
  if(CMAKE_GENERATOR MATCHES "Ninja")  # Make would run the command again on every build
    list(APPEND arg_OPTIONS --if-changed)
  elseif(CMAKE_GENERATOR MATCHES "Makefiles")
    # CMake only ever adds to this cache of depfiles, so a deleted include would stay out of date.
    get_target_property(objects ${target} BINARY_DIR)
    set(forget_old_includes COMMAND "${CMAKE_COMMAND}" -E rm -f
        "${objects}/CMakeFiles/${target}.dir/compiler_depend.internal")
  endif()

  set(outputs "")
  foreach(template IN LISTS arg_UNPARSED_ARGUMENTS)
    get_filename_component(template "${template}" ABSOLUTE)
    file(RELATIVE_PATH name "${CMAKE_CURRENT_SOURCE_DIR}" "${template}")
    string(REPLACE "../" "__/" name "${name}")
    string(REGEX REPLACE "\\.j2$" "" name "${name}")
    set(output "${CMAKE_CURRENT_BINARY_DIR}/diaggen/${target}/${name}")
    add_custom_command(
      OUTPUT "${output}"
      COMMAND "${DIAGGEN_EXECUTABLE}" expand ${arg_OPTIONS} "${template}" -o "${output}" --depfile "${output}.d"
      ${forget_old_includes}
      DEPENDS "${template}"
      DEPFILE "${output}.d"
      COMMENT "Expanding ${name}"
      VERBATIM)
    list(APPEND outputs "${output}")
    if(DEVICEEMU AND output MATCHES "\\.cu$")
      set_source_files_properties("${output}" TARGET_DIRECTORY ${target} PROPERTIES LANGUAGE CXX)
    endif()
    # For quoted includes: of files beside the template, and of headers generated from templates.
    get_filename_component(source_folder "${template}" DIRECTORY)
    get_filename_component(output_folder "${output}" DIRECTORY)
    set_property(SOURCE "${output}" TARGET_DIRECTORY ${target} APPEND PROPERTY INCLUDE_DIRECTORIES "${source_folder}")
    target_include_directories(${target} PRIVATE "${output_folder}")
  endforeach()
  target_sources(${target} PRIVATE ${outputs})
  # As a property, so that the target may use either form of target_link_libraries.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES diaggen::diaggen)

  # A command serves only the targets of its own directory.
  get_target_property(target_folder ${target} SOURCE_DIR)
  if(NOT target_folder STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    string(MD5 id "${outputs}")
    add_custom_target(diaggen_${id} DEPENDS ${outputs})
    add_dependencies(${target} diaggen_${id})
  endif()
endfunction()
