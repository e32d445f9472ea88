# nvcc links no sanitizer, so its programs cannot host a sanitized device.
if(WARPSAN_SANITIZE)
  return()
endif()

file(MAKE_DIRECTORY "${PROGRAMS_DIR}/cpu")
set(outputs "")
function(cpu_program name source)
  nvcc_output("${PROGRAMS_DIR}/cpu/${name}" "${source}" -lineinfo ${ARGN})
  set(outputs ${outputs} "${PROGRAMS_DIR}/cpu/${name}" PARENT_SCOPE)
endfunction()

set(sm90 -gencode arch=compute_90,code=sm_90)
set(shared ${sm90} -cudart shared)
set(gpu "${CMAKE_SOURCE_DIR}/tests/gpu/programs")
set(here "${CMAKE_CURRENT_SOURCE_DIR}/programs")
cpu_program(kernels "${gpu}/kernels.cu" ${shared})
cpu_program(launches "${gpu}/launches.cu" ${shared})
cpu_program(launches-per-thread "${gpu}/launches.cu" ${shared} --default-stream per-thread)
cpu_program(options "${gpu}/options.cu" ${shared})
cpu_program(options-per-thread "${gpu}/options.cu" ${shared} --default-stream per-thread)
# The RPATH leads to NVIDIA's runtime, and the stand-in must win.
cpu_program(runtime "${here}/runtime.cu" ${shared} "-I${gpu}"
  "-Xlinker=--disable-new-dtags,-rpath=${CUDA_ROOT}/lib64")
cpu_program(algorithms "${here}/algorithms.cu" ${shared} "-I${gpu}")

set(example "${CMAKE_SOURCE_DIR}/examples/variance.cu")
cpu_program(variance-static "${example}" ${sm90})
cpu_program(variance-ptx "${example}" -gencode arch=compute_90,code=compute_90 -cudart shared)
cpu_program(variance-ampere "${example}" -gencode arch=compute_80,code=sm_80 -cudart shared)

file(GLOB cases CONFIGURE_DEPENDS "${CMAKE_SOURCE_DIR}/tests/cases/*/*.cu")
foreach(case ${cases})
  get_filename_component(name "${case}" NAME_WE)
  cpu_program(${name} "${case}" ${shared})
endforeach()
add_custom_target(cpu-programs ALL DEPENDS ${outputs})
