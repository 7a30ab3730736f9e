// Data Exchange, NeXus, and HDF5 files of no particular layout.

#include "elsa/core/detail/Assumptions.h"
#include "elsa/io/detail/FileNames.h"
#include "elsa/io/detail/Formats.h"
#include "elsa/io/detail/FrameStacks.h"
#include "elsa/io/detail/Hdf5.h"

#include <algorithm>

namespace elsa::detail {
namespace {

/// With its last slash.
std::string groupOf(const std::string& dataset) {
    return dataset.substr(0, dataset.rfind('/') + 1);
}

/// The group at the top that holds it.
std::string entryOf(const std::string& dataset) {
    return dataset.rfind('/') == 0 ? "/" : dataset.substr(0, dataset.find('/', 1) + 1);
}

FrameRole roleOf(const std::string& dataset) {
    for (const std::string& word : wordsOf(dataset.substr(dataset.rfind('/'))))
        if (roleOfWord(word) != FrameRole::Projection)
            return roleOfWord(word);
    return FrameRole::Projection;
}

class Finder {
public:
    Finder(const std::filesystem::path& path, const std::string& dataset)
        : file_(path), owner_(path.string()), all_(file_.list()), data_(dataset.empty()            ? findProjections()
                                                                        : dataset.starts_with('/') ? dataset
                                                                                                   : "/" + dataset) {
        if (!file_.has(data_))
            fail<FileError>("{}: has no dataset {}{}; name the projections with --dataset", owner_, data_,
                            images().empty() ? "" : ", but has " + listOf(images(), ""));
    }

    FoundScan scan() const {
        FoundScan scan{file_.frames(data_, 1), {.pixelSize = pixelSize()}};
        scan.frames = scan.projections.count();
        if (scan.frames > maxViews)
            fail<ShapeError>("{}: claims {} views, and the limit is {}", owner_, scan.frames, maxViews);
        if (const std::string key = findKey(scan.frames); !key.empty())
            applyKey(key, scan);
        for (const auto& [frames, role] :
             {std::pair{&scan.parts.flats, FrameRole::Flat}, {&scan.parts.darks, FrameRole::Dark}})
            if (frames->count() == 0)
                *frames = beside(role);
        scan.angles = [*this, frames = scan.frames, views = scan.projections.count()] { return angles(frames, views); };
        scan.parts.files = file_.files();
        return scan;
    }

private:
    /// The datasets that could be projections.
    Paths images() const {
        Paths found;
        for (const auto& [name, shape] : all_)
            if (shape.size() >= 2 && shape.size() <= 3 && std::min(shape[0], shape.back()) >= 4 &&
                roleOf(name) == FrameRole::Projection)
                found.emplace_back(name);
        return found;
    }

    std::string findProjections() const {
        constexpr const char* usual = "/exchange/data";
        if (file_.has(usual))
            return usual;
        // In NeXus they stand beside an image_key. A link that is broken is the last choice, and is then named.
        std::vector<std::string> keyed, broken;
        for (const auto& [name, shape] : all_)
            if (name.ends_with("/data") && all_.contains(groupOf(name) + "image_key"))
                (shape.size() == 3 ? keyed : broken).push_back(name);
        if (!keyed.empty() && entryOf(keyed.front()) != entryOf(keyed.back()))
            warn("{}: holds several scans, and the first is read; choose another with --dataset, such as {}", owner_,
                 keyed.back());
        if (keyed.empty() && !broken.empty())
            return broken[0];
        if (keyed.empty() && images().size() != 1)
            return usual;
        const std::string found = keyed.empty() ? images()[0].string() : keyed[0];
        assume("{}: the projections are {}", owner_, found);
        return found;
    }

    std::string findKey(Index frames) const {
        if (const std::string name = groupOf(data_) + "image_key"; file_.has(name)) {
            if (elementCount(file_.shape(name)) != frames)
                fail<ShapeError>("{}: {} has the shape {}, expected one key for each of the {} frames", owner_, name,
                                 toString(file_.shape(name)), frames);
            return name;
        }
        for (const auto& [name, shape] : all_)
            if (name.starts_with(entryOf(data_)) && name.ends_with("/image_key") && shape == Shape{frames})
                return name;
        return {};
    }

    void applyKey(const std::string& name, FoundScan& scan) const {
        // The ESRF marks the views that it takes for alignment with -1, in a second list.
        const auto control = all_.find(name + "_control");
        const bool controlled = control != all_.end() && control->second == Shape{scan.frames};
        const std::vector<double> keys = file_.numbers(controlled ? control->first : name);
        std::map<double, std::vector<Index>> frames;
        for (Index i = 0; i < scan.frames; ++i) {
            if (std::ranges::count(std::array{-1.0, 0.0, 1.0, 2.0, 3.0}, keys[i]) == 0)
                fail<FileError>("{}: {} is {} for frame {}, expected 0 (projection), 1 (flat), 2 (dark) or 3 (invalid)",
                                owner_, name, keys[i], i);
            frames[keys[i]].push_back(i);
        }
        if (const std::size_t count = frames[3].size() + frames[-1].size(); count > 0)
            assume("{}: left out {} frames that are marked as invalid or as for alignment", owner_, count);
        scan.parts.flats = selectFrames(scan.projections, frames[1]);
        scan.parts.darks = selectFrames(scan.projections, frames[2]);
        scan.views = frames[0];
        scan.projections = selectFrames(scan.projections, scan.views);
    }

    Frames beside(FrameRole role) const {
        if (const std::string usual = groupOf(data_) + (role == FrameRole::Flat ? "data_white" : "data_dark");
            file_.has(usual) && usual != data_)
            return file_.frames(usual, file_.shape(data_).size() == 2 && file_.shape(usual).size() == 2 ? 1 : 0);
        for (const auto& [name, shape] : all_)
            if (groupOf(name) == groupOf(data_) && name != data_ && shape.size() >= 2 && roleOf(name) == role) {
                assume("{}: the {} are {}", owner_, role == FrameRole::Flat ? "flats" : "darks", name);
                return file_.frames(name, file_.shape(data_).size() == 2 ? 1 : 0);
            }
        return {};
    }

    /// Only entries that count the optics in, and state their unit, are trusted.
    std::optional<double> pixelSize() const {
        const std::map<std::string, double> millimetres{{"m", 1e3},        {"cm", 10},   {"mm", 1},
                                                        {"um", 1e-3},      {"µm", 1e-3}, {"micron", 1e-3},
                                                        {"microns", 1e-3}, {"nm", 1e-6}};
        const std::string entry = entryOf(data_);
        for (const std::string& name : std::vector<std::string>{
                 "/measurement/instrument/detector/actual_pixel_size_x", "/measurement/instrument/objective/resolution",
                 "/measurement/instrument/detection_system/objective/resolution", entry + "sample/x_pixel_size",
                 groupOf(data_) + "x_pixel_size", entry + "instrument/detector/x_pixel_size"}) {
            try {
                if (all_.contains(name) && millimetres.contains(file_.unit(name)) &&
                    elementCount(file_.shape(name)) == 1)
                    if (const double size = file_.numbers(name)[0] * millimetres.at(file_.unit(name));
                        size > 1e-9 && size < 1e3)
                        return size;
            } catch (const FileError& error) {
                debug("{}", error.what());
            }
        }
        return {};
    }

    AngleList angles(Index frames, Index views) const {
        for (const std::string& name : {groupOf(data_) + "theta", groupOf(data_) + "angles"}) {
            if (!file_.has(name))
                continue;
            if (elementCount(file_.shape(name)) > maxViews)
                fail<ShapeError>("{}: {} has the shape {}, expected one angle for each view", owner_, name,
                                 toString(file_.shape(name)));
            return {file_.numbers(name), file_.unit(name)};
        }
        // The axis that NeXus names is often a broken link, so any list of the right name and length will do.
        for (const char* word : {"rotation_angle", "theta", "angle", "rot", "omega"})
            for (const auto& [name, shape] : all_) {
                if (!name.starts_with(entryOf(data_)) || (shape != Shape{frames} && shape != Shape{views}) ||
                    lowerCase(name).find(word, entryOf(data_).size()) == std::string::npos ||
                    roleOf(name) != FrameRole::Projection)
                    continue;
                if (AngleList found{file_.numbers(name), file_.unit(name)};
                    std::ranges::min(found.values) != std::ranges::max(found.values)) {
                    assume("{}: the angles are {}", owner_, name);
                    return found;
                }
            }
        fail<FileError>("{}: has no angles, expected them in {}theta or a rotation_angle; give them with --angles FILE "
                        "or --angles=FIRST:LAST",
                        owner_, groupOf(data_));
    }

    Hdf5File file_;
    std::string owner_;
    std::map<std::string, Shape> all_;
    std::string data_;
};

/// A scan's own flats or darks, or else its projections.
Frames framesInHdf5(const std::string& source, Frames ScanParts::* kind, Paths& files) {
    const std::size_t colon = source.rfind(":/");
    if (colon != std::string::npos) {
        const Hdf5File file(source.substr(0, colon));
        Frames frames = file.frames(source.substr(colon + 1), 0);
        std::ranges::copy(file.files(), back_inserter(files));
        return frames;
    }
    const FoundScan scan = Finder(source, {}).scan();
    std::ranges::copy(scan.parts.files, back_inserter(files));
    return (scan.parts.*kind).count() > 0 ? scan.parts.*kind : scan.projections;
}

} // namespace

Format hdf5Format() {
    return {.matches = [](const std::filesystem::path&) { return true; },
            .open = [](const std::filesystem::path& path,
                       const ReadOptions& options) { return Finder(path, options.dataset).scan(); },
            .frames = framesInHdf5,
            .hasDatasets = true};
}

} // namespace elsa::detail
