#pragma once

// The wire format of Protocol Buffers. Google's library is not linked for it, because its copy would clash with those
// of onnx and ONNX Runtime in one Python process, and it would bring a hundred more shared libraries.

#include "elsa/core/Shape.h"

#include <string_view>

namespace elsa::ml::detail::onnx {

/// A field's number, from any of the enumerations in Fields.h.
struct FieldNumber {
    template <class Enum>
    FieldNumber(Enum field) : value(static_cast<std::uint64_t>(field)) {}
    std::uint64_t value;
};

/// One message, whose fields are looked up by number. It views its bytes. Damage is an `InputError`.
class MessageReader {
public:
    explicit MessageReader(std::string_view bytes);

    std::vector<std::string_view> texts(FieldNumber number) const;
    /// Of a repeated field the last counts, and a missing one is empty.
    std::string_view text(FieldNumber number) const;
    MessageReader message(FieldNumber number) const { return MessageReader(text(number)); }

    /// A repeated field of `Index`, float or double, packed or not.
    template <class T>
    std::vector<T> numbers(FieldNumber number) const;

    template <class T = Index>
    T number(FieldNumber field, T otherwise = 0) const {
        const std::vector<T> values = numbers<T>(field);
        return values.empty() ? otherwise : values.back();
    }

private:
    struct Field {
        std::uint64_t number;
        std::string_view payload;
    };
    std::vector<Field> fields_;
};

class MessageWriter {
public:
    MessageWriter& add(FieldNumber number, std::string_view text);
    MessageWriter& add(FieldNumber number, const MessageWriter& inner) { return add(number, inner.bytes); }
    MessageWriter& addInteger(FieldNumber number, Index value);
    MessageWriter& addFloat(FieldNumber number, double value);

    std::string bytes;
};

} // namespace elsa::ml::detail::onnx
