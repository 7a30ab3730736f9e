find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(fmt 11 CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(nlohmann_json 3.11 CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(HighFive CONFIG REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(PNG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)

if(ELSA_WITH_DNNL)
    find_package(dnnl 3 CONFIG REQUIRED)
endif()

# FFTW exports no target for its float library.
find_path(FFTW_INCLUDE_DIR fftw3.h REQUIRED)
find_library(FFTW_FLOAT_LIBRARY fftw3f REQUIRED)
add_library(FFTW::Float UNKNOWN IMPORTED)
set_target_properties(FFTW::Float PROPERTIES
    IMPORTED_LOCATION ${FFTW_FLOAT_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${FFTW_INCLUDE_DIR})
