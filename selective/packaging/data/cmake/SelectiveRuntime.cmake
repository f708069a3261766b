# selective_add_runtime(<name> MODELS <input>... [STATIC] [MODE typed|traced|safe] [TARGET <target>]
#                       [OPTIMIZE speed|size] [OPTIONS <argument>...] [DEPENDS <file or target>...])
#
# Adds a library target: a runtime that `selective` builds for the inputs as part of this build, and
# again when one changes. `selective package --cmake-dir` prints the folder of this file.

include_guard(GLOBAL)
if(CMAKE_VERSION VERSION_LESS 3.21)
  message(FATAL_ERROR "selective_add_runtime needs CMake 3.21 or later.")
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.21)
include("${CMAKE_CURRENT_LIST_DIR}/SelectiveImports.cmake")

# The target of `selective build` for the platform that this project is being built for.
function(_selective_default_target result)
  set(android_arm64-v8a android-arm64)
  set(android_armeabi-v7a android-armv7)
  set(android_x86_64 android-x86_64)
  if(ANDROID)
    set(target "${android_${CMAKE_ANDROID_ARCH_ABI}}")
  elseif(IOS AND CMAKE_OSX_SYSROOT MATCHES "[Ss]imulator")
    set(target ios-simulator)
  elseif(IOS)
    set(target ios-arm64)
  elseif(NOT CMAKE_CROSSCOMPILING)
    set(target host)
  elseif(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    set(target linux-aarch64)
  else()
    set(target "")
  endif()
  if(NOT target)
    message(FATAL_ERROR "selective has no target for ${CMAKE_SYSTEM_NAME} on "
      "${CMAKE_SYSTEM_PROCESSOR}. Give selective_add_runtime one of your own with TARGET.")
  endif()
  set(${result} "${target}" PARENT_SCOPE)
endfunction()

function(selective_add_runtime name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC" "MODE;OPTIMIZE;TARGET" "MODELS;OPTIONS;DEPENDS")
  if(DEFINED arg_UNPARSED_ARGUMENTS OR NOT DEFINED arg_MODELS)
    message(FATAL_ERROR "Usage: selective_add_runtime(<name> MODELS <input>... [STATIC] "
      "[MODE typed|traced|safe] [TARGET <target>] [OPTIMIZE speed|size] "
      "[OPTIONS <argument>...] [DEPENDS <file>...])")
  endif()
  if(arg_STATIC AND APPLE)
    message(FATAL_ERROR "A CMake package for iOS or macOS has no static library. Leave out STATIC.")
  endif()
  find_program(SELECTIVE_EXECUTABLE selective REQUIRED NO_CMAKE_FIND_ROOT_PATH
    DOC "The selective command")
  if(NOT DEFINED arg_TARGET)
    _selective_default_target(arg_TARGET)
  endif()

  set(inputs "")
  set(files "")
  foreach(input IN LISTS arg_MODELS)
    string(REGEX MATCH "^(@?)(.+)$" unused "${input}")
    set(list_sign "${CMAKE_MATCH_1}")
    get_filename_component(path "${CMAKE_MATCH_2}" ABSOLUTE)
    list(APPEND inputs "${list_sign}${path}")
    list(APPEND files "${path}")
  endforeach()
  if(DEFINED arg_MODE)
    list(APPEND arg_OPTIONS --mode "${arg_MODE}")
  endif()
  if(DEFINED arg_OPTIMIZE)
    list(APPEND arg_OPTIONS --optimize "${arg_OPTIMIZE}")
  endif()
  set(selective "${SELECTIVE_EXECUTABLE}")
  if(CMAKE_ANDROID_NDK)
    list(PREPEND selective "${CMAKE_COMMAND}" -E env "ANDROID_NDK_HOME=${CMAKE_ANDROID_NDK}")
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.selective")
  set(prefix "${folder}/package")
  # CMake insists that an imported target's include folders exist.
  file(MAKE_DIRECTORY "${prefix}/include/pytorch")
  if(arg_STATIC)
    set(library libselective_runtime_static.a)
    set(package_options "")
    _selective_import_static(${name} "${prefix}" GLOBAL)
    # These flags are known only once the runtime is built, so the compiler reads them from files.
    set_target_properties(${name} PROPERTIES
      INTERFACE_COMPILE_OPTIONS "@${prefix}/share/selective/static-compile.rsp"
      INTERFACE_LINK_OPTIONS "@${prefix}/share/selective/static-link.rsp"
      INTERFACE_LINK_DIRECTORIES "${prefix}/lib")
  else()
    set(library "libselective_runtime${CMAKE_SHARED_LIBRARY_SUFFIX}")
    set(package_options --shared-only)
    _selective_import_shared(${name} "${prefix}" "${library}" GLOBAL)
  endif()

  # A stamp stands for the outputs, which keep their dates when they come out the same.
  add_custom_command(
    OUTPUT "${folder}/stamp"
    BYPRODUCTS "${prefix}/lib/${library}" "${prefix}/include/selective_runtime.h"
    COMMAND ${selective} package --depfile "${folder}/stamp.d" ${inputs}
    COMMAND ${selective} build ${inputs} --target "${arg_TARGET}" ${arg_OPTIONS} -o "${folder}/build"
    COMMAND ${selective} package "${folder}/build" --format cmake ${package_options} -o "${prefix}"
    COMMAND "${CMAKE_COMMAND}" -E touch "${folder}/stamp"
    DEPENDS ${files} ${arg_DEPENDS} "${SELECTIVE_EXECUTABLE}"
    DEPFILE "${folder}/stamp.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Building the PyTorch runtime ${name}"
    USES_TERMINAL
    VERBATIM)
  add_custom_target(${name}_build DEPENDS "${folder}/stamp")
  add_dependencies(${name} ${name}_build)
  set(${name}_PACKAGE_DIR "${prefix}" PARENT_SCOPE)
endfunction()

cmake_policy(POP)
