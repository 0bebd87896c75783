# The floors up to the engine. tests/check_layers.cmake has their order.
add_library(snmf_engine STATIC)
snmf_add_folders(snmf_engine core checker solve solve/blocks uniqueness ambiguity engine EXCEPT core/mpi_network.cpp)
target_include_directories(snmf_engine SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(snmf_engine
  PUBLIC snmf_api
  PRIVATE snmf_internal snmf_cpu fmt::fmt OpenMP::OpenMP_CXX PkgConfig::OpenBLAS ${LAPACKE_LIBRARY}
          PkgConfig::Clp PkgConfig::Qhull ZLIB::ZLIB nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})

# The readers.
add_library(snmf_io STATIC)
target_link_libraries(snmf_io
  PUBLIC snmf_engine snmf_internal fmt::fmt nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX PNG::PNG PkgConfig::Icu
         PkgConfig::Archive ZLIB::ZLIB PkgConfig::Jpeg)
if(TARGET snmf_hdf5)
  target_link_libraries(snmf_io PUBLIC snmf_hdf5)
  set(left_out io/arrays/without_hdf5.cpp)
else()
  set(left_out io/arrays/hdf5.cpp io/arrays/hdf5_file.cpp io/arrays/matlab.cpp io/arrays/matlab_hdf5.cpp)
endif()
foreach(format bmp tiff webp)
  if(TARGET snmf_${format})
    target_link_libraries(snmf_io PUBLIC snmf_${format})
  else()
    list(APPEND left_out io/images/${format}.cpp)
  endif()
endforeach()
snmf_add_folders(snmf_io io io/arrays io/images io/tables io/text EXCEPT ${left_out})

# The floors above those.
add_library(snmf_host STATIC)
snmf_add_folders(snmf_host methods/baselines methods/study methods/survey results report jobs jobs/settings jobs/verify)
target_link_libraries(snmf_host
  PUBLIC snmf_io PkgConfig::OpenBLAS SQLiteCpp SQLite::SQLite3 Threads::Threads ${LAPACKE_LIBRARY})

# All of that, behind include/snmf, for other programs. It is shared, so that they need none of its dependencies' headers.
add_library(snmf_library SHARED $<TARGET_OBJECTS:snmf_engine> $<TARGET_OBJECTS:snmf_host>)
target_link_libraries(snmf_library PRIVATE snmf_host)
target_include_directories(snmf_library INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(snmf_library INTERFACE cxx_std_20)
set_target_properties(snmf_library PROPERTIES OUTPUT_NAME snmf EXPORT_NAME snmf
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
add_library(snmf::snmf ALIAS snmf_library)

add_executable(snmf)
snmf_add_folders(snmf cli)
file(RELATIVE_PATH configs_from_program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/snmf/configs)
target_compile_definitions(snmf PRIVATE SNMF_CONFIGS_FROM_PROGRAM="${configs_from_program}")
target_link_libraries(snmf PRIVATE snmf_host CLI11::CLI11)

if(MPI_CXX_FOUND)
  add_library(snmf_mpi MODULE core/mpi_network.cpp)
  target_link_libraries(snmf_mpi PRIVATE snmf_internal MPI::MPI_CXX)
  add_dependencies(snmf snmf_mpi)
endif()
