set(here "${CMAKE_CURRENT_SOURCE_DIR}")
set(kernel_parts "${here}/kernels.cu" "${here}/operations.h" "${here}/operands.h")

nvcc_output("${FIXTURES_DIR}/arith.cubin" "${here}/kernels.cu" -cubin -arch=sm_90)
add_custom_command(OUTPUT "${FIXTURES_DIR}/arith.cubin" APPEND DEPENDS ${kernel_parts})
add_custom_target(arith-kernels DEPENDS "${FIXTURES_DIR}/arith.cubin")
configure_file(sm90.txt "${FIXTURES_DIR}/arith-sm90.txt" COPYONLY)

add_executable(test_arith test_arith.c)
add_dependencies(test_arith arith-kernels)
target_compile_definitions(test_arith PRIVATE FIXTURES="${FIXTURES_DIR}")
target_link_libraries(test_arith PRIVATE executor cmocka)
add_test(NAME arith COMMAND test_arith)
set_tests_properties(arith PROPERTIES TIMEOUT 600)

# Built only on request, as it needs a GPU to run.
nvcc_output("${PROGRAMS_DIR}/record-arith" "${here}/record.cu" -gencode arch=compute_90,code=sm_90)
add_custom_command(OUTPUT "${PROGRAMS_DIR}/record-arith" APPEND DEPENDS ${kernel_parts})
add_custom_target(arith-recorder DEPENDS "${PROGRAMS_DIR}/record-arith")
