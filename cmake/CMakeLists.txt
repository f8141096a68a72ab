# add_subdirectory() on this folder gives stagelink::static, stagelink::shared, stagelink::command and
# stagelink_link_shaders(). Cargo builds each of them only if something uses it.

cmake_minimum_required(VERSION 3.21)
project(stagelink LANGUAGES C)

find_program(CARGO_EXECUTABLE cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED)
set(STAGELINK_CARGO_PROFILE release CACHE STRING "The Cargo profile that stagelink is built with")
set(STAGELINK_CARGO_TARGET_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Where Cargo builds stagelink")

cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH root)
string(REGEX REPLACE "^dev$" "debug" profile_folder "${STAGELINK_CARGO_PROFILE}")
set(built "${STAGELINK_CARGO_TARGET_DIR}/${profile_folder}")
set(command "${built}/stagelink${CMAKE_EXECUTABLE_SUFFIX}")
set(static "${built}/${CMAKE_STATIC_LIBRARY_PREFIX}stagelink_c${CMAKE_STATIC_LIBRARY_SUFFIX}")
set(shared "${built}/${CMAKE_SHARED_LIBRARY_PREFIX}stagelink_c${CMAKE_SHARED_LIBRARY_SUFFIX}")
set(import_library "")
if(WIN32)
  set(import_library "${shared}${CMAKE_IMPORT_LIBRARY_SUFFIX}")
endif()

function(stagelink_cargo_target name package)
  add_custom_target(${name}
    COMMAND "${CARGO_EXECUTABLE}" build --quiet --locked --package ${package}
            --profile "${STAGELINK_CARGO_PROFILE}" --target-dir "${STAGELINK_CARGO_TARGET_DIR}"
    BYPRODUCTS ${ARGN}
    WORKING_DIRECTORY "${root}"
    COMMENT "Building ${package}"
    VERBATIM)
endfunction()
stagelink_cargo_target(stagelink_build_command stagelink-cli "${command}")
stagelink_cargo_target(stagelink_build_libraries stagelink-capi "${static}" "${shared}" ${import_library})

add_executable(stagelink::command IMPORTED GLOBAL)
set_target_properties(stagelink::command PROPERTIES IMPORTED_LOCATION "${command}")
add_dependencies(stagelink::command stagelink_build_command)

foreach(kind IN ITEMS static shared)
  string(TOUPPER ${kind} type)
  add_library(stagelink::${kind} ${type} IMPORTED GLOBAL)
  set_target_properties(stagelink::${kind} PROPERTIES IMPORTED_LOCATION "${${kind}}")
  target_include_directories(stagelink::${kind} INTERFACE "${root}/crates/stagelink-capi/include")
  add_dependencies(stagelink::${kind} stagelink_build_libraries)
endforeach()

# What Rust's standard library needs from the system.
if(WIN32)
  set_target_properties(stagelink::shared PROPERTIES IMPORTED_IMPLIB "${import_library}")
  target_link_libraries(stagelink::static INTERFACE ntdll userenv ws2_32 dbghelp)
else()
  set_target_properties(stagelink::shared PROPERTIES IMPORTED_NO_SONAME TRUE)
  target_link_libraries(stagelink::static INTERFACE pthread m ${CMAKE_DL_LIBS})
endif()

include("${CMAKE_CURRENT_LIST_DIR}/Stagelink.cmake")
