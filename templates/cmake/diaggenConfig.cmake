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

# What the user has set on a template, by the end of the project, holds for its output.
function(_diaggen_copy_properties target folder template output)
  get_target_property(target_folder ${target} SOURCE_DIR)
  set(folders "${folder}" "${target_folder}")
  list(REMOVE_DUPLICATES folders)
  foreach(folder IN LISTS folders)
    foreach(name COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES OBJECT_DEPENDS
        COMPILE_FLAGS LANGUAGE HEADER_FILE_ONLY Fortran_FORMAT Fortran_PREPROCESS
        SKIP_PRECOMPILE_HEADERS SKIP_UNITY_BUILD_INCLUSION)
      get_property(value SOURCE "${template}" DIRECTORY "${folder}" PROPERTY ${name})
      set(how "")
      if(name MATCHES "DEFINITIONS|OPTIONS|DIRECTORIES|DEPENDS")
        set(how APPEND)
      endif()
      if(NOT "${value}" STREQUAL "")
        set_property(SOURCE "${output}" TARGET_DIRECTORY ${target} ${how} PROPERTY ${name} "${value}")
      endif()
    endforeach()
  endforeach()
endfunction()

function(_diaggen_set_up_output target template output)
  set(source SOURCE "${output}" TARGET_DIRECTORY ${target})
  # Both of these are implied only under the policies of CMake 3.20, which the project may not have.
  set_property(${source} PROPERTY GENERATED ON)
  if(DEVICEEMU AND output MATCHES "\\.cu$")
    set_property(${source} PROPERTY LANGUAGE CXX)
    set_property(${source} APPEND PROPERTY COMPILE_OPTIONS -x c++)
  endif()
  set_property(${source} PROPERTY Fortran_PREPROCESS ON)
  # For quoted includes: of files beside the template, and of headers generated from templates.
  get_filename_component(template_folder "${template}" DIRECTORY)
  get_filename_component(output_folder "${output}" DIRECTORY)
  set_property(${source} APPEND PROPERTY INCLUDE_DIRECTORIES "${template_folder}")
  target_include_directories(${target} PRIVATE "${output_folder}")
  # EVAL, since a deferred call reads its variables only when it runs.
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [==[${CMAKE_SOURCE_DIR}]==]
    CALL _diaggen_copy_properties ${target}
    [==[${CMAKE_CURRENT_SOURCE_DIR}]==] [==[${template}]==] [==[${output}]==])")
endfunction()

function(diaggen_target_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "PRIVATE" "" "INCLUDE_DIRS;OPTIONS")
  string(REPLACE "\\;" "$<SEMICOLON>" options "${arg_OPTIONS}")
  foreach(folder IN LISTS arg_INCLUDE_DIRS)
    if(folder MATCHES "^\\$<")  # it may give any number of folders
      string(REPLACE ";" "$<SEMICOLON>" folder "${folder}")
      list(APPEND options "$<$<BOOL:${folder}>:-I$<JOIN:${folder},$<SEMICOLON>-I>>")
    else()
      get_filename_component(folder "${folder}" ABSOLUTE)
      list(APPEND options "-I${folder}")
    endif()
  endforeach()
  set(forget_old_includes "")
  if(CMAKE_GENERATOR MATCHES "Ninja")  # Make would run the command again on every build
    list(APPEND options --if-changed)
  elseif(CMAKE_GENERATOR MATCHES "Makefiles")
    # CMake only ever adds to this cache of depfiles, so a deleted include would stay out of date.
    get_target_property(objects ${target} BINARY_DIR)
    set(forget_old_includes COMMAND "${CMAKE_COMMAND}" -E rm -f
        "${objects}/CMakeFiles/${target}.dir/compiler_depend.internal")
  endif()

  set(outputs "")
  foreach(template IN LISTS arg_UNPARSED_ARGUMENTS)
    set(condition 1)
    if(template MATCHES "^\\$<(\\$<.*>):([^$<>]+)>$")
      set(condition "${CMAKE_MATCH_1}")
      set(template "${CMAKE_MATCH_2}")
    elseif(template MATCHES "\\$<")
      message(FATAL_ERROR "diaggen needs to know a template's name when it configures. "
        "Write $<condition:name.j2> in place of ${template}")
    endif()
    get_filename_component(template "${template}" ABSOLUTE)
    file(RELATIVE_PATH name "${CMAKE_CURRENT_SOURCE_DIR}" "${template}")
    string(REPLACE "../" "__/" name "${name}")
    string(REGEX REPLACE "\\.[jJ]2$" "" name "${name}")
    set(output "${CMAKE_CURRENT_BINARY_DIR}/diaggen/${target}/${name}")
    add_custom_command(
      OUTPUT "${output}"
      COMMAND "${DIAGGEN_EXECUTABLE}" expand ${options} "${template}" -o "${output}" --depfile "${output}.d"
      ${forget_old_includes}
      DEPENDS "${template}"
      DEPFILE "${output}.d"
      COMMENT "Expanding ${name}"
      COMMAND_EXPAND_LISTS VERBATIM)
    if(condition STREQUAL "1")
      list(APPEND outputs "${output}")
    else()
      list(APPEND outputs "$<${condition}:${output}>")
    endif()
    _diaggen_set_up_output(${target} "${template}" "${output}")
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
