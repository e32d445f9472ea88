set(stem "${CMAKE_CURRENT_BINARY_DIR}/stress")
bundled_kernels("${stem}" "${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu"
  "${CMAKE_CURRENT_SOURCE_DIR}/parameters.h;${CMAKE_CURRENT_SOURCE_DIR}/pattern.h")
add_library(stress STATIC pattern.c profile.c stressor.c)
target_link_libraries(stress PUBLIC engine)
target_include_directories(stress SYSTEM PRIVATE "${CUDA_INCLUDE}")
set_source_files_properties(stressor.c PROPERTIES OBJECT_DEPENDS "${stem}.cubin;${stem}.ptx"
  COMPILE_DEFINITIONS BUNDLE="${stem}")
