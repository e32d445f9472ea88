file(GLOB ARITHMETIC_SOURCES CONFIGURE_DEPENDS arith/*.c)
file(GLOB EXECUTOR_SOURCES CONFIGURE_DEPENDS *.c exec/*.c sched/*.c
  ../tools/observers.c ../tools/*/observer/*.c)
add_library(executor STATIC ${ARITHMETIC_SOURCES} ${EXECUTOR_SOURCES})
target_compile_options(executor PRIVATE -O3 -ffp-contract=off -frounding-math -fno-math-errno)
target_link_libraries(executor PUBLIC report dw elf)

file(GLOB DRIVER_SOURCES CONFIGURE_DEPENDS driver/*.c)
add_library(warpsan-cpu SHARED ${DRIVER_SOURCES})
target_include_directories(warpsan-cpu SYSTEM PRIVATE "${CUDA_INCLUDE}")
target_link_libraries(warpsan-cpu PRIVATE executor ${CMAKE_DL_LIBS})
target_link_options(warpsan-cpu PRIVATE -Wl,-Bsymbolic -Wl,-z,nodelete
  "-Wl,--version-script=${CMAKE_SOURCE_DIR}/src/agent/exports.map")
set_target_properties(warpsan-cpu PROPERTIES C_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY "${PRIVATE_DIR}")
install(TARGETS warpsan-cpu LIBRARY DESTINATION lib/warpsan)
