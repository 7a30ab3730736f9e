#include "elsa/ml/graph/Config.h"

#include "elsa/ml/graph/detail/Common.h"

#include <algorithm>
#include <cmath>

namespace elsa::ml {
namespace {

template <class T>
const T* find(const Config& config, const std::string& key) {
    if (!config.contains(key))
        detail::fail("the entry '{}' is missing", key);
    return std::get_if<T>(&config.values().at(key));
}

template <class T>
T get(const Config& config, const std::string& key, const char* expected) {
    const T* value = find<T>(config, key);
    if (value == nullptr)
        detail::fail("the entry '{}' is not {}", key, expected);
    return *value;
}

} // namespace

Config::Config(std::initializer_list<std::pair<const std::string, Value>> values) {
    for (const auto& [key, value] : values)
        set(key, value);
}

void Config::set(const std::string& key, Value value) {
    const auto finite = [](double number) { return std::isfinite(number); };
    const auto* one = std::get_if<double>(&value);
    const auto* many = std::get_if<std::vector<double>>(&value);
    if ((one != nullptr && !finite(*one)) || (many != nullptr && !std::ranges::all_of(*many, finite)))
        detail::fail("the entry '{}' must be finite", key);
    values_[key] = std::move(value);
}

bool Config::flag(const std::string& key) const {
    return get<bool>(*this, key, "true or false");
}

Index Config::integer(const std::string& key) const {
    return get<Index>(*this, key, "an integer");
}

double Config::number(const std::string& key) const {
    const auto* whole = find<Index>(*this, key);
    return whole != nullptr ? static_cast<double>(*whole) : get<double>(*this, key, "a number");
}

std::string Config::text(const std::string& key) const {
    return get<std::string>(*this, key, "text");
}

std::vector<Index> Config::integers(const std::string& key) const {
    return get<std::vector<Index>>(*this, key, "a list of integers");
}

std::vector<double> Config::numbers(const std::string& key) const {
    if (const auto* whole = find<std::vector<Index>>(*this, key))
        return {whole->begin(), whole->end()};
    return get<std::vector<double>>(*this, key, "a list of numbers");
}

} // namespace elsa::ml
