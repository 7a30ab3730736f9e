#pragma once

#include "elsa/core/Shape.h"

#include <map>
#include <string>
#include <variant>
#include <vector>

namespace elsa::ml {

/// Named plain values: a layer's options as a model file stores them, or notes that travel with a model.
class Config {
public:
    using Value = std::variant<bool, Index, double, std::string, std::vector<Index>, std::vector<double>>;

    Config() = default;
    Config(std::initializer_list<std::pair<const std::string, Value>> values);

    /// Numbers must be finite.
    void set(const std::string& key, Value value);
    bool contains(const std::string& key) const { return values_.contains(key); }

    /// These throw `InputError` if the key is missing or holds another type. An integer is a number too.
    bool flag(const std::string& key) const;
    Index integer(const std::string& key) const;
    double number(const std::string& key) const;
    std::string text(const std::string& key) const;
    std::vector<Index> integers(const std::string& key) const;
    std::vector<double> numbers(const std::string& key) const;

    const std::map<std::string, Value>& values() const { return values_; }

private:
    std::map<std::string, Value> values_;
};

} // namespace elsa::ml
