# `cmake --install` and `cpack`. Every path is relative, so the installed tree can be moved.
include(CMakePackageConfigHelpers)

file(RELATIVE_PATH libraries_from_program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET snmf APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${libraries_from_program}")
install(TARGETS snmf COMPONENT snmf)
install(TARGETS snmf_library EXPORT snmf COMPONENT snmf)
install(DIRECTORY include/snmf TYPE INCLUDE COMPONENT snmf)
install(DIRECTORY configs DESTINATION ${CMAKE_INSTALL_DATADIR}/snmf COMPONENT snmf)
install(DIRECTORY docs TYPE DOC COMPONENT snmf)
install(FILES README.md CHANGELOG.md TYPE DOC COMPONENT snmf)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/snmf)
install(EXPORT snmf NAMESPACE snmf:: FILE snmfConfig.cmake DESTINATION ${package_folder} COMPONENT snmf)
write_basic_package_version_file(snmfConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/snmfConfigVersion.cmake DESTINATION ${package_folder} COMPONENT snmf)

# The modules are packages of their own, so that the main one needs neither CUDA nor MPI.
foreach(module cuda mpi)
  if(TARGET snmf_${module})
    install(TARGETS snmf_${module} DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT ${module})
    string(TOUPPER ${module} name)
    set(CPACK_DEBIAN_${name}_PACKAGE_DEPENDS "snmf (= ${PROJECT_VERSION})")
  endif()
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The snmf project")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEB_COMPONENT_INSTALL ON)
  set(CPACK_DEBIAN_SNMF_PACKAGE_NAME snmf)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # cuBLAS often comes from no package.
  set(CPACK_DEBIAN_CUDA_PACKAGE_SHLIBDEPS OFF)
  include(CPack)
endif()
