add_library(snmf_math INTERFACE)
target_link_libraries(snmf_math INTERFACE snmf_internal)

add_library(snmf_cpu STATIC cpu/cpu_backend.cpp)
target_link_libraries(snmf_cpu PRIVATE snmf_math OpenMP::OpenMP_CXX)

function(snmf_add_level level)
  add_library(snmf_level_${level} OBJECT cpu/level_kernels.cpp cpu/level_lanes.cpp cpu/level_layout.cpp
    cpu/level_teams.cpp cpu/level_codes.cpp)
  target_link_libraries(snmf_level_${level} PRIVATE snmf_math)
  target_compile_definitions(snmf_level_${level} PRIVATE SNMF_LEVEL=${level})
  # Optimised in every build type, because only inlining keeps the levels apart.
  target_compile_options(snmf_level_${level} PRIVATE $<IF:$<BOOL:${SNMF_SANITIZE}>,-O1,-O2>
    -ffp-contract=fast -fno-math-errno -fno-trapping-math -fopenmp-simd ${ARGN})
  target_sources(snmf_cpu PRIVATE $<TARGET_OBJECTS:snmf_level_${level}>)
endfunction()

snmf_add_level(Baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  snmf_add_level(Avx2 -mavx2 -mfma -mbmi)
  snmf_add_level(Avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma -mbmi)
  target_sources(snmf_level_Avx2 PRIVATE cpu/level_bytes.cpp)
  target_sources(snmf_level_Avx512 PRIVATE cpu/level_bytes.cpp)
endif()

if(SNMF_HAS_CUDA)
  add_library(snmf_cuda MODULE cuda/cuda_backend.cu cuda/waves_float32.cu cuda/waves_float64.cu
    cuda/fused.cu cuda/register_tile_0.cu cuda/register_tile_1.cu cuda/register_tile_2.cu cuda/register_tile_3.cu)
  target_link_libraries(snmf_cuda PRIVATE snmf_math)
  snmf_finds_cublas(snmf_cuda)
endif()
