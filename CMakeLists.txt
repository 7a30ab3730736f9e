cmake_minimum_required(VERSION 3.25)
project(elsa VERSION 0.1.0 DESCRIPTION "Learned CT reconstruction" LANGUAGES C CXX)

option(ELSA_WITH_DNNL "Build the oneDNN backend; without it, models run on the slow reference backend" ON)
option(ELSA_BUILD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(ELSA_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF) # Scanning breaks ccache and clang-tidy.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(GNUInstallDirs)
set(CMAKE_INSTALL_RPATH "$ORIGIN" "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

include(cmake/Dependencies.cmake)
include(cmake/Folders.cmake)

add_subdirectory(elsa)
add_subdirectory(tools)
include(cmake/Install.cmake)

if(ELSA_BUILD_TESTS)
    enable_testing()
    add_subdirectory(examples)
    add_subdirectory(benchmarks)
    add_subdirectory(tests)
endif()
