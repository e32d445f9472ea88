set(cubin "${CMAKE_CURRENT_BINARY_DIR}/loops.cubin")
nvcc_output("${cubin}" "${CMAKE_CURRENT_SOURCE_DIR}/loops.cu" -cubin -arch=sm_90)
add_custom_command(OUTPUT "${cubin}" APPEND DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/loops.h")
set_source_files_properties(divergence.c PROPERTIES OBJECT_DEPENDS "${cubin}"
  COMPILE_DEFINITIONS LOOPS_CUBIN="${cubin}")

add_library(tune-parts STATIC divergence.c emulate.c plot.c print.c search.c)
# The executor is named by its file, since its own libdw is the shared one, which a GPU machine lacks.
target_link_libraries(tune-parts PUBLIC $<TARGET_FILE:executor> litmus-parts)
add_dependencies(tune-parts executor)

add_executable(tune main.c)
target_link_libraries(tune PRIVATE tune-parts)
set_target_properties(tune PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PRIVATE_DIR}")
install(TARGETS tune RUNTIME DESTINATION lib/warpsan)
