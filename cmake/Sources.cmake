# Most of the compiler's time goes into the same few library headers. So the sources of one folder are compiled as one
# unit, which takes about a third as long. SNMF_UNITY=OFF compiles each alone.

# Builds that share this folder also share their entries in a compiler cache.
set(SNMF_UNITS_DIR "$ENV{SNMF_UNITS_DIR}")
if(NOT SNMF_UNITS_DIR)
  set(SNMF_UNITS_DIR ${PROJECT_BINARY_DIR}/units)
endif()

# snmf_add_folders(TARGET FOLDER... [EXCEPT FILE...]) adds the .cpp files that lie directly in each folder.
function(snmf_add_folders target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" EXCEPT)
  list(TRANSFORM arg_EXCEPT PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  foreach(folder IN LISTS arg_UNPARSED_ARGUMENTS)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    list(REMOVE_ITEM sources "" ${arg_EXCEPT})
    if(SNMF_UNITY)
      set(text "")
      foreach(source IN LISTS sources)
        string(APPEND text "#include \"${source}\"  // NOLINT(bugprone-suspicious-include)\n")
      endforeach()
      string(SHA1 hash "${text}")
      string(MAKE_C_IDENTIFIER ${folder} name)
      # Clang's analyzer looks into included sources only under this file name, so CMake's own unity build will not do.
      set(sources ${SNMF_UNITS_DIR}/${hash}/UnifiedSource_${name}.cpp)
      file(CONFIGURE OUTPUT ${sources} CONTENT "${text}" @ONLY)
    endif()
    target_sources(${target} PRIVATE ${sources})
  endforeach()
endfunction()
