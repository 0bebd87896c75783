# The library behind include/snmf.
add_library(snmf_engine STATIC
  analysis/anderson.cpp analysis/census.cpp analysis/conclusion.cpp analysis/cone.cpp analysis/contenders.cpp
  analysis/examiner.cpp analysis/judge.cpp analysis/local_test.cpp
  analysis/mixing.cpp analysis/polish.cpp analysis/referee.cpp analysis/rivals.cpp
  analysis/solution.cpp analysis/structure.cpp analysis/witness.cpp
  engine/backends.cpp engine/certify.cpp engine/checks.cpp engine/factorize.cpp engine/job.cpp
  engine/checkpoint.cpp engine/hash.cpp engine/memory.cpp engine/nndsvd.cpp engine/plan.cpp engine/project.cpp
  engine/recheck.cpp engine/restarts.cpp engine/self_check.cpp engine/sparseness.cpp engine/starts.cpp
  engine/data_product.cpp engine/sparse.cpp engine/waves.cpp engine/scaled_data.cpp
  engine/encoder.cpp engine/nnls.cpp engine/transform.cpp
  engine/line_scales.cpp engine/merger.cpp engine/refiner.cpp engine/replacement.cpp engine/rescaled_start.cpp
  engine/blas_buffers.cpp engine/fold.cpp engine/shrinkage.cpp engine/typical_values.cpp)
target_include_directories(snmf_engine SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(snmf_engine
  PUBLIC snmf_api
  PRIVATE snmf_internal snmf_cpu fmt::fmt OpenMP::OpenMP_CXX PkgConfig::OpenBLAS ${LAPACKE_LIBRARY}
          PkgConfig::Clp nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

# The same for other programs. It is shared, so that they need none of its dependencies' headers.
add_library(snmf_library SHARED $<TARGET_OBJECTS:snmf_engine>)
target_link_libraries(snmf_library PRIVATE snmf_engine)
target_include_directories(snmf_library INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(snmf_library INTERFACE cxx_std_20)
set_target_properties(snmf_library PROPERTIES OUTPUT_NAME snmf EXPORT_NAME snmf
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
add_library(snmf::snmf ALIAS snmf_library)

file(READ ${PROJECT_SOURCE_DIR}/configs/schema.json SNMF_SCHEMA_TEXT)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/configs/schema.json)
configure_file(config/schema_text.cpp.in schema_text.cpp @ONLY)

# The readers.
add_library(snmf_io STATIC
  config/json.cpp
  io/archive.cpp io/array.cpp io/csv.cpp io/dataset.cpp io/files.cpp io/folder.cpp io/idx.cpp io/input.cpp
  io/label_matching.cpp io/labels.cpp io/limits.cpp io/lines.cpp io/loaded_matrix.cpp io/manifest.cpp
  io/matrix_market.cpp io/negative.cpp io/npy.cpp io/npz.cpp io/sparse_arrays.cpp io/ten_x.cpp io/unzipped.cpp
  io/images/absent_decoders.cpp io/images/file_set.cpp io/images/image.cpp io/images/image_list.cpp
  io/images/image_set.cpp io/images/jpeg.cpp io/images/netpbm.cpp io/images/orientation.cpp io/images/png.cpp
  io/tables/cell.cpp io/tables/decimal_mark.cpp io/tables/declared_layout.cpp io/tables/header.cpp
  io/tables/layout.cpp io/tables/left_out.cpp io/tables/odd_edge.cpp io/tables/records.cpp io/tables/rows.cpp
  io/tables/sample.cpp io/tables/scan.cpp io/tables/selection.cpp io/tables/table.cpp io/tables/totals.cpp
  text/corpus.cpp text/documents.cpp text/words.cpp)
target_link_libraries(snmf_io
  PUBLIC snmf_engine snmf_internal fmt::fmt nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX PNG::PNG PkgConfig::Icu
         PkgConfig::Archive ZLIB::ZLIB PkgConfig::Jpeg)
if(TARGET snmf_hdf5)
  target_sources(snmf_io PRIVATE io/hdf5.cpp io/hdf5_file.cpp io/matlab.cpp)
  target_link_libraries(snmf_io PUBLIC snmf_hdf5)
else()
  target_sources(snmf_io PRIVATE io/without_hdf5.cpp)
endif()
foreach(format bmp tiff webp)
  if(TARGET snmf_${format})
    target_sources(snmf_io PRIVATE io/images/${format}.cpp)
    target_link_libraries(snmf_io PUBLIC snmf_${format})
  endif()
endforeach()

# Configs, jobs, results and commands.
add_library(snmf_host STATIC
  ${CMAKE_CURRENT_BINARY_DIR}/schema_text.cpp
  config/job_config.cpp config/nearest.cpp config/schema.cpp
  survey/consensus.cpp survey/recommendation.cpp survey/survey.cpp
  report/reading.cpp report/survey_files.cpp report/table_files.cpp
  cli/bench_command.cpp cli/inspect_command.cpp cli/rank_command.cpp cli/saved_model.cpp cli/transform_command.cpp
  baselines/baselines.cpp baselines/k_means.cpp baselines/pca.cpp
  store/checksum.cpp store/store.cpp store/fit_store.cpp store/study_store.cpp
  study/agenda.cpp study/coordinator.cpp study/crew.cpp study/estimate.cpp study/finding.cpp
  study/messages.cpp
  study/network.cpp study/simulation.cpp study/study.cpp study/study_plan.cpp study/unit.cpp
  report/folder_lock.cpp report/montage.cpp report/output_folder.cpp report/phase_map.cpp report/result_files.cpp report/scatter.cpp
  report/study_files.cpp report/svg.cpp report/verdict_files.cpp report/chart.cpp report/figures.cpp
  report/markup.cpp report/methods.cpp report/page.cpp report/pictures.cpp report/report.cpp
  report/topic_files.cpp report/topic_sections.cpp report/verdict_section.cpp report/witness_figure.cpp
  cli/baseline_command.cpp cli/compare_command.cpp cli/fit.cpp cli/topics_command.cpp
  cli/certify_command.cpp cli/demo_command.cpp cli/demo_faces.cpp cli/devices_command.cpp
  cli/factorize_command.cpp cli/inputs.cpp cli/interrupt_guard.cpp cli/progress_line.cpp
  cli/project_command.cpp cli/simulation_command.cpp cli/study_command.cpp cli/witness_command.cpp)
target_link_libraries(snmf_host
  PUBLIC snmf_io PkgConfig::OpenBLAS SQLiteCpp SQLite::SQLite3 Threads::Threads ${LAPACKE_LIBRARY})

add_executable(snmf cli/main.cpp cli/examples.cpp cli/lean_start.cpp)
file(RELATIVE_PATH configs_from_program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/snmf/configs)
set_source_files_properties(cli/examples.cpp PROPERTIES COMPILE_DEFINITIONS SNMF_CONFIGS_FROM_PROGRAM="${configs_from_program}")
target_link_libraries(snmf PRIVATE snmf_host CLI11::CLI11)

if(MPI_CXX_FOUND)
  add_library(snmf_mpi MODULE study/mpi_network.cpp)
  target_link_libraries(snmf_mpi PRIVATE snmf_internal MPI::MPI_CXX)
  add_dependencies(snmf snmf_mpi)
endif()
