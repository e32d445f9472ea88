cmake_minimum_required(VERSION 3.18)
project(warpsan VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  message(FATAL_ERROR "warpsan runs only on x86-64 hosts, and this one is ${CMAKE_SYSTEM_PROCESSOR}.")
endif()

option(WARPSAN_WERROR "Treat warnings as errors" OFF)
option(WARPSAN_SANITIZE "Build with ASan and UBSan" OFF)
option(WARPSAN_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
option(WARPSAN_FUZZ "Build the fuzzers, with clang's libFuzzer and WARPSAN_SANITIZE" OFF)
set(WARPSAN_TEST_ARCH 90 CACHE STRING "The architecture of the examples and the CPU device's tests")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE WARPSAN_VERSION="${PROJECT_VERSION}")
# The tables leave out members that are zero.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
# GCC 12 drops stores to an array that a callee reaches through a copy of a structure.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 11)
  add_compile_options(-fno-ipa-modref)
endif()
if(WARPSAN_WERROR)
  add_compile_options(-Werror)
endif()
if(WARPSAN_SANITIZE)
  # -O1 and -g1 only shorten the build.
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
if(WARPSAN_SANITIZE_THREADS)
  add_compile_options(-O1 -g1 -fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()
if(WARPSAN_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_compile_definitions(__SANITIZE_ADDRESS__=1) # as GCC does
endif()
include_directories(src)

find_package(Threads REQUIRED)
find_program(NVCC nvcc PATHS /usr/local/cuda/bin)
if(NOT NVCC)
  message(STATUS "nvcc was not found; fetching CUDA 13.0 from NVIDIA's wheels")
  execute_process(COMMAND "${CMAKE_SOURCE_DIR}/scripts/fetch-cuda" "${CMAKE_BINARY_DIR}/cuda"
    RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "Fetching nvcc failed. Install the CUDA toolkit, version 13, on the PATH.")
  endif()
  set(NVCC "${CMAKE_BINARY_DIR}/cuda/nvidia/cu13/bin/nvcc" CACHE FILEPATH "" FORCE)
endif()
get_filename_component(CUDA_ROOT "${NVCC}/../.." ABSOLUTE)
find_path(CUDA_INCLUDE cuda.h HINTS "${CUDA_ROOT}/include" /usr/local/cuda/include REQUIRED)

# The build tree has the installed tree's shape, so that either can be run.
set(BIN_DIR "${CMAKE_BINARY_DIR}/bin")
set(PRIVATE_DIR "${CMAKE_BINARY_DIR}/lib/warpsan")
file(MAKE_DIRECTORY "${PRIVATE_DIR}")

# nvcc_output(OUTPUT SOURCE [FLAGS...]): one run of nvcc.
function(nvcc_output output source)
  get_filename_component(folder "${source}" DIRECTORY)
  file(GLOB headers "${folder}/*.cuh")
  add_custom_command(OUTPUT "${output}" DEPENDS "${source}" ${headers} VERBATIM
    COMMAND "${NVCC}" -std=c++17 -O2 ${ARGN} "${source}" -o "${output}")
endfunction()

# bundled_kernels(STEM SOURCE HEADERS [FLAGS...]): STEM.cubin for sm_90, and STEM.ptx for every other
# GPU. The PTX claims an old version, so that older drivers compile it.
function(bundled_kernels stem source headers)
  nvcc_output("${stem}.cubin" "${source}" -cubin -arch=sm_90 ${ARGN})
  nvcc_output("${stem}.ptx" "${source}" -ptx -arch=compute_75 ${ARGN})
  add_custom_command(OUTPUT "${stem}.cubin" APPEND DEPENDS ${headers})
  add_custom_command(OUTPUT "${stem}.ptx" APPEND DEPENDS ${headers} VERBATIM
    COMMAND sed -i "s/^\\.version .*/.version 8.0/" "${stem}.ptx")
endfunction()

# sources(VARIABLE FOLDERS [PART...]): all C of these folders of src/, and each tool's PART.c or PART/.
function(sources variable folders)
  list(TRANSFORM folders REPLACE ".+" "${CMAKE_SOURCE_DIR}/src/\\0/*.c")
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${folders})
  foreach(part ${ARGN})
    set(stem "${CMAKE_SOURCE_DIR}/src/tools/*/${part}")
    file(GLOB more CONFIGURE_DEPENDS "${stem}.c" "${stem}/*.c" "${stem}/*/*.c")
    list(APPEND found ${more})
  endforeach()
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

sources(ENGINE_SOURCES "base;sass;machine;cubin;rewrite;record" probes analysis)
sources(FINDINGS_SOURCES report findings report)
add_library(engine STATIC ${ENGINE_SOURCES})
# The demangler is linked statically: a preloaded libstdc++ would displace the program's own.
target_link_libraries(engine PUBLIC zstd lz4 -l:libsupc++.a -l:libunistring.a m Threads::Threads)

add_library(report STATIC ${FINDINGS_SOURCES} src/tools/reports.c)
target_link_libraries(report PUBLIC engine stress)
include(src/report/render/html/assets.cmake)

sources(CLI_SOURCES cli tool runs)
list(APPEND CLI_SOURCES src/replay/blocks.c src/replay/saved.c)
list(FILTER CLI_SOURCES EXCLUDE REGEX "/cli/main.c$")
add_library(launcher STATIC ${CLI_SOURCES} src/tools/tools.c)
add_executable(warpsan src/cli/main.c)
# Linked statically where a GPU machine is unlikely to have the library.
set(JANSSON -l:libjansson.a CACHE STRING "How to link Jansson")
set(REPORT_LIBRARIES report stress -l:libdw.a -l:libelf.a -l:libbz2.a -l:liblzma.a ${JANSSON}
  -l:libunistring.a z ${CMAKE_DL_LIBS})
target_link_libraries(launcher PUBLIC ${REPORT_LIBRARIES})
target_link_libraries(warpsan PRIVATE launcher)
set_target_properties(warpsan PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${BIN_DIR}")

find_program(PYTHON python3 REQUIRED)
file(GLOB MANUAL_SOURCES "${CMAKE_SOURCE_DIR}/packaging/manual/*")
set_property(TARGET warpsan APPEND PROPERTY LINK_DEPENDS ${MANUAL_SOURCES})
add_custom_command(TARGET warpsan POST_BUILD VERBATIM
  COMMAND "${PYTHON}" "${CMAKE_SOURCE_DIR}/packaging/manual/generate.py" $<TARGET_FILE:warpsan>
    "${CMAKE_BINARY_DIR}/share")

# The agent needs this name, so symbols that it lacks fall through to the driver, which the
# launcher puts behind the name, in the folder that the agent is loaded from.
file(WRITE "${CMAKE_BINARY_DIR}/empty.c" "")
add_library(warpsan-driver SHARED "${CMAKE_BINARY_DIR}/empty.c")
file(WRITE "${CMAKE_BINARY_DIR}/driver-name" "-soname=$ORIGIN/libwarpsan-driver.so")
set_target_properties(warpsan-driver PROPERTIES NO_SONAME ON)
target_link_options(warpsan-driver PRIVATE "-Wl,@${CMAKE_BINARY_DIR}/driver-name")

sources(AGENT_SOURCES agent agent)
add_library(agent SHARED ${AGENT_SOURCES} src/tools/agents.c)
target_include_directories(agent SYSTEM PRIVATE "${CUDA_INCLUDE}")
target_link_libraries(agent PRIVATE engine stress ${CMAKE_DL_LIBS}
  -Wl,--push-state,--no-as-needed warpsan-driver -Wl,--pop-state)
target_link_options(agent PRIVATE -Wl,-Bsymbolic -Wl,-z,nodelete -Wl,--build-id
  "${CMAKE_SOURCE_DIR}/src/agent/build_id.ld"
  "-Wl,--version-script=${CMAKE_SOURCE_DIR}/src/agent/exports.map")
set_target_properties(agent PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1 SKIP_BUILD_RPATH ON
  LIBRARY_OUTPUT_DIRECTORY "${PRIVATE_DIR}")

# The agent loads libunwind, whose static form cannot go into a shared library. A copy travels with
# it, since a GPU machine is unlikely to have one.
find_library(UNWINDER libunwind.so.8 REQUIRED)
configure_file("${UNWINDER}" "${PRIVATE_DIR}/libwarpsan-unwind.so" COPYONLY)
file(CREATE_LINK "${CMAKE_SOURCE_DIR}/src/python" "${PRIVATE_DIR}/python" SYMBOLIC)

set(stem "${CMAKE_BINARY_DIR}/selftest")
bundled_kernels("${stem}" "${CMAKE_SOURCE_DIR}/src/cli/commands/selftest_kernels.cu"
  "${CMAKE_SOURCE_DIR}/src/cli/commands/selftest.cuh" --fmad=false)
nvcc_output("${PRIVATE_DIR}/selftest" "${CMAKE_SOURCE_DIR}/src/cli/commands/selftest_host.cu" -x c++ -cudart none
  "-I${CMAKE_SOURCE_DIR}/src" "-DBUNDLE=\"${stem}\"" -Xcompiler -ffp-contract=off -ldl)
add_custom_command(OUTPUT "${PRIVATE_DIR}/selftest" APPEND DEPENDS "${stem}.cubin" "${stem}.ptx")
add_custom_target(selftest ALL DEPENDS "${PRIVATE_DIR}/selftest")

set(EXAMPLE_FLAGS -gencode arch=compute_${WARPSAN_TEST_ARCH},code=sm_${WARPSAN_TEST_ARCH}
  -lineinfo -cudart shared "-Xlinker=-rpath=${CUDA_ROOT}/lib64:${CUDA_ROOT}/lib")
nvcc_output("${CMAKE_BINARY_DIR}/variance" "${CMAKE_SOURCE_DIR}/examples/variance.cu"
  ${EXAMPLE_FLAGS} -gencode arch=compute_75,code=compute_75)
add_custom_target(example ALL DEPENDS "${CMAKE_BINARY_DIR}/variance")

# Each runs on both devices. nvcc links no sanitizer, so they cannot host a sanitized one.
file(GLOB FENCE_EXAMPLES CONFIGURE_DEPENDS examples/fence/*.cu)
if(NOT WARPSAN_SANITIZE)
  file(MAKE_DIRECTORY "${CMAKE_BINARY_DIR}/fence")
  foreach(source ${FENCE_EXAMPLES})
    get_filename_component(name "${source}" NAME_WE)
    set(program "${CMAKE_BINARY_DIR}/fence/${name}")
    nvcc_output("${program}" "${source}" ${EXAMPLE_FLAGS})
    nvcc_output("${program}-fixed" "${source}" ${EXAMPLE_FLAGS} -DFIXED)
    list(APPEND fence_programs "${program}" "${program}-fixed")
  endforeach()
  add_custom_target(fence-examples ALL DEPENDS ${fence_programs})
endif()

# write_list(FILE HEADER PATTERN): X(name) for each name that PATTERN captures in a CUDA header.
function(write_list file header pattern)
  file(STRINGS "${CUDA_INCLUDE}/${header}" lines REGEX "${pattern}")
  string(REGEX MATCHALL "${pattern}" names "${lines}")
  list(TRANSFORM names REPLACE "${pattern}" "X(\\1)\n")
  list(REMOVE_DUPLICATES names)
  string(CONCAT text ${names})
  file(CONFIGURE OUTPUT "${file}" CONTENT "${text}")
endfunction()

add_subdirectory(src/loader)
add_subdirectory(src/stress)
add_subdirectory(src/cpu)
add_subdirectory(src/cudart)
add_subdirectory(src/litmus)
add_subdirectory(src/tune)
add_subdirectory(src/replay)

install(TARGETS warpsan RUNTIME DESTINATION bin)
install(TARGETS agent LIBRARY DESTINATION lib/warpsan)
install(PROGRAMS "${PRIVATE_DIR}/selftest" DESTINATION lib/warpsan)
install(FILES "${PRIVATE_DIR}/libwarpsan-unwind.so" DESTINATION lib/warpsan)
install(DIRECTORY src/python DESTINATION lib/warpsan PATTERN __pycache__ EXCLUDE)
install(FILES LICENSE README.md CHANGELOG.md CONTRIBUTING.md DESTINATION share/doc/warpsan)
install(DIRECTORY docs DESTINATION share/doc/warpsan)
install(DIRECTORY "${CMAKE_BINARY_DIR}/share" DESTINATION .)

enable_testing()
add_subdirectory(tests)
