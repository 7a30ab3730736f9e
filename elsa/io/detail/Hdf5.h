#pragma once

#include "elsa/core/detail/Files.h"
#include "elsa/geometry/Scan.h"

#include <map>

namespace elsa::detail {

/// An HDF5 file, open for reading. Failures are `FileError`s that name it.
class Hdf5File {
public:
    explicit Hdf5File(const std::filesystem::path& path);

    bool has(const std::string& dataset) const;
    Shape shape(const std::string& dataset) const;
    /// All values of a dataset that is known to be small.
    std::vector<double> numbers(const std::string& dataset) const;
    /// A dataset's `units` attribute; empty if it has none.
    std::string unit(const std::string& dataset) const;
    /// A dataset of three axes, or of two that stand for `implied` (0 or 1) with size 1. It keeps the file open.
    Frames frames(const std::string& dataset, std::size_t implied) const;

private:
    struct Handle;
    std::shared_ptr<Handle> handle_;
};

struct Hdf5Dataset {
    std::string name;
    Shape shape;
    bool isDouble = false;
    std::map<std::string, std::string> texts = {};
    std::map<std::string, std::vector<double>> numbers = {};
};

/// Lays out contiguous datasets of floats or doubles, and returns the offset at which the caller writes each. HDF5
/// never writes the values, because it cannot close a file cleanly once the disk is full.
std::vector<std::uint64_t> layOutHdf5(AtomicFile& file, const std::vector<Hdf5Dataset>& datasets);

} // namespace elsa::detail
