#include "elsa/preprocess/detail/Views.h"

#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Text.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/io/detail/FrameStacks.h"

#include <algorithm>
#include <mutex>

namespace elsa::detail {
namespace {

using Array = DataContainer<float>;
using Steps = std::vector<Views::Raw::Step>;

Block cropped(Block block, const Region& to) {
    if (block.region == to)
        return block;
    const Index top = to.rows.begin - block.region.rows.begin;
    const Index first = to.views.begin - block.region.views.begin;
    const Box box{{top, top + to.rows.size()}, {0, block.values.shape(2)}};
    const Array views = block.values.slice(first, first + to.views.size());
    // A view of them would keep the whole block alive.
    return {to,
            to.rows == block.region.rows ? block.place.copyOf(views)
                                         : block.place.cutOut(views.slice(0, views.shape(0)), box),
            block.place};
}

} // namespace

/// Takes whole frames through the same kernels one after the other, and counts each frame's repairs once.
class Views::WholeFrames {
public:
    WholeFrames(Views upstream, StagePointer stage) : upstream_(std::move(upstream)), stage_(std::move(stage)) {}

    /// (1, row, column)
    Array read(Index view);

    void report(Tally& tally) const {
        const std::scoped_lock lock(mutex_);
        tally.merge(tally_);
    }

private:
    Views upstream_;
    StagePointer stage_;
    mutable std::mutex mutex_;
    Steps steps_;
    std::vector<bool> counted_ = std::vector<bool>(upstream_.shape()[0]);
    Tally tally_;
};

struct Views::Link {
    std::string name;
    std::shared_ptr<const Link> upstream;
    std::shared_ptr<const Layout> layout;
    std::optional<Scratch> scratch;
    StagePointer stage = {};
    /// Reading starts here: at the scan, or at the results of a stage that needs whole frames.
    std::optional<Frames> frames = {};
    std::shared_ptr<WholeFrames> wholeFrames = {};

    double bytes(const Region& region) const {
        return 4.0 * region.views.size() * region.rowCount() * layout->shape[2];
    }
};

Array Views::WholeFrames::read(Index view) {
    const std::scoped_lock lock(mutex_);
    const Region frame{{view, view + 1}, {0, upstream_.shape()[1]}};
    Block block;
    if (steps_.empty()) {
        Raw raw = upstream_.fetch(frame);
        raw.steps.push_back({stage_ ? stage_->kernel(frame) : Stage::Kernel(), frame});
        block = std::move(raw.block);
        steps_ = std::move(raw.steps);
    } else {
        const auto [source, region] = upstream_.wayTo(frame).front();
        block = {region, source->frames->read(region.views, region.rows)};
    }
    Tally own;
    for (const auto& [kernel, out, portable] : steps_)
        if (kernel)
            block = cropped(kernel(std::move(block), own), {frame.views, out.rows});
    if (!counted_[view])
        tally_.add(own);
    counted_[view] = true;
    return std::move(block.values);
}

Views::Views(Frames frames, Layout layout, std::optional<Scratch> scratch)
    : last_(std::make_shared<Link>(Link{.layout = std::make_shared<Layout>(std::move(layout)),
                                        .scratch = std::move(scratch),
                                        .frames = std::move(frames)})) {}

Views Views::then(std::string name, StagePointer stage) const {
    Link link{std::move(name), last_, stage ? std::make_shared<Layout>(stage->layout(layout())) : last_->layout,
              last_->scratch, std::move(stage)};
    if (link.stage)
        link.frames = link.stage->restacked(*wayTo(allViews({0, 1})).front().first->frames);
    if (link.stage && link.stage->needsWholeFrames()) {
        link.wholeFrames = std::make_shared<WholeFrames>(*this, link.stage);
        const auto reader = [whole = link.wholeFrames](Range views, Range rows, Index step, Array& values) {
            for (Index i = 0; i < views.size(); ++i)
                values.slice(i, i + 1).assign(Frames(whole->read(views.begin + i)).read({0, 1}, rows, step));
        };
        link.frames = Frames(link.layout->shape, reader, {.rows = link.layout->shape[1]});
        if (link.scratch)
            link.frames = cachedOnDisk(*link.frames, link.scratch->folder, link.scratch->reserved);
    }
    return Views(std::make_shared<Link>(std::move(link)));
}

Views Views::before(std::string_view name) const {
    for (const Link* link = last_.get(); link->upstream; link = link->upstream.get())
        if (link->name == name)
            return Views(link->upstream);
    return *this;
}

const Layout& Views::layout() const {
    return *last_->layout;
}

Region Views::sample() const {
    // At most 32 rows and 64 MiB.
    const Index step = ceilDiv(shape()[1], std::clamp<Index>((1 << 24) / shape()[0] / shape()[2], 1, 32));
    return allViews({(step - 1) / 2, shape()[1]}, step);
}

Index Views::halo() const {
    const auto [source, read] = wayTo(allViews(middleRow())).front();
    return ceilDiv(read.rows.size(), source->layout->shape[1] / shape()[1]) / 2;
}

bool Views::readsWholeFrames() const {
    return wayTo(allViews({0, 1})).front().first->wholeFrames != nullptr;
}

Views Views::beforeMixingViews() const {
    const Region one{{0, 1}, {0, 1}};
    Views plain = *this;
    for (const Link* link = last_.get(); link != nullptr; link = link->upstream.get())
        if (link->stage && link->stage->needs(one).views != one.views)
            plain = Views(link->upstream);
    return plain;
}

std::vector<std::pair<const Views::Link*, Region>> Views::wayTo(const Region& region) const {
    std::vector way{std::pair{last_.get(), region}};
    while (!way.back().first->frames) {
        const auto [link, out] = way.back();
        way.emplace_back(link->upstream.get(), link->stage ? link->stage->needs(out) : out);
    }
    std::ranges::reverse(way);
    return way;
}

Range Views::middleRow() const {
    return {shape()[1] / 2, shape()[1] / 2 + 1};
}

bool Views::readsRowByRow(const Region& region) const {
    return region.step > 1 && wayTo({region.views, middleRow()}).front().second.rows != middleRow();
}

Views::Raw Views::fetch(const Region& region) const {
    Raw raw;
    for (const auto& [link, out] : wayTo(region)) {
        if (link->frames)
            raw.block = {out, link->frames->read(out.views, out.rows, out.step)};
        if (link->wholeFrames)
            raw.steps.push_back({[whole = link->wholeFrames](Block block, Tally& tally) {
                                     whole->report(tally);
                                     return block;
                                 },
                                 out});
        else if (Stage::Kernel kernel = link->stage ? link->stage->kernel(out) : Stage::Kernel())
            raw.steps.push_back({std::move(kernel), out, link->stage->isPortable()});
    }
    return raw;
}

Array Views::clean(Raw raw, Tally& tally, const Place& place) {
    Tally own;
    const auto take = [&](std::span<const Raw::Step> steps) {
        for (const Raw::Step& step : steps) {
            throwIfInterrupted();
            raw.block = cropped(step.kernel(std::move(raw.block), own), step.out);
        }
    };
    const auto portable = std::ranges::find(raw.steps.rbegin(), raw.steps.rend(), false, &Raw::Step::portable).base();
    take({raw.steps.begin(), portable});
    raw.block = {raw.block.region, raw.sent && !place.onHost() ? raw.sent() : place.brought(raw.block.values), place};
    take({portable, raw.steps.end()});
    tally.merge(own);
    return std::move(raw.block.values);
}

Array Views::read(const Region& region, Tally& tally) const {
    const auto [views, rows, given] = region;
    if (rows.begin < 0 || rows.begin > rows.end || rows.end > shape()[1] || given < 1)
        fail<ShapeError>("the rows {}:{}:{} lie outside the shape {}", rows.begin, rows.end, given, toString(shape()));
    const Index step = std::min(given, maxLength);
    if (rows.size() > 0 && !readsRowByRow(region))
        return clean(fetch({views, rows, step}), tally);

    Array values({views.size(), ceilDiv(rows.size(), step), shape()[2]});
    for (Index i = 0, row = rows.begin; row < rows.end; ++i, row += step) {
        const Array one = clean(fetch({views, {row, row + 1}}), tally);
        for (Index view = 0; view < views.size(); ++view)
            values.slice(view).slice(i, i + 1).assign(one.slice(view));
    }
    return values;
}

Array Views::read(const Region& region) const {
    Tally unused;
    return read(region, unused);
}

void Views::forEachFrame(const std::vector<Index>& views, const std::function<void(Index, const Array&)>& work) const {
    WholeFrames frames(*this, nullptr);
    for (const Index view : views)
        work(view, frames.read(view).slice(0));
}

Views::Bytes Views::bytes(const Region& region) const {
    if (readsRowByRow(region)) {
        const Bytes one = bytes({region.views, middleRow()});
        const double all = last_->bytes(region);
        return {one.raw + all, one.peak + all, all};
    }
    const auto way = wayTo(region);
    const double source = way[0].first->bytes(way[0].second);
    double kernels = 0;
    double blocks = source;
    for (std::size_t i = 1; i < way.size(); ++i) {
        const auto& [link, out] = way[i];
        const auto& [upstream, in] = way[i - 1];
        kernels += link->stage ? link->stage->bytes(out) : 0;
        if (in != out || upstream->layout->shape != link->layout->shape)
            blocks = std::max(blocks, upstream->bytes(in) + link->bytes(out));
    }
    return {source + kernels, blocks + kernels, last_->bytes(region)};
}

double Views::standingBytes() const {
    double sum = 0;
    for (const Link* link = last_.get(); link != nullptr; link = link->upstream.get())
        if (const Region frame{{0, 1}, {0, link->layout->shape[1]}}; link->wholeFrames)
            sum += Views(link->upstream).bytes(frame).peak + link->stage->bytes(frame);
    return sum;
}

} // namespace elsa::detail
