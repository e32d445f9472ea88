set(PROGRAMS_DIR "${CMAKE_BINARY_DIR}/programs")
file(MAKE_DIRECTORY "${PROGRAMS_DIR}")
add_subdirectory(gpu)
