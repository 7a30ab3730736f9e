#pragma once

#include "elsa/core/DataContainer.h"
#include "elsa/ml/graph/detail/Common.h"

#include <istream>
#include <map>
#include <string>

namespace elsa::ml::detail {

using Metadata = std::map<std::string, std::string>;

/// The whole file. It adds the entry "checksum" to the metadata.
template <class T>
std::string encodeSafetensors(Metadata metadata, const std::map<std::string, DataContainer<T>>& tensors);

/// A safetensors file of float or double. Errors are `InputError`s that leave out the file's name.
class SafetensorsReader {
public:
    static constexpr std::uint64_t maxHeaderBytes = 16 << 20;

    /// Reads the header alone, and checks that its tensors fill the rest of the file exactly.
    SafetensorsReader(std::istream& file, std::uintmax_t size);

    const Metadata& metadata() const { return metadata_; }
    std::size_t count() const { return entries_.size(); }

    /// Reads all data, and compares them with the checksum if the file has one.
    void verify();
    /// Refuses a tensor that is missing or has another shape.
    void require(const std::string& name, const Shape& shape) const;
    /// Refuses values that are not finite as a `T`.
    template <class T>
    std::vector<T> read(const std::string& name);

private:
    struct Entry {
        Shape shape;
        bool isDouble = false;
        Range bytes;
    };

    std::string bytesOf(Range range);

    std::istream& file_;
    Metadata metadata_;
    std::map<std::string, Entry> entries_;
};

} // namespace elsa::ml::detail
