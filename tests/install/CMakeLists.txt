# A user's project, outside the tree. It knows elsa only through its installed package.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)

find_package(elsa 0.1 REQUIRED)
add_executable(layers_alone ${EXAMPLES}/custom_layer.cpp)
target_link_libraries(layers_alone PRIVATE elsa::ml)
add_executable(tomography ${EXAMPLES}/tomography_denoising.cpp)
target_link_libraries(tomography PRIVATE elsa::elsa)
