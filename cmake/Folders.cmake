# What all of the project's own code is compiled with.
add_library(elsa_options INTERFACE)
target_include_directories(elsa_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(elsa_options INTERFACE $<$<COMPILE_LANGUAGE:CXX>:
    -Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare -fno-math-errno
    $<$<BOOL:${ELSA_WERROR}>:-Werror>>)
# GCC takes a source that is compiled with others for a header.
target_compile_options(elsa_options INTERFACE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
target_link_libraries(elsa_options INTERFACE fmt::fmt OpenMP::OpenMP_CXX)

# elsa_lightly(<target>)
# For code that only steers the work. It compiles much sooner, and no job is slower for it.
function(elsa_lightly target)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endfunction()

# elsa_folder(<library> <folder> [LIGHTLY] [LIBRARIES ...])
# Compiles the sources of a folder, with those of its detail/ and of the rows of its table, as an object library, and
# links it into a shared library.
function(elsa_folder library folder)
    cmake_parse_arguments(PARSE_ARGV 2 arg LIGHTLY "" LIBRARIES)
    string(REPLACE "/" "_" target "elsa_objects_${folder}")
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.cu ${folder}/detail/*.cpp
        ${folder}/formats/*.cpp ${folder}/stages/*.cpp ${folder}/kinds/*.cpp)
    add_library(${target} OBJECT ${sources})
    target_link_libraries(${target} PUBLIC elsa_options ${arg_LIBRARIES})
    target_link_libraries(${library} PRIVATE $<BUILD_INTERFACE:${target}>)
    if(arg_LIGHTLY)
        elsa_lightly(${target})
    endif()
    # Highway includes a kernel's file again for each instruction set.
    list(FILTER sources INCLUDE REGEX "(Kernels?\\.cpp|\\.cu)$")
    set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
