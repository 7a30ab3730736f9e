find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 2.4 CONFIG REQUIRED)

# The build folder holds a whole package: the module, its stubs, and copies of the Python files.
set(package ${CMAKE_CURRENT_BINARY_DIR}/elsa)
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/elsa elsa/*.py elsa/py.typed)
foreach(file ${files})
    configure_file(elsa/${file} ${package}/${file} COPYONLY)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS NB_DOMAIN elsa ${sources})
target_link_libraries(_core PRIVATE elsa_cli)
set_target_properties(_core nanobind-static PROPERTIES UNITY_BUILD OFF)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})

add_custom_command(OUTPUT ${package}/_core/__init__.pyi ${package}/_core/ml.pyi ${package}/_core/tomography.pyi
    COMMAND ${Python_EXECUTABLE} -B -m nanobind.stubgen -q -i ${CMAKE_CURRENT_BINARY_DIR} -m elsa._core -r -O ${package}
        -p ${CMAKE_CURRENT_SOURCE_DIR}/stub_patterns.txt
    DEPENDS _core stub_patterns.txt)
add_custom_target(elsa_python ALL DEPENDS ${package}/_core/__init__.pyi)

if(SKBUILD)
    install(TARGETS _core LIBRARY DESTINATION elsa)
    install(TARGETS elsa elsa_ml LIBRARY DESTINATION elsa)
    install(DIRECTORY ${package}/_core DESTINATION elsa)
endif()
