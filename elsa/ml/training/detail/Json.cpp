#include "elsa/ml/training/detail/Json.h"

#include "elsa/core/detail/Text.h"
#include "elsa/ml/training/detail/JsonText.h"

#include <algorithm>

namespace elsa::ml::detail {

Json parseJson(const std::string& text) {
    // Depth is counted here: the parser's own callback takes quadratic time on long lists.
    constexpr int maxDepth = 16;
    int depth = 0;
    bool quoted = false;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const char c = text[i];
        i += c == '\\' ? 1 : 0;
        quoted ^= c == '"';
        depth += quoted ? 0 : (c == '[' || c == '{') - (c == ']' || c == '}');
        if (depth > maxDepth)
            fail("its JSON is nested more than {} deep", maxDepth);
    }
    return Json::parse(text);
}

std::string dumpJson(const Json& json) {
    try {
        return json.dump();
    } catch (const Json::type_error&) {
        fail("names and notes must be UTF-8 text to be saved");
    }
}

Index integerFrom(const Json& json) {
    if (!json.is_number_integer() || (json.is_number_unsigned() && json.get<Index>() < 0))
        fail("expected an integer, got another {}", json.type_name());
    return json.get<Index>();
}

std::vector<Index> integersFrom(const Json& json) {
    std::vector<Index> values;
    for (const Json& entry : json.get_ref<const Json::array_t&>())
        values.push_back(integerFrom(entry));
    return values;
}

Json toJson(const Config& config) {
    Json json = Json::object();
    for (const auto& [key, value] : config.values())
        std::visit([&](const auto& plainValue) { json[key] = plainValue; }, value);
    return json;
}

Config configFrom(const Json& json) {
    Config config;
    for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
        if (value.is_boolean())
            config.set(key, value.get<bool>());
        else if (value.is_string())
            config.set(key, value.get<std::string>());
        else if (value.is_number_float())
            config.set(key, value.get<double>());
        else if (!value.is_array())
            config.set(key, integerFrom(value));
        else if (std::ranges::any_of(value, &Json::is_number_float))
            config.set(key, value.get<std::vector<double>>());
        else
            config.set(key, integersFrom(value));
    }
    return config;
}

std::string asciiJson(const Config& config) {
    return toJson(config).dump(-1, ' ', true, Json::error_handler_t::replace);
}

std::string toCbor(const Config& config) {
    std::string bytes;
    Json::to_cbor(toJson(config), bytes);
    return bytes;
}

Config fromCbor(std::string_view bytes) {
    return configFrom(Json::from_cbor(bytes));
}

} // namespace elsa::ml::detail
