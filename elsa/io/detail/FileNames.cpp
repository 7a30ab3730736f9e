#include "elsa/io/detail/FileNames.h"

#include "elsa/core/detail/Logging.h"

#include <glob.h>

#include <algorithm>
#include <set>

namespace elsa::detail {
namespace {

namespace fs = std::filesystem;

constexpr const char* digits = "0123456789";

/// The texts between the numbers of a name, and the numbers without their leading zeros.
struct NameParts {
    explicit NameParts(const fs::path& path) {
        const std::string name = lowerCase(isTiff(path) ? (path.parent_path() / path.stem()).string() : path.string());
        for (std::size_t at = 0; at < name.size();) {
            const std::size_t begin = std::min(name.find_first_of(digits, at), name.size());
            const std::size_t end = std::min(name.find_first_not_of(digits, begin), name.size());
            const std::size_t first = std::min(name.find_first_not_of('0', begin), end);
            pieces.emplace_back(name.substr(at, begin - at), end - first, name.substr(first, end - first));
            at = end;
        }
    }

    std::vector<std::tuple<std::string, std::size_t, std::string>> pieces;
};

} // namespace

std::string endingOf(const fs::path& path) {
    return lowerCase(path.extension().string());
}

bool isTiff(const fs::path& path) {
    const std::string ending = endingOf(path);
    return ending == ".tif" || ending == ".tiff" || ending == ".btf";
}

void sortNaturally(Paths& paths) {
    std::vector<std::pair<decltype(NameParts::pieces), fs::path>> keyed;
    for (const fs::path& path : paths)
        keyed.emplace_back(NameParts(path).pieces, path);
    std::ranges::sort(keyed);
    std::ranges::transform(keyed, paths.begin(), [](const auto& entry) { return entry.second; });
}

Paths entriesOf(const fs::path& folder) {
    std::error_code error;
    Paths paths;
    for (fs::directory_iterator entry(folder.empty() ? "." : folder, error); !error && entry != end(entry);
         entry.increment(error))
        if (!entry->path().filename().string().starts_with('.'))
            paths.push_back(folder / entry->path().filename());
    sortNaturally(paths);
    return paths;
}

bool isPattern(const fs::path& path) {
    std::error_code error;
    return path.string().find_first_of("*?[") != std::string::npos && !fs::exists(path, error);
}

Paths filesMatching(const fs::path& pattern) {
    glob_t found{};
    const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
    if (glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) != 0)
        fail<FileError>("{}: no file matches this pattern", pattern.string());
    Paths paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    sortNaturally(paths);
    return paths;
}

std::vector<std::string> wordsOf(const std::string& name) {
    std::vector<std::string> words(1);
    for (const char c : lowerCase(name)) {
        if (c >= 'a' && c <= 'z')
            words.back() += c;
        else if (!words.back().empty())
            words.emplace_back();
    }
    std::erase(words, "");
    return words;
}

FrameRole roleOfWord(const std::string& word) {
    static const std::set<std::string> flats{"flat",  "flats",    "flatfield", "flatfields",  "flatbefore", "flatafter",
                                             "white", "whites",   "bright",    "brightfield", "ff",         "io",
                                             "ob",    "openbeam", "ref",       "refs",        "refhst"};
    static const std::set<std::string> darks{"dark",    "darks", "darkfield", "darkfields", "darkbefore", "darkafter",
                                             "darkend", "dc",    "df",        "di",         "black"};
    static const std::set<std::string> results{"rec", "reco", "recon", "reconstruction", "slice", "slices"};
    return flats.contains(word)     ? FrameRole::Flat
           : darks.contains(word)   ? FrameRole::Dark
           : results.contains(word) ? FrameRole::Result
                                    : FrameRole::Projection;
}

std::string seriesOf(const fs::path& path) {
    const std::string stem = lowerCase(path.stem().string());
    std::string series;
    for (const char c : stem) {
        const bool digit = c >= '0' && c <= '9';
        // A name may hold its angle, with or without a sign.
        if (digit && series.ends_with("_-"))
            series.pop_back();
        if (!digit || !series.ends_with('*'))
            series += digit ? '*' : c;
    }
    return (path.parent_path() / series).string();
}

void checkNumbering(const Paths& series) {
    std::vector<double> steps;
    for (std::size_t i = 1; i < series.size(); ++i) {
        const auto before = NameParts(series[i - 1]).pieces;
        const auto after = NameParts(series[i]).pieces;
        if (before == after)
            fail<FileError>("{}: has the same number as {}; remove one, or choose the files with a pattern",
                            series[i].string(), series[i - 1].filename().string());
        const auto [a, b] = std::ranges::mismatch(before, after);
        const auto number = [](const auto& piece) { return parseNumber(std::get<2>(piece)).value_or(0); };
        steps.push_back(a != before.end() && b != after.end() ? number(*b) - number(*a) : 1);
    }
    const auto gap = std::ranges::find_if(steps, [](double step) { return step > 1; });
    if (gap != steps.end() && 2 * std::ranges::count(steps, 1.0) > std::ssize(steps))
        warn(
            "{}: the numbers jump from here to {}; if projections are missing, give the angles of the others in a file",
            series[gap - steps.begin()].string(), series[gap - steps.begin() + 1].filename().string());
}

std::string listOf(const Paths& paths, const fs::path& folder) {
    constexpr std::size_t most = 8;
    std::string text;
    for (std::size_t i = 0; i < std::min(paths.size(), most); ++i)
        text += (i > 0 ? ", " : "") + (folder.empty() ? paths[i] : paths[i].lexically_relative(folder)).string();
    return paths.size() > most ? format("{} and {} more", text, paths.size() - most) : text;
}

} // namespace elsa::detail
