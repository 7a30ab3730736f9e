#include "elsa/core/detail/Assumptions.h"
#include "elsa/methods/detail/Registration.h"
#include "elsa/pipeline/detail/Assembly.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;

std::vector<const Scan*> partsOf(const Scan& scan) {
    std::vector parts{&scan};
    for (const auto& part : scan.parts().following)
        parts.push_back(part.get());
    return parts;
}

/// Each part's offset from the one before. No file says whether a higher stage shows higher rows, so both are tried.
std::vector<Registration> registered(const std::vector<const Scan*>& scans, const std::vector<SlabSource>& sources) {
    std::array<std::vector<Registration>, 2> ways;
    std::array<double, 2> mismatches{};
    for (const int way : {0, 1})
        for (std::size_t i = 1; i < scans.size(); ++i) {
            const double apart = (scans[i]->parts().height - scans[i - 1]->parts().height) / sources[i].sliceSpacing();
            const auto found =
                apart != 0 ? registerParts(sources[i - 1], sources[i], way == 0 ? apart : -apart) : std::nullopt;
            if (!found)
                fail("{}: lies {:.0f} slices from the part before it, so the two cannot be joined; name the log of one "
                     "part",
                     scans[i]->name(), apart);
            ways[way].push_back(*found);
            mismatches[way] += std::min(found->mismatch, 2.0);
        }
    return ways[mismatches[1] < 0.8 * mismatches[0] ? 1 : 0];
}

Findings placements(const std::vector<const Scan*>& scans, const std::vector<SlabSource>& sources, bool force) {
    std::vector<double> offsets(3);
    for (std::size_t part = 1; const Registration& found : registered(scans, sources)) {
        if (found.mismatch > 0.3 + 3 * found.noise && !force)
            fail("{}: does not match the part before it where they overlap; name the log of one part, or join them "
                 "anyway with --force",
                 scans[part]->name());
        assume("{}: lies {:.2f} slices from the part before it, and {:.2f} voxels to its side", scans[part++]->name(),
               found.offset[0], std::hypot(found.offset[1], found.offset[2]));
        for (const double step : found.offset)
            offsets.push_back(offsets[offsets.size() - 3] + step);
    }
    return {{"offsets", offsets}};
}

class ConnectedAssembly : public Assembly {
public:
    ConnectedAssembly(std::vector<SlabSource> sources, const std::vector<double>& offsets, std::optional<Range> range) {
        std::vector<std::size_t> order(sources.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::sort(order, {}, [&](std::size_t i) { return offsets[3 * i]; });
        for (const std::size_t i : order)
            parts_.push_back({std::move(sources[i]), {offsets[3 * i], offsets[3 * i + 1], offsets[3 * i + 2]}});
        const Offset origin = parts_[0].offset;
        for (Part& part : parts_)
            for (const int axis : {0, 1, 2}) {
                // Interpolation blurs more than so small a step does.
                double& offset = part.offset[axis] -= origin[axis];
                offset = std::abs(offset - std::round(offset)) < 0.1 ? std::round(offset) : offset;
            }
        for (std::size_t i = 1; i < parts_.size(); ++i)
            parts_[i].fadesIn =
                parts_[i - 1].fadesOut = {parts_[i].offset[0] + wholeSlices(parts_[i].source).begin,
                                          parts_[i - 1].offset[0] + wholeSlices(parts_[i - 1].source).end - 1};

        const SlabSource& last = parts_.back().source;
        const Index height = std::lround(parts_.back().offset[0]) + last.volume[0];
        slices_ = range.value_or(Range{0, toEnd});
        slices_.end = slices_.end == toEnd ? height : slices_.end;
        if (slices_.begin < 0 || slices_.begin >= slices_.end || slices_.end > height)
            fail("{}: --slice-range {}:{} must choose some of the {} slices of all parts", last.layout().name,
                 slices_.begin, slices_.end, height);
    }

    Shape shape() const override { return {slices_.size(), parts_[0].source.volume[1], parts_[0].source.volume[2]}; }
    Index firstSlice() const override { return slices_.begin; }

    SlabWork fetch(Range slices, const Prepared& method, Index halo, Uplink* /*link*/) const override {
        return [=, this, &method](const Worker& worker, const std::string& device, Tally& tally) {
            const Range own{slices_.begin + slices.begin, slices_.begin + slices.end};
            SlabResult all;
            for (const Part& part : parts_) {
                Range seen = own;
                while (seen.size() > 0 && part.weight(seen.begin) == 0)
                    ++seen.begin;
                while (seen.size() > 0 && part.weight(seen.end - 1) == 0)
                    --seen.end;
                if (seen.size() == 0)
                    continue;
                const Range needed = part.slicesFor(seen);
                const SlabResult made = method.make(
                    part.source.input(needed, halo, part.source.fetch(needed, halo), device, tally, method.resident),
                    {worker.index, [&](Index) { worker.tick(0); }});
                for (const auto member : {&SlabResult::volume, &SlabResult::before})
                    if (!(made.*member).empty())
                        blend(part, made.*member, seen, own, all.*member);
            }
            worker.tick(own.size());
            return all;
        };
    }

private:
    struct Part {
        /// Its share of a slice of the whole.
        double weight(Index z) const {
            const auto risen = [&](const std::pair<double, double>& over) {
                const double t = std::clamp((z - over.first) / std::max(over.second - over.first, 1.0), 0.0, 1.0);
                return t * t * (3 - 2 * t);
            };
            return risen(fadesIn) * (1 - risen(fadesOut));
        }
        /// Its own slices that those of the whole are interpolated from.
        Range slicesFor(Range whole) const {
            const Index first = std::clamp<Index>(std::floor(whole.begin - offset[0]) - 1, 0, source.volume[0] - 1);
            return {first, std::clamp<Index>(std::floor(whole.end - offset[0]) + 2, first + 1, source.volume[0])};
        }

        SlabSource source;
        Offset offset;
        std::pair<double, double> fadesIn{-2, -1}, fadesOut{1e15, 2e15};
    };

    void blend(const Part& part, const Array& made, Range seen, Range own, Array& sum) const {
        Array moved({seen.size(), shape()[1], shape()[2]});
        resample(made, {seen.begin - part.offset[0] - part.slicesFor(seen).begin, -part.offset[1], -part.offset[2]},
                 moved);
        if (sum.empty())
            sum = Array({own.size(), shape()[1], shape()[2]});
        for (Index z = seen.begin; z < seen.end; ++z) {
            double all = 0;
            for (const Part& any : parts_)
                all += any.weight(z);
            sum.slice(z - own.begin) += moved.slice(z - seen.begin) *= static_cast<float>(part.weight(z) / all);
        }
    }

    std::vector<Part> parts_;
    Range slices_;
};

} // namespace

const Scan& leadingPart(const Scan& scan) {
    return *partsOf(scan)[(scan.parts().following.size() + 1) / 2];
}

std::unique_ptr<Assembly> connectedAssembly(const Scan& scan, const SlabSource& lead, const Joining& joining) {
    const std::vector<const Scan*> scans = partsOf(scan);
    std::vector<SlabSource> sources;
    for (const Scan* part : scans) {
        sources.push_back(part == &leadingPart(scan) ? lead : joining.survey(*part, format("part {}", sources.size())));
        if (std::abs(sources.back().voxelSize / lead.voxelSize - 1) > 1e-4)
            fail("{}: has voxels of {:g}, and another part has {:g}; name the log of one part", part->name(),
                 sources.back().voxelSize, lead.voxelSize);
    }
    const Findings placed = joining.settle("joins", [&] { return placements(scans, sources, joining.force); });
    return std::make_unique<ConnectedAssembly>(std::move(sources), placed.numbers("offsets"), joining.sliceRange);
}

} // namespace elsa::detail
