# The real CUDA sources, built by the C++ compiler. A source's LANGUAGE holds for one directory, hence this one.
find_package(Boost CONFIG REQUIRED COMPONENTS context)
get_target_property(cuda_backend snmf_cuda SOURCES)
list(TRANSFORM cuda_backend PREPEND ${PROJECT_SOURCE_DIR}/kernels/)
set_source_files_properties(${cuda_backend} PROPERTIES LANGUAGE CXX)

add_library(snmf_stand_in_headers INTERFACE)
target_include_directories(snmf_stand_in_headers SYSTEM
  INTERFACE include ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_INCLUDE_DIRS}/cccl)
target_compile_definitions(snmf_stand_in_headers INTERFACE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
target_compile_options(snmf_stand_in_headers INTERFACE -fno-strict-aliasing)
target_link_libraries(snmf_stand_in_headers INTERFACE snmf_math Boost::context PkgConfig::OpenBLAS ${CMAKE_DL_LIBS})

function(snmf_add_stand_in name)
  add_library(${name}_runtime STATIC context.cpp cublas.cpp device.cpp memory.cpp streams.cpp threads.cpp)
  target_link_libraries(${name}_runtime PUBLIC snmf_stand_in_headers)
  target_compile_options(${name}_runtime PUBLIC ${ARGN})
  target_link_options(${name}_runtime PUBLIC ${ARGN})
  add_library(${name}_backend OBJECT ${cuda_backend})
  target_link_libraries(${name}_backend PUBLIC ${name}_runtime)
  add_library(${name} MODULE)
  target_link_libraries(${name} PRIVATE ${name}_backend)
endfunction()

snmf_add_stand_in(snmf_stand_in)
set(fused_multiply_add -ffp-contract=fast)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND fused_multiply_add -mfma)
endif()
snmf_add_stand_in(snmf_stand_in_h100 -DSTAND_IN_LIKE_AN_H100 ${fused_multiply_add})
snmf_add_stand_in(snmf_stand_in_sanitized ${SNMF_SANITIZER_FLAGS} -O1 -g1)

add_executable(snmf_stand_in_tests planted_bugs_test.cpp queue_test.cpp residency_test.cpp)
target_link_libraries(snmf_stand_in_tests
  PRIVATE snmf_stand_in_sanitized_backend snmf_engine GTest::gmock_main)
add_test(NAME stand_in.planted_bugs COMMAND snmf_stand_in_tests)

# The GPU benchmark's own logic, so that a GPU's time is not spent on finding its slips.
set(gpu_bench ${PROJECT_SOURCE_DIR}/bench/kernels/gpu_bench.cu)
set_source_files_properties(${gpu_bench} PROPERTIES LANGUAGE CXX)
add_executable(snmf_gpu_bench_smoke ${gpu_bench})
target_compile_options(snmf_gpu_bench_smoke PRIVATE -O0)
target_link_libraries(snmf_gpu_bench_smoke PRIVATE snmf_stand_in_runtime snmf_engine)
add_test(NAME stand_in.benchmark_smoke COMMAND snmf_gpu_bench_smoke --smoke)
set_tests_properties(stand_in.benchmark_smoke PROPERTIES
  ENVIRONMENT "SNMF_RATES=;SNMF_CUDA_MODULE=$<TARGET_FILE:snmf_stand_in>")
set_tests_properties(stand_in.planted_bugs PROPERTIES ENVIRONMENT SNMF_RATES=)

add_test(NAME cublas_is_not_linked COMMAND ${CMAKE_READELF} --dynamic $<TARGET_FILE:snmf_cuda>)
set_tests_properties(cublas_is_not_linked PROPERTIES FAIL_REGULAR_EXPRESSION libcublas)
