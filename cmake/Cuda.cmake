# Sets SNMF_HAS_CUDA. A missing or old toolkit leaves out the CUDA module, never the build.
set(SNMF_HAS_CUDA OFF)
if(SNMF_CUDA)
  find_package(CUDAToolkit 12 QUIET)
endif()
if(SNMF_CUDA AND CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE AND TARGET CUDA::cublas)
  execute_process(
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -x cu -c /dev/null -o ${PROJECT_BINARY_DIR}/nvcc_probe.o
    RESULT_VARIABLE nvcc_status ERROR_VARIABLE nvcc_complaint OUTPUT_QUIET)
  if(nvcc_status EQUAL 0)
    set(SNMF_HAS_CUDA ON)
  else()
    message(WARNING "nvcc does not work here: ${nvcc_complaint}")
  endif()
endif()

if(NOT SNMF_HAS_CUDA)
  message(STATUS "No CUDA Toolkit 12 or later in use: building for the CPU only")
  return()
endif()

# Machine code also runs on the later cards of its major version: 86 serves Ada, and 100 and 120 all of Blackwell.
# The newest that this nvcc knows comes with PTX, for the cards after it.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code OUTPUT_VARIABLE known_codes)
  foreach(architecture 75 80 86 90 100 120)
    if(known_codes MATCHES "sm_${architecture}\n")
      list(APPEND CMAKE_CUDA_ARCHITECTURES ${architecture}-real)
      set(newest_architecture ${architecture})
    endif()
  endforeach()
  list(APPEND CMAKE_CUDA_ARCHITECTURES ${newest_architecture}-virtual)
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--threads=0>")
endif()

if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
enable_language(CUDA)
if(CMAKE_VERSION VERSION_LESS 3.25.2)  # does not know nvcc's flag for C++20
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xfatbin=-compress-all>")
# The drivers of early CUDA 12 cannot unpack this mode.
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13)
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--compress-mode=size>")
endif()
if(SNMF_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>")
  # Register budgets are set for this architecture. On some others, a few kernels spill a few words.
  if(CMAKE_CUDA_ARCHITECTURES STREQUAL "90")
    add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xptxas=-warn-spills>")
  endif()
endif()

# cuBLAS is not linked but opened for a first product, so its folder has to be added to the target's run path.
function(snmf_finds_cublas target)
  get_filename_component(folder ${CUDA_cublas_LIBRARY} DIRECTORY)
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH ${folder})
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
endfunction()
