add_library(elsa_cli OBJECT Command.cpp Flags.cpp)
target_link_libraries(elsa_cli PUBLIC elsa elsa_options PRIVATE CLI11::CLI11)

add_executable(elsa_command Main.cpp)
target_link_libraries(elsa_command PRIVATE elsa_cli)
set_target_properties(elsa_command PROPERTIES OUTPUT_NAME elsa)

# What `./run COMMAND` builds first.
add_custom_target(elsa_product DEPENDS elsa_command)
if(elsa_has_cuda)
    add_dependencies(elsa_product elsa_cuda)
endif()
