find_package(GTest CONFIG REQUIRED)
set(SNMF_DATA_DIR ${PROJECT_SOURCE_DIR}/../shared/data CACHE PATH "The real data sets; tests skip without them")

# The readers and the kernels, which `make test-sanitized` builds without the rest.
add_library(snmf_core_suite OBJECT main.cpp)
snmf_add_folders(snmf_core_suite reference kernels io fuzz)
target_compile_definitions(snmf_core_suite PRIVATE
  SNMF_FUZZ_CORPUS="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/corpus" $<$<TARGET_EXISTS:snmf_hdf5>:SNMF_HAS_HDF5>)
target_link_libraries(snmf_core_suite PUBLIC snmf_io GTest::gmock)
target_compile_options(snmf_core_suite PRIVATE -O1)
add_executable(snmf_core_tests EXCLUDE_FROM_ALL)
target_link_libraries(snmf_core_tests PRIVATE snmf_core_suite)

add_library(snmf_suite OBJECT)
snmf_add_folders(snmf_suite uniqueness engine jobs cli)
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
  # Parts run side by side, so a thread that waits must leave its core to the others.
  set(environment SNMF_DATA_DIR=${SNMF_DATA_DIR} OMP_WAIT_POLICY=passive ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 1200)
endfunction()

set(on_cuda "*/cuda_*:*OnTheCudaBackEnd")
snmf_add_part(host snmf_tests "-*/*_float*:Real*:Ranks.*:ForeignLauncher.*:InABrowser.*:StandIn*:${on_cuda}")
snmf_add_part(browser snmf_tests "InABrowser.*")
snmf_add_part(mpi snmf_tests "Ranks.*:ForeignLauncher.*")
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
function(snmf_add_stand_in_part name module order)
  snmf_add_part(stand_in.${name} snmf_tests "${on_cuda}"
    SNMF_CUDA_MODULE=$<TARGET_FILE:${module}> SNMF_STAND_IN_ORDER=${order} OPENBLAS_NUM_THREADS=1)
endfunction()
snmf_add_stand_in_part(forward snmf_stand_in forward)
snmf_add_stand_in_part(reverse snmf_stand_in reverse)
snmf_add_stand_in_part(like_an_h100 snmf_stand_in_h100 shuffle)
snmf_add_part(stand_in.cards snmf_tests "StandIn*"
  SNMF_CUDA_MODULE=$<TARGET_FILE:snmf_stand_in_h100> OPENBLAS_NUM_THREADS=1)

# A sanitized module needs the sanitizers' runtime in the program that loads it.
add_executable(snmf_tests_sanitized)
target_link_libraries(snmf_tests_sanitized PRIVATE snmf_core_suite snmf_suite)
target_link_options(snmf_tests_sanitized PRIVATE ${SNMF_SANITIZER_FLAGS})
snmf_add_part(stand_in.sanitized snmf_tests_sanitized "*/cuda_*"
  SNMF_CUDA_MODULE=$<TARGET_FILE:snmf_stand_in_sanitized> SNMF_STAND_IN_ORDER=shuffle OPENBLAS_NUM_THREADS=1)
