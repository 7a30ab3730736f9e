add_executable(gpu_benchmark Benchmark.cpp)
target_link_libraries(gpu_benchmark PRIVATE elsa::elsa)
