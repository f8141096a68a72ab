# add_subdirectory() on this folder gives stagelink::static, stagelink::shared, stagelink::command and the functions of
# Stagelink.cmake. Cargo builds each of them only if something uses it. Built by itself, it installs them all as a
# package for find_package(stagelink).

cmake_minimum_required(VERSION 3.21)
cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH root)
file(STRINGS "${root}/Cargo.toml" version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(stagelink VERSION ${version} LANGUAGES C)

find_program(CARGO_EXECUTABLE cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED)
set(STAGELINK_CARGO_PROFILE release CACHE STRING "The Cargo profile that stagelink is built with")
set(STAGELINK_CARGO_TARGET_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Where Cargo builds stagelink")
option(STAGELINK_INSTALL "Build and install the command, the libraries and the package" ${PROJECT_IS_TOP_LEVEL})

string(REGEX REPLACE "^dev$" "debug" profile_folder "${STAGELINK_CARGO_PROFILE}")
set(built "${STAGELINK_CARGO_TARGET_DIR}/${profile_folder}")
set(command_name "stagelink${CMAKE_EXECUTABLE_SUFFIX}")
set(static_name "${CMAKE_STATIC_LIBRARY_PREFIX}stagelink_c${CMAKE_STATIC_LIBRARY_SUFFIX}")
set(shared_name "${CMAKE_SHARED_LIBRARY_PREFIX}stagelink_c${CMAKE_SHARED_LIBRARY_SUFFIX}")
set(headers "${root}/crates/stagelink-capi/include")
set(import_library "")
if(WIN32)
  set(import_library "${built}/${shared_name}${CMAKE_IMPORT_LIBRARY_SUFFIX}")
endif()

function(stagelink_cargo_target name package)
  set(when "")
  if(STAGELINK_INSTALL)
    set(when ALL)
  endif()
  add_custom_target(${name} ${when}
    COMMAND "${CARGO_EXECUTABLE}" build --quiet --locked --package ${package}
            --profile "${STAGELINK_CARGO_PROFILE}" --target-dir "${STAGELINK_CARGO_TARGET_DIR}"
    BYPRODUCTS ${ARGN}
    WORKING_DIRECTORY "${root}"
    COMMENT "Building ${package}"
    VERBATIM)
endfunction()

set(command "${built}/${command_name}")
if(STAGELINK_EXECUTABLE)
  set(command "${STAGELINK_EXECUTABLE}")
endif()
include("${CMAKE_CURRENT_LIST_DIR}/StagelinkTargets.cmake")
_stagelink_import_targets("${command}" "${built}/${static_name}" "${built}/${shared_name}" "${import_library}" "${headers}")
if(NOT STAGELINK_EXECUTABLE)
  stagelink_cargo_target(stagelink_build_command stagelink-cli "${command}")
  add_dependencies(stagelink::command stagelink_build_command)
endif()
stagelink_cargo_target(stagelink_build_libraries stagelink-capi
                       "${built}/${static_name}" "${built}/${shared_name}" ${import_library})
add_dependencies(stagelink::static stagelink_build_libraries)
add_dependencies(stagelink::shared stagelink_build_libraries)

include("${CMAKE_CURRENT_LIST_DIR}/Stagelink.cmake")

if(STAGELINK_INSTALL)
  include(GNUInstallDirs)
  include(CMakePackageConfigHelpers)
  set(shared_folder "${CMAKE_INSTALL_LIBDIR}")
  if(WIN32)
    set(shared_folder "${CMAKE_INSTALL_BINDIR}")
  endif()
  set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/stagelink")
  set(config "${CMAKE_CURRENT_BINARY_DIR}/package/stagelinkConfig")
  configure_package_config_file(stagelinkConfig.cmake.in "${config}.cmake" INSTALL_DESTINATION "${package_folder}"
    PATH_VARS CMAKE_INSTALL_BINDIR CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR shared_folder
    NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
  # The structs of the C API only grow, so a later release serves for an earlier one.
  write_basic_package_version_file("${config}Version.cmake" COMPATIBILITY SameMajorVersion)

  install(PROGRAMS "${command}" TYPE BIN RENAME "${command_name}")
  install(PROGRAMS "${built}/${shared_name}" DESTINATION "${shared_folder}")
  install(FILES "${built}/${static_name}" ${import_library} TYPE LIB)
  install(FILES "${headers}/stagelink.h" TYPE INCLUDE)
  install(FILES "${config}.cmake" "${config}Version.cmake" Stagelink.cmake StagelinkTargets.cmake
          DESTINATION "${package_folder}")
endif()
