cmake_minimum_required(VERSION 3.21)
project(stagelink_example LANGUAGES C)

add_subdirectory(../../cmake stagelink)

# Linking while the program runs.
add_executable(link_static link.c)
target_link_libraries(link_static PRIVATE stagelink::static)

add_executable(link_shared link.c)
target_link_libraries(link_shared PRIVATE stagelink::shared)

# Linking as a step of the build. The results go to shaders/terrain/ in the build folder.
stagelink_link_shaders(link_static NAME terrain STAGES ../terrain.vert.spv ../terrain.frag.spv OPTIONS --strip)
