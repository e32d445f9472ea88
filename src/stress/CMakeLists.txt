set(stem "${CMAKE_CURRENT_BINARY_DIR}/stress")
set(source "${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu")
set(headers "${CMAKE_CURRENT_SOURCE_DIR}/parameters.h;${CMAKE_CURRENT_SOURCE_DIR}/pattern.h")
bundled_kernels("${stem}" "${source}" "${headers}")
nvcc_output("${stem}90.ptx" "${source}" -ptx -arch=compute_90)
add_custom_command(OUTPUT "${stem}90.ptx" APPEND DEPENDS ${headers} VERBATIM
  COMMAND sed -i "s/^\\.version .*/.version 8.0/" "${stem}90.ptx")
add_library(stress STATIC pattern.c profile.c stressor.c)
target_link_libraries(stress PUBLIC engine)
target_include_directories(stress SYSTEM PRIVATE "${CUDA_INCLUDE}")
set_source_files_properties(stressor.c PROPERTIES
  OBJECT_DEPENDS "${stem}.cubin;${stem}.ptx;${stem}90.ptx" COMPILE_DEFINITIONS BUNDLE="${stem}")
