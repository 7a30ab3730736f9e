#include "elsa/settings/detail/Setting.h"

#include <algorithm>

namespace elsa::detail {

bool Setting::isFor(Task task) const {
    return std::ranges::count(tasks, task) > 0;
}

std::optional<std::string> moreText(const CleaningOptions& options, const std::string& name) {
    const auto found = std::ranges::find_if(options.more, [&](const auto& entry) { return entry.first == name; });
    return found != options.more.end() ? std::optional(found->second) : std::nullopt;
}

void Settings::under(const char* heading, Scope scope) {
    heading_ = heading;
    scope_ = scope;
}

void Settings::add(const char* name, const char* value, Kind kind, const std::string& help, decltype(Setting::set) set,
                   decltype(Setting::get) get) {
    rows.push_back({name, heading_, value, help, kind, scope_, tasks_, std::move(set), std::move(get)});
}

void Settings::more(const char* name, const char* value, Kind kind, const std::string& help) {
    add(
        name, value, kind, help,
        [=](Request& request, const std::string& text) { request.scan().cleaning.more.emplace_back(name, text); },
        [=](const Request& request) { return textsOf(moreText(request.scan().cleaning, name)); });
}

} // namespace elsa::detail
