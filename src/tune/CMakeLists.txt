set(stem "${CMAKE_CURRENT_BINARY_DIR}/loops")
bundled_kernels("${stem}" "${CMAKE_CURRENT_SOURCE_DIR}/loops.cu" "${CMAKE_CURRENT_SOURCE_DIR}/loops.h")
set_source_files_properties(divergence.c PROPERTIES OBJECT_DEPENDS "${stem}.cubin;${stem}.ptx"
  COMPILE_DEFINITIONS BUNDLE="${stem}")

add_library(tune-parts STATIC divergence.c emulate.c plot.c print.c search.c)
# The executor is named by its file, since its own libdw is the shared one, which a GPU machine lacks.
target_link_libraries(tune-parts PUBLIC $<TARGET_FILE:executor> litmus-parts)
add_dependencies(tune-parts executor)

add_executable(tune main.c)
target_link_libraries(tune PRIVATE tune-parts)
set_target_properties(tune PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PRIVATE_DIR}")
install(TARGETS tune RUNTIME DESTINATION lib/warpsan)
