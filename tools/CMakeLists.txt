add_library(elsa_cli OBJECT Command.cpp Flags.cpp)
target_link_libraries(elsa_cli PUBLIC elsa elsa_options PRIVATE CLI11::CLI11)
elsa_lightly(elsa_cli)

add_executable(elsa_command Main.cpp)
target_link_libraries(elsa_command PRIVATE elsa_cli)
set_target_properties(elsa_command PROPERTIES OUTPUT_NAME elsa)
