if(SNMF_HAS_CUDA)
  add_executable(snmf_gpu_bench kernels/gpu_bench.cu)
  target_link_libraries(snmf_gpu_bench PRIVATE snmf_engine snmf_math)
  snmf_finds_cublas(snmf_gpu_bench)
endif()

find_package(benchmark QUIET)
if(benchmark_FOUND)
  add_executable(snmf_ladders kernels/ladders.cpp ../tests/reference/projection.cpp ../tests/reference/solvers.cpp)
  target_link_libraries(snmf_ladders
    PRIVATE snmf_engine snmf_math benchmark::benchmark OpenMP::OpenMP_CXX PkgConfig::OpenBLAS)
endif()

add_executable(snmf_timed_call breadth/timed_call.cpp)
target_link_libraries(snmf_timed_call PRIVATE snmf_host)
