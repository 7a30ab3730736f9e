#include "elsa/ml/onnx/detail/Wire.h"

#include "elsa/core/Error.h"
#include "elsa/core/detail/Files.h"

namespace elsa::ml::detail::onnx {
namespace {

/// The low three bits of a field's key.
enum WireType { Varint = 0, Fixed64 = 1, Sized = 2, Fixed32 = 5 };

[[noreturn]] void damaged() {
    throw InputError("it is truncated, damaged, or not an ONNX file");
}

std::string_view take(std::string_view& bytes, std::uint64_t count) {
    if (count > bytes.size())
        damaged();
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
}

/// Seven bits a byte, the lowest first; the top bit says that more follow.
std::uint64_t takeVarint(std::string_view& bytes) {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        const auto byte = static_cast<unsigned char>(take(bytes, 1)[0]);
        value |= std::uint64_t{byte & 0x7fU} << shift;
        if (byte < 0x80)
            return value;
    }
    damaged();
}

void putVarint(std::string& bytes, std::uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        bytes += static_cast<char>(value | 0x80);
    bytes += static_cast<char>(value);
}

} // namespace

MessageReader::MessageReader(std::string_view bytes) {
    while (!bytes.empty()) {
        const std::uint64_t key = takeVarint(bytes);
        const std::uint64_t type = key & 7;
        if (type == Varint) {
            const std::string_view before = bytes;
            takeVarint(bytes);
            fields_.push_back({key >> 3, before.substr(0, before.size() - bytes.size())});
        } else if (type == Sized || type == Fixed32 || type == Fixed64) {
            const std::uint64_t length = type == Sized ? takeVarint(bytes) : type == Fixed32 ? 4 : 8;
            fields_.push_back({key >> 3, take(bytes, length)});
        } else {
            damaged();
        }
    }
}

std::vector<std::string_view> MessageReader::texts(FieldNumber number) const {
    std::vector<std::string_view> values;
    for (const Field& field : fields_)
        if (field.number == number.value)
            values.push_back(field.payload);
    return values;
}

std::string_view MessageReader::text(FieldNumber number) const {
    const auto values = texts(number);
    return values.empty() ? "" : values.back();
}

/// One number is laid out as a packed list of one.
template <class T>
std::vector<T> MessageReader::numbers(FieldNumber number) const {
    std::vector<T> values;
    for (std::string_view payload : texts(number))
        while (!payload.empty()) {
            if constexpr (std::is_integral_v<T>)
                values.push_back(static_cast<T>(takeVarint(payload)));
            else
                take(payload, sizeof(T)).copy(reinterpret_cast<char*>(&values.emplace_back()), sizeof(T));
        }
    return values;
}

template std::vector<Index> MessageReader::numbers(FieldNumber) const;
template std::vector<float> MessageReader::numbers(FieldNumber) const;
template std::vector<double> MessageReader::numbers(FieldNumber) const;

MessageWriter& MessageWriter::add(FieldNumber number, std::string_view text) {
    putVarint(bytes, number.value << 3 | Sized);
    putVarint(bytes, text.size());
    bytes += text;
    return *this;
}

MessageWriter& MessageWriter::addInteger(FieldNumber number, Index value) {
    putVarint(bytes, number.value << 3 | Varint);
    putVarint(bytes, value);
    return *this;
}

MessageWriter& MessageWriter::addFloat(FieldNumber number, double value) {
    const auto single = static_cast<float>(value);
    putVarint(bytes, number.value << 3 | Fixed32);
    bytes += elsa::detail::asBytes(&single, 1);
    return *this;
}

} // namespace elsa::ml::detail::onnx
