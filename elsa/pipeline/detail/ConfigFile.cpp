#include "elsa/core/Version.h"
#include "elsa/core/detail/Logging.h"
#include "elsa/core/detail/OpenFile.h"
#include "elsa/pipeline/detail/Settings.h"

// A broken table header fails one of toml++'s assertions, which NDEBUG would turn into an assumption. With neither, its
// parser goes on to the proper error.
#undef NDEBUG
#define TOML_ASSERT(condition) static_assert(true)
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>
#include <tuple>

namespace elsa::detail {
namespace {

using Kind = Setting::Kind;

std::string textOf(const toml::node& value) {
    if (value.is_string())
        return value.as_string()->get();
    if (value.is_boolean())
        return value.as_boolean()->get() ? "true" : "false";
    if (value.is_integer())
        return std::to_string(value.as_integer()->get());
    if (!value.is_floating_point())
        fail("expected a number, a text in quotes, true or false");
    return format("{}", value.as_floating_point()->get());
}

std::vector<std::string> textsOf(const toml::node& value, Kind kind) {
    if (!value.is_array())
        return {textOf(value)};
    std::vector<std::string> texts;
    for (const toml::node& entry : *value.as_array())
        texts.push_back(textOf(entry));
    if (kind != Kind::Paths && texts.size() != 2)
        fail("expected one value, or two for a range");
    return kind == Kind::Paths ? texts : std::vector{texts[0] + ":" + texts[1]};
}

/// A table is only a heading, but one named after a command is for that command alone.
void collect(const toml::table& table, Task task, const std::string& file, Arguments& arguments) {
    for (const auto& [key, value] : table) {
        std::string name = lowerCase(std::string(key.str()));
        std::ranges::replace(name, '_', '-');
        if (value.is_table()) {
            if (name != (task == Task::Denoise ? "reconstruct" : "denoise"))
                collect(*value.as_table(), task, file, arguments);
            continue;
        }
        const auto line = value.source().begin.line;
        const auto setting =
            std::ranges::find_if(settings(), [&](const Setting& row) { return row.name == name && row.isFor(task); });
        if (std::ranges::count(settings(), name, &Setting::name) == 0 || name == "config")
            fail<FileError>("{}: line {}: '{:.40}' is not a setting; the keys are the flags of --help", file, line,
                            key.str());
        if (setting == settings().end()) {
            debug("{}: line {}: {} is for another command", file, line, name);
            continue;
        }
        try {
            if (!arguments.emplace(name, textsOf(value, setting->kind)).second)
                fail("is given twice");
            Request trial(task);
            for (const std::string& text : arguments[name])
                setting->set(trial, text);
        } catch (const InputError& error) {
            fail<FileError>("{}: line {}: {}: {}", file, line, name, error.what());
        }
    }
}

/// So that the config can be used from any folder.
std::string absolute(const std::string& name) {
    std::error_code error;
    const auto path = std::filesystem::absolute(name, error);
    return error ? name : path.lexically_normal().string();
}

} // namespace

Arguments readConfig(const std::filesystem::path& path, Task task) {
    Arguments arguments;
    try {
        // toml++ has undefined behaviour for a character such as ° outside a text, so a copy without any goes first.
        const std::string text = readText(path, 1 << 20);
        std::string plain = text;
        std::ranges::replace_if(plain, [](char c) { return (c & 0x80) != 0; }, '?');
        std::ignore = toml::parse(plain);
        collect(toml::parse(text), task, path.string(), arguments);
    } catch (const toml::parse_error& error) {
        fail<FileError>("{}: line {} is not TOML, as in center = 131.25 or filter = \"hann\": {}", path.string(),
                        error.source().begin.line, error.description());
    }
    return arguments;
}

std::string configText(const Arguments& arguments) {
    toml::table table;
    for (const auto& [name, texts] : arguments) {
        const Kind kind = std::ranges::find(settings(), name, &Setting::name)->kind;
        const std::string& text = texts[0];
        const auto number = parseNumber(text);
        std::error_code error;
        toml::array paths;
        for (const std::string& each : kind == Kind::Paths ? texts : std::vector<std::string>())
            paths.push_back(absolute(each));
        if (kind == Kind::Paths)
            table.insert(name, paths);
        else if (kind == Kind::Flag)
            table.insert(name, text == "true");
        else if (kind == Kind::Integer && std::abs(*number) < 1e18)
            table.insert(name, parseWhole(text));
        else if (number && (kind == Kind::Number || kind == Kind::NumberOrAuto))
            table.insert(name, *number);
        else
            table.insert(name, kind == Kind::Path || (kind == Kind::Angles && std::filesystem::exists(text, error))
                                   ? absolute(text)
                                   : text);
    }
    std::ostringstream text;
    text << "# For --config. Written by elsa " << version() << ".\n" << table << '\n';
    return text.str();
}

} // namespace elsa::detail
