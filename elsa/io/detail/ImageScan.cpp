#include "elsa/io/detail/ImageScan.h"

#include "elsa/core/detail/Assumptions.h"
#include "elsa/core/detail/Files.h"
#include "elsa/io/detail/FileNames.h"
#include "elsa/io/detail/FrameStacks.h"
#include "elsa/io/detail/Npy.h"
#include "elsa/io/detail/Tiff.h"

#include <algorithm>
#include <map>

namespace elsa::detail {
namespace {

namespace fs = std::filesystem;

struct Sorted {
    Paths projections, flats, darks, others;

    Paths& of(FrameRole role) { return role == FrameRole::Flat ? flats : role == FrameRole::Dark ? darks : others; }
};

void append(Paths& paths, const Paths& more) {
    paths.insert(paths.end(), more.begin(), more.end());
}

/// Those of a folder, and of the folders directly in it.
Paths filesIn(const fs::path& folder) {
    Paths files;
    std::error_code error;
    for (const fs::path& entry : entriesOf(folder))
        append(files, fs::is_directory(entry, error) ? entriesOf(entry) : Paths{entry});
    return files;
}

/// The longest series of TIFFs that is not named as something else holds the projections. If any series starts with
/// `prefix`, it is one of those.
Sorted sortByName(const Paths& files, const fs::path& folder, const std::string& prefix, const std::string& owner) {
    Sorted sorted;
    std::map<std::string, Paths> all;
    for (const fs::path& file : files)
        (isTiff(file) ? all[seriesOf(file)] : sorted.others).push_back(file);

    // The words of a series that have a meaning, in their order.
    const auto rolesOf = [&](const Paths& series) {
        std::vector<FrameRole> roles;
        for (const std::string& word : wordsOf(series[0].lexically_relative(folder).replace_extension()))
            if (roleOfWord(word) != FrameRole::Projection)
                roles.push_back(roleOfWord(word));
        return roles;
    };
    // In dark_ale_0001.tif the first word is the object's, if there is nothing else, or dark_ale_flat.tif beside it.
    std::vector<FrameRole> own;
    if (!all.empty())
        own = rolesOf(std::ranges::max_element(all, {}, [](const auto& entry) { return entry.second.size(); })->second);
    const auto extends = [&](const auto& entry) {
        const std::vector<FrameRole> roles = rolesOf(entry.second);
        return roles.size() > own.size() && std::equal(own.begin(), own.end(), roles.begin()) &&
               (own.empty() || roles.back() != own.back());
    };
    if (all.size() > 1 && std::ranges::none_of(all, extends))
        own.clear();
    std::vector<const Paths*> candidates;
    for (const auto& [key, series] : all) {
        const std::vector<FrameRole> roles = rolesOf(series);
        roles.empty() || roles == own ? candidates.push_back(&series) : append(sorted.of(roles.back()), series);
    }
    if (candidates.empty())
        fail<FileError>("{}: is a folder or a pattern without projections, expected TIFF files", owner);

    const auto rank = [&](const Paths* series) {
        return std::pair{lowerCase(series->front().filename().string()).starts_with(prefix), series->size()};
    };
    std::ranges::stable_sort(candidates, std::greater(), rank);
    if (candidates.size() > 1 && rank(candidates[0]).first == rank(candidates[1]).first &&
        2 * candidates[1]->size() > candidates[0]->size())
        fail<FileError>("{}: holds several series, such as {} ({} files) and {} ({}); name one, as a pattern in quotes",
                        owner, listOf({candidates[0]->front()}, folder), candidates[0]->size(),
                        listOf({candidates[1]->front()}, folder), candidates[1]->size());
    for (const Paths* series : candidates)
        append(series == candidates[0] ? sorted.projections : sorted.others, *series);
    return sorted;
}

/// A folder may hold several scans, so scan2_flat.tif goes with scan2.tif alone, and flat.tif with any.
void findBeside(const fs::path& projection, Sorted& sorted) {
    const std::string own = lowerCase(projection.stem().string());
    Sorted found;
    for (const fs::path& file : entriesOf(projection.parent_path())) {
        const std::string name = lowerCase(file.stem().string());
        if ((isTiff(projection) ? !isTiff(file) : endingOf(file) != endingOf(projection)) ||
            seriesOf(file) == seriesOf(projection))
            continue;
        for (const std::string& word : wordsOf(name)) {
            std::string start = name.substr(0, name.find(word));
            start.erase(start.find_last_not_of("_-. ") + 1);
            const bool belongs =
                start.empty() || (own.starts_with(start) && std::isalnum(own[start.size()] & 255) == 0);
            if (roleOfWord(word) != FrameRole::Projection && belongs) {
                found.of(roleOfWord(word)).push_back(file);
                break;
            }
        }
    }
    sorted.flats = sorted.flats.empty() ? found.flats : sorted.flats;
    sorted.darks = sorted.darks.empty() ? found.darks : sorted.darks;
}

/// The projections may have a folder of their own, beside flat_1.tif or flats/.
void findAbove(const fs::path& folder, Sorted& sorted) {
    if (!sorted.flats.empty() || !sorted.darks.empty())
        return;
    std::error_code error;
    for (const fs::path& entry : entriesOf((folder / "..").lexically_normal())) {
        const std::vector<std::string> words = wordsOf(entry.stem().string());
        const FrameRole role = words.size() == 1 ? roleOfWord(words[0]) : FrameRole::Projection;
        if ((role == FrameRole::Flat || role == FrameRole::Dark) && !sameFile(entry, folder))
            std::ranges::copy_if(fs::is_directory(entry, error) ? entriesOf(entry) : Paths{entry},
                                 back_inserter(sorted.of(role)), isTiff);
    }
}

bool isAngleList(const fs::path& file) {
    const std::string ending = endingOf(file);
    const auto named = [](const std::string& word) {
        return word == "angles" || word == "angle" || word == "theta" || word == "thetas" || word == "ctdata";
    };
    return ending == ".ang" || ((ending == ".txt" || ending == ".csv" || ending == ".tsv" || ending == ".npy") &&
                                std::ranges::any_of(wordsOf(file.stem().string()), named));
}

Frames framesOf(const Paths& files) {
    if (files.empty() || endingOf(files[0]) != ".npy")
        return files.empty() ? Frames() : tiffFrames(files);
    std::vector<Frames> stacks;
    for (const fs::path& file : files)
        if (const Shape& shape = stacks.emplace_back(npyFrames(file)).shape();
            shape[1] != stacks[0].shape()[1] || shape[2] != stacks[0].shape()[2])
            fail<ShapeError>("{}: has the shape {}, expected frames like those of {}", file.string(), toString(shape),
                             files[0].string());
    return joinFrames(stacks);
}

} // namespace

FoundScan findImageScan(const fs::path& path, const ReadOptions& options, const std::optional<ScannerFile>& scanner) {
    const std::string owner = path.string();
    std::error_code error;
    const bool isFolder = fs::is_directory(path, error);
    const fs::path folder = isFolder ? (path / "").parent_path() : path.parent_path();
    Sorted sorted;
    if (isFolder || scanner) {
        sorted = sortByName(filesIn(folder), folder, scanner ? scanner->prefix : "", owner);
    } else {
        sorted = isPattern(path) ? sortByName(filesMatching(path), folder, "", owner) : Sorted{{path}};
        findBeside(sorted.projections[0], sorted);
    }
    if ((isFolder || isPattern(path)) && !scanner)
        findAbove(folder, sorted);
    const std::vector<Index> places = placesInSeries(sorted.projections);

    FoundScan scan{framesOf(sorted.projections), {.files = sorted.projections}};
    if (!places.empty()) {
        const std::size_t gap =
            std::ranges::adjacent_find(places, [](Index a, Index b) { return b > a + 1; }) - places.begin();
        if (std::ssize(places) != scan.projections.count() || options.sinogramOrder)
            fail<FileError>("{}: the numbers jump from here to {}, so a part of the scan is missing",
                            sorted.projections[gap].string(), sorted.projections[gap + 1].filename().string());
        scan.frames = places.back() + 1;
        scan.views = places;
        scan.numbered = true;
        warn("{}: the numbers jump from here to {}; {} files are missing in all, and the others keep the angles of "
             "their numbers",
             sorted.projections[gap].string(), sorted.projections[gap + 1].filename().string(),
             scan.frames - scan.projections.count());
    }
    if (scan.projections.count() == 1) {
        assume("{}: holds one image, which is taken as a sinogram with one view in each row", owner);
        scan.projections = asSinogram(scan.projections);
    }
    const auto adopt = [&](const char* what, const Paths& files, Frames& frames) {
        if (!files.empty())
            assume("{}: the {} are {}", owner, what, listOf(files, folder));
        frames = framesOf(files);
        append(scan.parts.files, files);
    };
    adopt("flats", options.flats.empty() ? sorted.flats : Paths(), scan.parts.flats);
    adopt("darks", options.darks.empty() ? sorted.darks : Paths(), scan.parts.darks);

    scan.angles = [owner]() -> AngleList {
        fail<FileError>("{}: has no angles; give them with --angles FILE or --angles=FIRST:LAST", owner);
    };
    if (scanner) {
        scanner->read(scan);
        scan.parts.files.push_back(scanner->path);
        assume("{}: the source is {:g} mm from the axis and {:g} mm from the detector, whose pixels measure {:g} mm",
               scanner->path.string(), *scan.parts.sourceOrigin, *scan.parts.sourceDetector, *scan.parts.pixelSize);
    }
    Paths lists;
    std::ranges::copy_if(isFolder || scanner ? sorted.others : entriesOf(folder), back_inserter(lists), isAngleList);
    if (options.angles.empty() && !lists.empty() && (lists.size() == 1 || scanner)) {
        assume("{}: the angles are those of {}", owner, listOf({lists[0]}, folder));
        scan.angles = [list = lists[0]] { return readAngleFile(list); };
        scan.parts.files.push_back(lists[0]);
    }
    std::erase_if(sorted.others, [&](const fs::path& file) {
        return (scanner && file == scanner->path) || file == scan.parts.files.back() || sameFile(file, options.angles);
    });
    if (!sorted.others.empty())
        assume("{}: left out {}", owner, listOf(sorted.others, folder));
    return scan;
}

} // namespace elsa::detail
