# stagelink_link_shaders(<target> NAME <pipeline> STAGES <file>[:<entry>]...
#                        [OUTPUT_DIRECTORY <dir>] [OPTIONS <option>...] [OUTPUT_VARIABLE <variable>])
#
# Links one pipeline before <target> is built, and again when a stage or a file that it includes changes.
# This file can be copied into a project by itself. docs/build-systems.md describes it.

include_guard(GLOBAL)
cmake_policy(VERSION 3.21)

function(stagelink_link_shaders target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAME;OUTPUT_DIRECTORY;OUTPUT_VARIABLE" "STAGES;OPTIONS")
  if(NOT DEFINED arg_NAME OR NOT DEFINED arg_STAGES OR DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: stagelink_link_shaders(<target> NAME <pipeline> STAGES <file>... "
                        "[OUTPUT_DIRECTORY <dir>] [OPTIONS <option>...] [OUTPUT_VARIABLE <variable>])")
  endif()

  if(TARGET stagelink::command AND NOT STAGELINK_EXECUTABLE)
    set(program "$<TARGET_FILE:stagelink::command>")
    set(built_by stagelink_build_command)
  else()
    find_program(STAGELINK_EXECUTABLE stagelink REQUIRED)
    set(program "${STAGELINK_EXECUTABLE}")
    set(built_by "")
  endif()

  if(NOT DEFINED arg_OUTPUT_DIRECTORY)
    set(arg_OUTPUT_DIRECTORY "shaders/${arg_NAME}")
  endif()
  cmake_path(ABSOLUTE_PATH arg_OUTPUT_DIRECTORY BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE)

  set(stages "")
  set(inputs "")
  set(outputs "")
  set(sources "vert|tesc|tese|geom|task|mesh|frag|comp|rgen|rint|rahit|rchit|rmiss|rcall|glsl|spvasm|sir|wgsl")
  foreach(stage IN LISTS arg_STAGES)
    cmake_path(ABSOLUTE_PATH stage NORMALIZE)
    list(APPEND stages "${stage}")
    string(REGEX REPLACE ":[^/]+$" "" input "${stage}")
    if(input IN_LIST inputs)
      continue()
    endif()
    cmake_path(GET input FILENAME name)
    string(TOLOWER "${name}" lower_name)
    if(lower_name MATCHES "\\.(${sources})$")
      string(APPEND name ".spv")
    endif()
    cmake_path(APPEND arg_OUTPUT_DIRECTORY "${name}" OUTPUT_VARIABLE output)
    if(output IN_LIST outputs)
      message(FATAL_ERROR "${arg_NAME}: two stages are called ${name}; CMake needs their file names to differ")
    endif()
    list(APPEND inputs "${input}")
    list(APPEND outputs "${output}")
  endforeach()

  # An output that stays the same keeps its timestamp, so a stamp records that the step is done.
  string(MAKE_C_IDENTIFIER "${target}_${arg_NAME}_shaders" step)
  set(stamp "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${step}.stamp")
  add_custom_command(
    OUTPUT "${stamp}"
    BYPRODUCTS ${outputs}
    COMMAND "${program}" link ${stages} ${arg_OPTIONS} --output "${arg_OUTPUT_DIRECTORY}"
            --depfile "${stamp}.d" --depfile-target "${stamp}"
    COMMAND "${CMAKE_COMMAND}" -E touch "${stamp}"
    DEPENDS ${inputs} "${program}" ${built_by}
    DEPFILE "${stamp}.d"
    COMMENT "Linking shaders ${arg_NAME}"
    VERBATIM)
  add_custom_target(${step} DEPENDS "${stamp}")
  add_dependencies(${target} ${step})

  if(DEFINED arg_OUTPUT_VARIABLE)
    set(${arg_OUTPUT_VARIABLE} "${outputs}" PARENT_SCOPE)
  endif()
endfunction()
