# Installs the build into a fresh folder, builds a user's project against that, and runs it and the installed command.
function(run)
    execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${WORK} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE ${WORK})
file(MAKE_DIRECTORY ${WORK})
run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${WORK}/prefix)
run(${CMAKE_COMMAND} -S ${ROOT}/tests/install -B user -G ${GENERATOR} -DCMAKE_PREFIX_PATH=${WORK}/prefix
    -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_CXX_FLAGS=${FLAGS} -DEXAMPLES=${ROOT}/examples)
run(${CMAKE_COMMAND} --build user)
run(user/layers_alone)
run(prefix/bin/elsa simulate -o scan.h5 --size 32 --slices 2)
run(user/tomography scan.h5 clean.tif 3)
if(NOT EXISTS ${WORK}/clean.tif)
    message(FATAL_ERROR "the example wrote no volume")
endif()
