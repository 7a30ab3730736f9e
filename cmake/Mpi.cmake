# MPI is optional. Sets elsa_has_mpi if its C library is found.
set(elsa_has_mpi OFF)
if(NOT ELSA_WITH_MPI)
    return()
endif()

find_package(MPI 3 QUIET COMPONENTS C)
if(MPI_C_FOUND)
    set(elsa_has_mpi ON)
    # Older MPIs declare C++ bindings, which lie in another library.
    target_compile_definitions(MPI::MPI_C INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
else()
    message(STATUS "elsa is built without MPI, so it runs as one rank only")
endif()
