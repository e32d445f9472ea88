sources(EXECUTOR_SOURCES "cpu/arith;cpu/async;cpu/exec;cpu/sched" observer)
file(GLOB OWN_SOURCES CONFIGURE_DEPENDS *.c)
add_library(executor STATIC ${OWN_SOURCES} ${EXECUTOR_SOURCES} ../tools/observers.c)
# The list of tools names observers weakly, which alone would not link them.
foreach(source ${EXECUTOR_SOURCES})
  if(source MATCHES "/src/tools/([^/]+)/observer")
    target_link_options(executor INTERFACE -Wl,-u,${CMAKE_MATCH_1}_observer)
  endif()
endforeach()
target_compile_options(executor PRIVATE -O3 -ffp-contract=off -frounding-math -fno-math-errno)
target_link_libraries(executor PUBLIC report dw elf)

write_list(driver_calls.inc cuda.h "CUresult CUDAAPI (cu[A-Za-z0-9]+) ?\\(")
sources(DRIVER_SOURCES cpu/driver)
add_library(warpsan-cpu SHARED ${DRIVER_SOURCES})
target_include_directories(warpsan-cpu SYSTEM PRIVATE "${CUDA_INCLUDE}"
  "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(warpsan-cpu PRIVATE executor ${CMAKE_DL_LIBS})
target_link_options(warpsan-cpu PRIVATE -Wl,-Bsymbolic -Wl,-z,nodelete
  "-Wl,--version-script=${CMAKE_SOURCE_DIR}/src/agent/exports.map")
set_target_properties(warpsan-cpu PROPERTIES C_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY "${PRIVATE_DIR}")
install(TARGETS warpsan-cpu LIBRARY DESTINATION lib/warpsan)
