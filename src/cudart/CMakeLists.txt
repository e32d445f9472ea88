write_list(error_names.inc driver_types.h "  (cudaError[A-Za-z0-9]+) += ")
write_list(calls.inc cuda_runtime_api.h "cudaError_t CUDARTAPI (cuda[A-Za-z0-9_]+)\\(")
write_list(ptsz_calls.inc cuda_runtime_api.h "__CUDART_API_PTSZ\\((cuda[A-Za-z0-9_]+)\\)")
write_list(ptds_calls.inc cuda_runtime_api.h "__CUDART_API_PTDS\\((cuda[A-Za-z0-9_]+)\\)")

file(GLOB RUNTIME_SOURCES CONFIGURE_DEPENDS *.c)
add_library(warpsan-cudart SHARED ${RUNTIME_SOURCES})
target_include_directories(warpsan-cudart SYSTEM PRIVATE "${CUDA_INCLUDE}"
  "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(warpsan-cudart PRIVATE Threads::Threads
  -Wl,--push-state,--no-as-needed agent -Wl,--pop-state)
target_link_options(warpsan-cudart PRIVATE -Wl,-Bsymbolic -Wl,-z,nodelete
  "-Wl,-rpath-link,${CMAKE_BINARY_DIR}"
  "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(warpsan-cudart PROPERTIES OUTPUT_NAME cudart SUFFIX .so.13
  C_VISIBILITY_PRESET default SKIP_BUILD_RPATH ON LIBRARY_OUTPUT_DIRECTORY "${PRIVATE_DIR}")

install(TARGETS warpsan-cudart LIBRARY DESTINATION lib/warpsan)
