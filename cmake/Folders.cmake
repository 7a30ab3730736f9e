# What all of the project's own code is compiled with.
add_library(elsa_options INTERFACE)
target_include_directories(elsa_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(elsa_options INTERFACE $<$<COMPILE_LANGUAGE:CXX>:
    -Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare -fno-math-errno
    $<$<BOOL:${ELSA_WERROR}>:-Werror>>)
target_link_libraries(elsa_options INTERFACE fmt::fmt OpenMP::OpenMP_CXX)

# elsa_folder(<library> <folder> [LIBRARIES ...])
# Compiles the sources of a folder and of its detail/ as an object library, and links it into a shared library.
function(elsa_folder library folder)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "" LIBRARIES)
    string(REPLACE "/" "_" target "elsa_objects_${folder}")
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.cu ${folder}/detail/*.cpp)
    add_library(${target} OBJECT ${sources})
    target_link_libraries(${target} PUBLIC elsa_options ${arg_LIBRARIES})
    target_link_libraries(${library} PRIVATE $<BUILD_INTERFACE:${target}>)
endfunction()
