# `./run NAME` builds and runs one of these.
foreach(example classifier custom_layer supervised_denoising)
    add_executable(${example} ${example}.cpp)
    target_link_libraries(${example} PRIVATE elsa::ml)
endforeach()

foreach(example demo tomography_denoising)
    add_executable(${example} ${example}.cpp)
    target_link_libraries(${example} PRIVATE elsa::elsa)
endforeach()
