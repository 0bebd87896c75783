# The floors up to the engine. tests/check_layers.cmake has their order.
add_library(snmf_engine STATIC
  core/blas_buffers.cpp core/checks.cpp core/files.cpp core/hash.cpp core/json.cpp core/memory.cpp core/nearest.cpp
  core/sparse.cpp core/sparseness.cpp engine/certify.cpp engine/checkpoint.cpp engine/factorize.cpp engine/project.cpp
  engine/restart_loop.cpp engine/self_check.cpp engine/transform.cpp solve/backends.cpp solve/data_product.cpp
  solve/encoder.cpp solve/fold.cpp solve/line_scales.cpp solve/merger.cpp solve/nndsvd.cpp solve/nnls.cpp
  solve/plan.cpp solve/recheck.cpp solve/refiner.cpp solve/replacement.cpp solve/rescaled_start.cpp solve/restarts.cpp
  solve/scaled_data.cpp solve/shrinkage.cpp solve/solution.cpp solve/starts.cpp solve/typical_values.cpp
  solve/verdict_budget.cpp solve/waves.cpp uniqueness/anderson.cpp uniqueness/conclusion.cpp uniqueness/cone.cpp
  uniqueness/contenders.cpp uniqueness/judge.cpp uniqueness/local_test.cpp uniqueness/mixing.cpp uniqueness/polish.cpp
  uniqueness/referee.cpp uniqueness/restart_classifier.cpp uniqueness/restart_tally.cpp uniqueness/rivals.cpp
  uniqueness/structure.cpp uniqueness/witness.cpp)
target_include_directories(snmf_engine SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(snmf_engine
  PUBLIC snmf_api
  PRIVATE snmf_internal snmf_cpu fmt::fmt OpenMP::OpenMP_CXX PkgConfig::OpenBLAS ${LAPACKE_LIBRARY}
          PkgConfig::Clp nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

file(READ ${PROJECT_SOURCE_DIR}/configs/schema.json SNMF_SCHEMA_TEXT)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/configs/schema.json)
configure_file(jobs/settings/schema_text.cpp.in schema_text.cpp @ONLY)

# The readers.
add_library(snmf_io STATIC
  io/archive.cpp io/arrays/array.cpp io/arrays/idx.cpp io/arrays/matrix_market.cpp io/arrays/npy.cpp io/arrays/npz.cpp
  io/arrays/sparse_arrays.cpp io/arrays/ten_x.cpp io/csv.cpp io/dataset.cpp io/folder.cpp
  io/images/absent_decoders.cpp io/images/file_set.cpp io/images/image.cpp io/images/image_list.cpp
  io/images/image_set.cpp io/images/jpeg.cpp io/images/netpbm.cpp io/images/orientation.cpp io/images/png.cpp
  io/input.cpp io/label_matching.cpp io/labels.cpp io/limits.cpp io/lines.cpp io/loaded_matrix.cpp io/manifest.cpp
  io/negative.cpp io/tables/cell.cpp io/tables/decimal_mark.cpp io/tables/declared_layout.cpp io/tables/header.cpp
  io/tables/layout.cpp io/tables/left_out.cpp io/tables/odd_edge.cpp io/tables/records.cpp io/tables/rows.cpp
  io/tables/sample.cpp io/tables/scan.cpp io/tables/selection.cpp io/tables/table.cpp io/tables/totals.cpp
  io/text/corpus.cpp io/text/documents.cpp io/text/words.cpp io/unzipped.cpp)
target_link_libraries(snmf_io
  PUBLIC snmf_engine snmf_internal fmt::fmt nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX PNG::PNG PkgConfig::Icu
         PkgConfig::Archive ZLIB::ZLIB PkgConfig::Jpeg)
if(TARGET snmf_hdf5)
  target_sources(snmf_io PRIVATE io/arrays/hdf5.cpp io/arrays/hdf5_file.cpp io/arrays/matlab.cpp)
  target_link_libraries(snmf_io PUBLIC snmf_hdf5)
else()
  target_sources(snmf_io PRIVATE io/arrays/without_hdf5.cpp)
endif()
foreach(format bmp tiff webp)
  if(TARGET snmf_${format})
    target_sources(snmf_io PRIVATE io/images/${format}.cpp)
    target_link_libraries(snmf_io PUBLIC snmf_${format})
  endif()
endforeach()

# The floors above those.
add_library(snmf_host STATIC ${CMAKE_CURRENT_BINARY_DIR}/schema_text.cpp
  jobs/baseline.cpp jobs/certify.cpp jobs/compare.cpp jobs/context.cpp jobs/demo.cpp jobs/demo_faces.cpp
  jobs/factorize.cpp jobs/fit.cpp jobs/inputs.cpp jobs/inspect.cpp jobs/jobs.cpp jobs/project.cpp jobs/rank.cpp
  jobs/saved_model.cpp jobs/settings/job_config.cpp jobs/settings/schema.cpp jobs/simulation.cpp jobs/study.cpp
  jobs/study_grid.cpp jobs/topics.cpp jobs/transform.cpp jobs/witness.cpp methods/baselines/baselines.cpp
  methods/baselines/k_means.cpp methods/baselines/pca.cpp methods/study/coordinator.cpp methods/study/estimate.cpp
  methods/study/finding.cpp methods/study/messages.cpp methods/study/network.cpp methods/study/simulation.cpp
  methods/study/study_plan.cpp methods/study/unit.cpp methods/study/work_queue.cpp methods/study/worker_pool.cpp
  methods/survey/consensus.cpp methods/survey/recommendation.cpp methods/survey/survey.cpp report/chart.cpp
  report/figures.cpp report/markup.cpp report/methods.cpp report/montage.cpp report/page.cpp report/phase_map.cpp
  report/pictures.cpp report/reading.cpp report/report.cpp report/result_files.cpp report/scatter.cpp
  report/study_files.cpp report/survey_files.cpp report/svg.cpp report/table_files.cpp report/topic_sections.cpp
  report/verdict_section.cpp report/witness_figure.cpp results/checksum.cpp results/fit_store.cpp
  results/folder_lock.cpp results/output_folder.cpp results/store.cpp results/study_store.cpp results/topic_files.cpp
  results/verdict_files.cpp)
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

add_executable(snmf
  cli/bench_command.cpp cli/console.cpp cli/devices_command.cpp cli/examples.cpp cli/lean_start.cpp cli/main.cpp)
file(RELATIVE_PATH configs_from_program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/snmf/configs)
set_source_files_properties(cli/examples.cpp PROPERTIES COMPILE_DEFINITIONS SNMF_CONFIGS_FROM_PROGRAM="${configs_from_program}")
target_link_libraries(snmf PRIVATE snmf_host CLI11::CLI11)

if(MPI_CXX_FOUND)
  add_library(snmf_mpi MODULE methods/study/mpi_network.cpp)
  target_link_libraries(snmf_mpi PRIVATE snmf_internal MPI::MPI_CXX)
  add_dependencies(snmf snmf_mpi)
endif()
