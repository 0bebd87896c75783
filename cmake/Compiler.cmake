if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# -O3 builds much more slowly and gains nothing: the hot loops are vectorised by hand.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# Programs and the CUDA module lie side by side, and find each other wherever they are moved.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_INSTALL_RPATH "$ORIGIN")
# Otherwise CMake pads the search path with empty entries, which mean the working directory.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
# They also find libraries that lie outside the system's folders, as CUDA's and conda's do.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;$<$<BOOL:${SNMF_WERROR}>:-Werror>>")

set(SNMF_SANITIZER_FLAGS -fsanitize=address,undefined -fno-sanitize-recover=all)
if(SNMF_SANITIZE)
  # Under the sanitizers, GCC wrongly sees uninitialised values in <regex>.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${SNMF_SANITIZER_FLAGS};-O1;-g1;$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>>")
  add_link_options(${SNMF_SANITIZER_FLAGS})
endif()
