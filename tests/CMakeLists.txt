find_package(GTest CONFIG REQUIRED)
set(SNMF_DATA_DIR ${PROJECT_SOURCE_DIR}/../shared/data CACHE PATH "The real data sets; tests skip without them")

# The readers and the kernels, which `make test-sanitized` builds without the rest.
add_library(snmf_core_suite OBJECT main.cpp
  reference/distance.cpp reference/multiplicative.cpp reference/projection.cpp reference/solvers.cpp
  kernels/batch_test.cpp kernels/divergence_test.cpp kernels/fused_test.cpp kernels/gaps_test.cpp
  kernels/momentum_test.cpp kernels/philox_test.cpp kernels/projection_test.cpp kernels/solver_test.cpp
  kernels/threads_test.cpp kernels/tiles_test.cpp
  io/arrays_test.cpp io/image_sets_test.cpp io/images_test.cpp io/readers_test.cpp io/sparse_readers_test.cpp
  io/table_doubts_test.cpp io/tables_test.cpp io/variables_test.cpp fuzz/fuzz_readers.cpp)
target_compile_definitions(snmf_core_suite PRIVATE
  SNMF_FUZZ_CORPUS="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/corpus" $<$<TARGET_EXISTS:snmf_hdf5>:SNMF_HAS_HDF5>)
target_link_libraries(snmf_core_suite PUBLIC snmf_io GTest::gmock)
target_compile_options(snmf_core_suite PRIVATE -O1)
add_executable(snmf_core_tests EXCLUDE_FROM_ALL)
target_link_libraries(snmf_core_tests PRIVATE snmf_core_suite)

add_library(snmf_suite OBJECT reference/reference_test.cpp
  analysis/known_answers_test.cpp analysis/rivals_test.cpp analysis/verdict_properties_test.cpp
  engine/factorize_test.cpp engine/memory_test.cpp engine/project_test.cpp engine/real_faces_test.cpp
  engine/refinement_test.cpp engine/shrinkage_test.cpp engine/transform_test.cpp
  config/config_test.cpp jobs/run_job_test.cpp survey/survey_test.cpp
  cli/commands_test.cpp cli/common_faults_test.cpp cli/headlines_test.cpp cli/labels_test.cpp cli/lee_seung_test.cpp
  cli/own_data_test.cpp cli/released_stores_test.cpp cli/result_folder_test.cpp cli/stores_test.cpp
  cli/studies_test.cpp cli/users_files_test.cpp)
target_compile_definitions(snmf_suite PRIVATE SNMF_CONFIGS="${PROJECT_SOURCE_DIR}/configs"
  SNMF_STORES="${CMAKE_CURRENT_SOURCE_DIR}/stores" $<$<TARGET_EXISTS:snmf_hdf5>:SNMF_HAS_HDF5>)
target_link_libraries(snmf_suite PUBLIC snmf_host GTest::gmock)
target_compile_options(snmf_suite PRIVATE -O1)

add_executable(snmf_tests)
target_link_libraries(snmf_tests PRIVATE snmf_core_suite snmf_suite)
add_dependencies(snmf_tests snmf)

# A part of the suite, with any further arguments as its environment. ctest lists it as skipped if any of it is.
function(snmf_add_part name program filter)
  add_test(NAME ${name} COMMAND ${program} --gtest_filter=${filter} --gtest_brief=1)
  set(environment SNMF_DATA_DIR=${SNMF_DATA_DIR} ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 1200)
endfunction()

set(on_cuda "*/cuda_*:*OnTheCudaBackEnd")
snmf_add_part(host snmf_tests "-*/*_float*:Real*:Ranks.*:InABrowser.*:${on_cuda}")
snmf_add_part(browser snmf_tests "InABrowser.*")
snmf_add_part(mpi snmf_tests "Ranks.*")
snmf_add_part(real_data snmf_tests "Real*")
snmf_add_part(gpu snmf_tests "${on_cuda}")
foreach(level AVX512 AVX2 baseline)
  snmf_add_part(cpu.${level} snmf_tests "*/${level}_*")
endforeach()

add_test(NAME layers COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/check_layers.cmake)
foreach(level Avx512 Avx2)
  if(TARGET snmf_level_${level})
    add_test(NAME symbols.${level}
      COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECT=$<TARGET_OBJECTS:snmf_level_${level}>" -DLEVEL=${level}
              -P ${CMAKE_CURRENT_SOURCE_DIR}/check_level_symbols.cmake)
  endif()
endforeach()

if(NOT SNMF_HAS_CUDA)
  add_test(NAME stand_in COMMAND ${CMAKE_COMMAND} -E echo "needs the CUDA Toolkit's headers")
  set_tests_properties(stand_in PROPERTIES SKIP_REGULAR_EXPRESSION "needs")
  return()
endif()

add_subdirectory(stand_in)
foreach(order forward reverse shuffle)
  snmf_add_part(stand_in.${order} snmf_tests "${on_cuda}"
    SNMF_CUDA_MODULE=$<TARGET_FILE:snmf_stand_in> SNMF_STAND_IN_ORDER=${order} OPENBLAS_NUM_THREADS=1)
endforeach()

# A sanitized module needs the sanitizers' runtime in the program that loads it.
add_executable(snmf_tests_sanitized)
target_link_libraries(snmf_tests_sanitized PRIVATE snmf_core_suite snmf_suite)
target_link_options(snmf_tests_sanitized PRIVATE ${SNMF_SANITIZER_FLAGS})
snmf_add_part(stand_in.sanitized snmf_tests_sanitized "*/cuda_*"
  SNMF_CUDA_MODULE=$<TARGET_FILE:snmf_stand_in_sanitized> SNMF_STAND_IN_ORDER=shuffle OPENBLAS_NUM_THREADS=1)
