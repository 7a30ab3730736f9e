#pragma once

// What must hold on a device with memory of its own. Emulated.cpp checks it on the host, and Gpu.cpp on a GPU.

#include <string>

namespace elsa::test {

void checkTable(const std::string& device);
void checkRandomNetworks(const std::string& device);
void checkReplay(const std::string& device);
void checkFailedStep(const std::string& device);
void checkQueuedFit(const std::string& device);
void checkResidentArrays(const std::string& device);
void checkCustomLayer(const std::string& device);
void checkModelFiles(const std::string& device);
void checkMuon(const std::string& device);
void checkProjectors(const std::string& device);
void checkGridding(const std::string& device);
void checkSolvers(const std::string& device);
void checkRestoration(const std::string& device);
void checkCleaning(const std::string& device);
void checkPipeline(const std::string& device);

} // namespace elsa::test
