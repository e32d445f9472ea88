# Built everywhere, so that they keep compiling; run only where there is a GPU.
set(outputs "")
function(gpu_program name source)
  nvcc_output("${PROGRAMS_DIR}/${name}" "${source}" ${ARGN})
  set(outputs ${outputs} "${PROGRAMS_DIR}/${name}" PARENT_SCOPE)
endfunction()

set(here "${CMAKE_CURRENT_SOURCE_DIR}/programs")
set(sm90 -gencode arch=compute_90,code=sm_90)
gpu_program(kernels "${here}/kernels.cu" ${sm90} -lineinfo)
gpu_program(kernels-ptx "${here}/kernels.cu" -gencode arch=compute_90,code=compute_90 -lineinfo)
gpu_program(kernels-debug "${here}/kernels.cu" ${sm90} -G)
gpu_program(kernels-rdc "${here}/kernels.cu" ${sm90} -lineinfo -rdc=true)
gpu_program(launches "${here}/launches.cu" ${sm90} -lineinfo)
gpu_program(launches-per-thread "${here}/launches.cu" ${sm90} -lineinfo
  --default-stream per-thread --compress-mode=speed)
gpu_program(options "${here}/options.cu" ${sm90} -lineinfo)
gpu_program(options-per-thread "${here}/options.cu" ${sm90} -lineinfo --default-stream per-thread)
gpu_program(places "${here}/places.cu" ${sm90} -g)
gpu_program(places-debug "${here}/places.cu" ${sm90} -g -Xcompiler -O0)
# A fetched toolkit has no libraries.
if(EXISTS "${CUDA_INCLUDE}/cusolverDn.h")
  gpu_program(loads "${here}/loads.cu" -cudart none -lnvrtc "-L${CUDA_ROOT}/lib64/stubs" -lcuda
    -x c++)
  gpu_program(libraries "${here}/libraries.cu" ${sm90} -lcublas -lcusolver)
endif()
gpu_program(bench-kernels "${CMAKE_SOURCE_DIR}/bench/kernels.cu" ${sm90})
foreach(case cuda/fast_pow_relu cuda/softmax_masked_row clean/causal_softmax clean/double_libm
    clean/ieee_div_sqrt)
  get_filename_component(name "${case}" NAME)
  gpu_program(${name} "${CMAKE_SOURCE_DIR}/tests/cases/${case}.cu" ${sm90} -lineinfo)
endforeach()
add_custom_target(gpu-programs ALL DEPENDS ${outputs})
