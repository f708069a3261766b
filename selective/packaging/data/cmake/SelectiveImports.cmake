# Imported targets for the libraries of a package. Further arguments go to add_library().

function(_selective_import_shared name prefix file)
  add_library(${name} SHARED IMPORTED ${ARGN})
  set(soname "${file}")
  if(APPLE)
    set(soname "@rpath/${file}")
  endif()
  set_target_properties(${name} PROPERTIES
    IMPORTED_LOCATION "${prefix}/lib/${file}"
    IMPORTED_SONAME "${soname}"
    INTERFACE_INCLUDE_DIRECTORIES "${prefix}/include")
endfunction()

function(_selective_import_static name prefix)
  set(file libselective_runtime_static.a)
  # Through this target CMake learns to link as C++, and again when the archive changes.
  add_library(${name}_archive STATIC IMPORTED ${ARGN})
  set_target_properties(${name}_archive PROPERTIES
    IMPORTED_LOCATION "${prefix}/lib/${file}"
    IMPORTED_LINK_INTERFACE_LANGUAGES CXX)

  # Operators register themselves at start-up, so no symbol leads the linker to them: it must take
  # the whole archive. It must then drop what is unused, which refers to code that was left out.
  # These are link items, not link options, which old policies lose behind a static library.
  string(REGEX REPLACE "([\"$`\\\\])" "\\\\\\1" quoted "${prefix}/lib/${file}")
  if(CMAKE_GENERATOR MATCHES "Ninja")
    string(REPLACE "$" "$$" quoted "${quoted}")
  endif()
  set(items
    "-Wl,--whole-archive \"${quoted}\" -Wl,--no-whole-archive"
    "-Wl,--gc-sections,--exclude-libs,${file}"
    ${name}_archive)
  add_library(${name} INTERFACE IMPORTED ${ARGN})
  set_target_properties(${name} PROPERTIES
    INTERFACE_COMPILE_FEATURES cxx_std_17
    INTERFACE_INCLUDE_DIRECTORIES "${prefix}/include;${prefix}/include/pytorch"
    INTERFACE_LINK_LIBRARIES "${items}")
endfunction()
