# stagelink_link_shaders(<target> NAME <pipeline> STAGES <file>[:<entry>][@<stage>]...
#                        [OUTPUT_DIRECTORY <dir>] [OPTIONS <option>...] [OUTPUT_VARIABLE <variable>])
# stagelink_link_batch(<target> MANIFEST <file> [NAME <name>] [ROOT <dir>]
#                      [OUTPUT_DIRECTORY <dir>] [OPTIONS <option>...])
#
# They link one pipeline, or those of a manifest, before <target> is built, and again when an input changes or an output
# is gone. This file can be copied into a project by itself. docs/manifests.md describes it.

include_guard(GLOBAL)
cmake_policy(VERSION 3.21)

# Adds the build step that runs stagelink with ARGUMENTS.
function(_stagelink_add_step target name folder)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "ARGUMENTS;INPUTS;OUTPUTS")
  set(built_by "")
  if(TARGET stagelink::command AND NOT STAGELINK_EXECUTABLE)
    set(program "$<TARGET_FILE:stagelink::command>")
    if(TARGET stagelink_build_command)
      set(built_by stagelink_build_command)
    endif()
  else()
    find_program(STAGELINK_EXECUTABLE stagelink REQUIRED)
    set(program "${STAGELINK_EXECUTABLE}")
  endif()

  # Only Ninja looks whether a byproduct is missing, and it takes one among the prerequisites for a cycle.
  set(of_command "")
  set(of_target "")
  if(CMAKE_GENERATOR MATCHES "Ninja" AND arg_OUTPUTS)
    set(of_command BYPRODUCTS ${arg_OUTPUTS})
  else()
    list(APPEND arg_ARGUMENTS --depfile-outputs)
    if(arg_OUTPUTS)
      # A target that depends on one of the files then waits for this one.
      set(of_target BYPRODUCTS ${arg_OUTPUTS} COMMAND "${CMAKE_COMMAND}" -E true)
    endif()
  endif()

  # An output that stays the same keeps its timestamp, so a stamp records that the step is done.
  string(MAKE_C_IDENTIFIER "${target}_${name}_shaders" step)
  set(stamp "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${step}.stamp")
  add_custom_command(
    OUTPUT "${stamp}"
    ${of_command}
    COMMAND "${program}" ${arg_ARGUMENTS} --output "${folder}" --depfile "${stamp}.d" --depfile-target "${stamp}"
    COMMAND "${CMAKE_COMMAND}" -E touch "${stamp}"
    DEPENDS ${arg_INPUTS} "${program}" ${built_by}
    DEPFILE "${stamp}.d"
    COMMENT "Linking shaders ${name}"
    VERBATIM)
  add_custom_target(${step} DEPENDS "${stamp}" ${of_target} VERBATIM)
  add_dependencies(${target} ${step})
endfunction()

# Sets the variables `input` and `name` to the file of a stage and the name of its output, as the command would.
function(_stagelink_take_apart stage options)
  set(extensions "vert|tesc|tese|geom|task|mesh|frag|comp|rgen|rint|rahit|rchit|rmiss|rcall")
  set(other_vert "vs|vsh|vertex")
  set(other_tesc "tcs|tesscontrol")
  set(other_tese "tes|tesseval")
  set(other_geom "gs|gsh|geometry")
  set(other_frag "fs|fsh|ps|psh|fragment|pixel")
  set(other_comp "cs|csh|compute")
  set(others "${other_vert}|${other_tesc}|${other_tese}|${other_geom}|${other_frag}|${other_comp}")

  set(input "${stage}")
  set(stated "")
  string(TOLOWER "${stage}" lower)
  if(lower MATCHES "@(${extensions}|${others})(:[^/]+)?$")
    set(stated "${CMAKE_MATCH_1}")
    string(REGEX REPLACE "@[^@]+$" "" input "${stage}")
    foreach(kind IN ITEMS vert tesc tese geom frag comp)
      string(REGEX REPLACE "^(${other_${kind}})$" "${kind}" stated "${stated}")
    endforeach()
  endif()
  string(REGEX REPLACE ":[^/]+$" "" input "${input}")
  cmake_path(GET input FILENAME name)
  string(TOLOWER "${name}" lower)

  set(is_glsl FALSE)
  set(ending "")
  if(lower MATCHES "\\.(spvasm|sir|wgsl)$")
    set(ending ".spv")
  elseif(lower MATCHES "\\.(${extensions}|glsl)$")
    set(is_glsl TRUE)
  elseif(NOT lower MATCHES "\\.spv$" AND (stated OR lower MATCHES "\\.(${others})$") AND EXISTS "${input}")
    file(READ "${input}" start LIMIT 4 HEX)
    if(NOT start MATCHES "03022307|07230203")
      set(is_glsl TRUE)
    endif()
  endif()
  if(is_glsl)
    if(stated AND NOT name MATCHES "\\.${stated}$")
      string(APPEND name ".${stated}")
    endif()
    set(ending ".spv")
  endif()
  if(options MATCHES "(^|;)--target[=;]webgpu(;|$)")
    set(ending ".wgsl")
    if(lower MATCHES "\\.wgsl$")
      set(ending "")
    endif()
  endif()
  set(input "${input}" PARENT_SCOPE)
  set(name "${name}${ending}" PARENT_SCOPE)
endfunction()

function(stagelink_link_shaders target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAME;OUTPUT_DIRECTORY;OUTPUT_VARIABLE" "STAGES;OPTIONS")
  if(NOT DEFINED arg_NAME OR NOT DEFINED arg_STAGES OR DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: stagelink_link_shaders(<target> NAME <pipeline> STAGES <file>... "
                        "[OUTPUT_DIRECTORY <dir>] [OPTIONS <option>...] [OUTPUT_VARIABLE <variable>])")
  endif()
  if(NOT DEFINED arg_OUTPUT_DIRECTORY)
    set(arg_OUTPUT_DIRECTORY "shaders/${arg_NAME}")
  endif()
  cmake_path(ABSOLUTE_PATH arg_OUTPUT_DIRECTORY BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE)

  set(stages "")
  set(inputs "")
  set(outputs "")
  foreach(stage IN LISTS arg_STAGES)
    cmake_path(ABSOLUTE_PATH stage NORMALIZE)
    list(APPEND stages "${stage}")
    _stagelink_take_apart("${stage}" "${arg_OPTIONS}")
    cmake_path(APPEND arg_OUTPUT_DIRECTORY "${name}" OUTPUT_VARIABLE output)
    list(FIND outputs "${output}" known)
    if(known GREATER -1)
      list(GET inputs ${known} first_input)
      if(NOT input STREQUAL first_input)
        message(FATAL_ERROR "${arg_NAME}: two stages are called ${name}; CMake needs their file names to differ")
      endif()
      continue()
    endif()
    get_property(writer GLOBAL PROPERTY "stagelink writes ${output}")
    if(NOT "${writer}" STREQUAL "")
      message(FATAL_ERROR "${arg_NAME} and ${writer} would both write ${output}, and a linked stage fits only its own "
                          "pipeline; give each an OUTPUT_DIRECTORY, or use stagelink_link_batch() with --share-stages")
    endif()
    set_property(GLOBAL PROPERTY "stagelink writes ${output}" "${arg_NAME}")
    list(APPEND inputs "${input}")
    list(APPEND outputs "${output}")
  endforeach()

  # Under its name, a pipeline whose stages have changed replaces its earlier files.
  _stagelink_add_step(${target} "${arg_NAME}" "${arg_OUTPUT_DIRECTORY}" INPUTS ${inputs} OUTPUTS ${outputs}
                      ARGUMENTS link ${stages} ${arg_OPTIONS} "--name=${target}/${arg_NAME}")
  if(DEFINED arg_OUTPUT_VARIABLE)
    set(${arg_OUTPUT_VARIABLE} "${outputs}" PARENT_SCOPE)
  endif()
endfunction()

function(stagelink_link_batch target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "MANIFEST;NAME;ROOT;OUTPUT_DIRECTORY" "OPTIONS")
  if(NOT DEFINED arg_MANIFEST OR DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: stagelink_link_batch(<target> MANIFEST <file> [NAME <name>] [ROOT <dir>] "
                        "[OUTPUT_DIRECTORY <dir>] [OPTIONS <option>...])")
  endif()
  cmake_path(ABSOLUTE_PATH arg_MANIFEST NORMALIZE)
  if(NOT DEFINED arg_NAME)
    cmake_path(GET arg_MANIFEST STEM arg_NAME)
  endif()
  if(DEFINED arg_ROOT)
    cmake_path(ABSOLUTE_PATH arg_ROOT NORMALIZE)
    list(APPEND arg_OPTIONS --root "${arg_ROOT}")
  endif()
  if(NOT DEFINED arg_OUTPUT_DIRECTORY)
    set(arg_OUTPUT_DIRECTORY "shaders")
  endif()
  cmake_path(ABSOLUTE_PATH arg_OUTPUT_DIRECTORY BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE)
  _stagelink_add_step(${target} "${arg_NAME}" "${arg_OUTPUT_DIRECTORY}" INPUTS "${arg_MANIFEST}"
                      ARGUMENTS batch "${arg_MANIFEST}" ${arg_OPTIONS})
endfunction()
