#pragma once

#include "elsa/core/detail/Files.h"
#include "elsa/io/VolumeFile.h"

namespace elsa::detail {

/// Takes the slices of a volume, in order, into a file that outlives it.
class VolumeFormat {
public:
    virtual ~VolumeFormat() = default;
    virtual void write(const DataContainer<float>& slice) = 0;
    virtual void close() {}
};

/// `description` is a JSON object with the shape and the notes.
std::unique_ptr<VolumeFormat> startTiff(AtomicFile& file, const Shape& shape, const std::string& description,
                                        std::optional<double> voxelSize);

} // namespace elsa::detail
