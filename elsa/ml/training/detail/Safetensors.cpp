#include "elsa/ml/training/detail/Safetensors.h"

#include "elsa/core/detail/Files.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Text.h"
#include "elsa/ml/training/detail/Json.h"

#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace elsa::ml::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

/// CRC-32 of the other metadata and then of the tensors, each as its name and its bytes, in the order of the names.
class Checksum {
public:
    explicit Checksum(const Metadata& metadata) {
        for (const auto& [key, value] : metadata)
            if (key != "checksum")
                add(key, value);
    }

    void add(std::string_view name, std::string_view bytes) {
        for (const std::string_view part : {name, bytes})
            if (!part.empty())
                value_ = crc32_z(value_, reinterpret_cast<const Bytef*>(part.data()), part.size());
    }

    std::string text() const { return format("{:08x}", value_); }

private:
    uLong value_ = 0;
};

} // namespace

template <class T>
std::string encodeSafetensors(Metadata metadata, const std::map<std::string, DataContainer<T>>& tensors) {
    Json header;
    Checksum checksum(metadata);
    std::string data;
    for (const auto& [name, tensor] : tensors) {
        const std::string_view bytes = asBytes(tensor.data(), tensor.size());
        header[name] = {{"dtype", sizeof(T) == 4 ? "F32" : "F64"},
                        {"shape", tensor.shape()},
                        {"data_offsets", {data.size(), data.size() + bytes.size()}}};
        checksum.add(name, bytes);
        data += bytes;
    }
    metadata["checksum"] = checksum.text();
    header["__metadata__"] = metadata;

    std::string text = dumpJson(header);
    const std::uint64_t length = roundUp(text.size(), 8);
    if (length > SafetensorsReader::maxHeaderBytes)
        fail("the model's graph and notes take {}, and a file may hold {} of them", formatBytes(length),
             formatBytes(SafetensorsReader::maxHeaderBytes));
    text.resize(length, ' ');
    return std::string(asBytes(&length, 1)) + text + data;
}

SafetensorsReader::SafetensorsReader(std::istream& file, std::uintmax_t size) : file_(file) {
    std::uint64_t length = 0;
    const std::string start = bytesOf({0, 9});
    std::memcpy(&length, start.data(), sizeof(length));
    if (start.back() != '{')
        fail("it is not a safetensors file");
    if (length > std::min<std::uint64_t>(size - 8, maxHeaderBytes))
        fail("it is truncated or damaged: its header claims {} bytes, the file has {}, and the limit is {}", length,
             size, maxHeaderBytes);

    const auto first = static_cast<Index>(8 + length);
    const auto available = static_cast<Index>(size) - first;
    const Json header = parseJson(bytesOf({8, first}));
    std::vector<std::pair<Index, Index>> spans;
    for (const auto& [name, value] : header.get_ref<const Json::object_t&>()) {
        if (name == "__metadata__") {
            metadata_ = value.get<Metadata>();
            continue;
        }
        const auto type = value.at("dtype").get<std::string>();
        if (type != "F32" && type != "F64")
            fail("the tensor '{}' has the type {}, expected F32 or F64", name, type);
        const Shape shape = integersFrom(value.at("shape"));
        const Index begin = integerFrom(value.at("data_offsets").at(0));
        const Index end = integerFrom(value.at("data_offsets").at(1));
        if (begin < 0 || begin > end || end > available || end - begin != elementCount(shape) * (type == "F32" ? 4 : 8))
            fail("it is truncated or damaged: the tensor '{}' of shape {} claims the bytes {}:{} of {}", name,
                 toString(shape), begin, end, available);
        entries_[name] = {shape, type == "F64", {first + begin, first + end}};
        spans.emplace_back(begin, end);
    }

    std::ranges::sort(spans);
    spans.emplace_back(available, available);
    for (Index covered = 0; const auto& [begin, end] : spans)
        if (std::exchange(covered, end) != begin)
            fail("it is damaged: its tensors overlap or leave gaps");
}

std::string SafetensorsReader::bytesOf(Range range) {
    std::string bytes(range.size(), '\0');
    if (!file_.seekg(range.begin).read(bytes.data(), range.size()))
        fail("it is truncated, or is not a safetensors file");
    return bytes;
}

void SafetensorsReader::verify() {
    if (!metadata_.contains("checksum"))
        return;
    Checksum checksum(metadata_);
    for (const auto& [name, entry] : entries_)
        checksum.add(name, bytesOf(entry.bytes));
    if (checksum.text() != metadata_.at("checksum"))
        fail("it is damaged: its content does not match its checksum");
}

void SafetensorsReader::require(const std::string& name, const Shape& shape) const {
    const auto found = entries_.find(name);
    if (found == entries_.end() || found->second.shape != shape)
        fail("its graph needs a tensor '{}' of shape {}, and the file has {}", name, toString(shape),
             found == entries_.end() ? "none" : toString(found->second.shape));
}

template <class T>
std::vector<T> SafetensorsReader::read(const std::string& name) {
    const Entry& entry = entries_.at(name);
    const std::string bytes = bytesOf(entry.bytes);
    std::vector<T> values(elementCount(entry.shape));
    const auto convert = [&](auto stored) {
        for (std::size_t i = 0; i < values.size(); ++i) {
            std::memcpy(&stored, &bytes[i * sizeof(stored)], sizeof(stored));
            if (std::isnan(stored) || std::abs(stored) > std::numeric_limits<T>::max())
                fail("the tensor '{}' holds a value that is not finite", name);
            values[i] = static_cast<T>(stored);
        }
    };
    entry.isDouble ? convert(0.0) : convert(0.0F);
    return values;
}

template std::string encodeSafetensors(Metadata, const std::map<std::string, DataContainer<float>>&);
template std::string encodeSafetensors(Metadata, const std::map<std::string, DataContainer<double>>&);
template std::vector<float> SafetensorsReader::read(const std::string&);
template std::vector<double> SafetensorsReader::read(const std::string&);

} // namespace elsa::ml::detail
