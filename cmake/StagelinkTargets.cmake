# Defines stagelink::command, stagelink::static and stagelink::shared, in a checkout or in an installation.

include_guard(GLOBAL)

# `import_library` counts only on Windows.
function(_stagelink_import_targets command static shared import_library include_folder)
  add_executable(stagelink::command IMPORTED GLOBAL)
  set_target_properties(stagelink::command PROPERTIES IMPORTED_LOCATION "${command}")

  foreach(kind IN ITEMS static shared)
    string(TOUPPER ${kind} type)
    add_library(stagelink::${kind} ${type} IMPORTED GLOBAL)
    set_target_properties(stagelink::${kind} PROPERTIES IMPORTED_LOCATION "${${kind}}")
    target_include_directories(stagelink::${kind} INTERFACE "${include_folder}")
  endforeach()

  # What Rust's standard library needs from the system.
  if(WIN32)
    set_target_properties(stagelink::shared PROPERTIES IMPORTED_IMPLIB "${import_library}")
    target_link_libraries(stagelink::static INTERFACE ntdll userenv ws2_32 dbghelp)
  else()
    set_target_properties(stagelink::shared PROPERTIES IMPORTED_NO_SONAME TRUE)
    target_link_libraries(stagelink::static INTERFACE pthread m ${CMAKE_DL_LIBS})
  endif()
endfunction()
