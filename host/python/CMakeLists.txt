# The wheel: the extension, with the command, its modules and the configs beside it.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS module.cpp outcome.cpp)
target_link_libraries(_core PRIVATE snmf_host)

# Where pip puts cuBLAS 13 and 12. The system's own is found otherwise.
if(TARGET snmf_cuda)
  set_property(TARGET snmf_cuda PROPERTY INSTALL_RPATH "$ORIGIN/../nvidia/cu13/lib;$ORIGIN/../nvidia/cublas/lib")
  snmf_finds_cublas(snmf_cuda)
endif()

foreach(target _core snmf snmf_cuda snmf_mpi)
  if(TARGET ${target})
    install(TARGETS ${target} DESTINATION snmf)
  endif()
endforeach()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/configs DESTINATION snmf)
