#include "elsa/pipeline/detail/Assembly.h"

#include "elsa/core/detail/Boxes.h"

#include <cmath>

namespace elsa::detail {
namespace {

class PlainAssembly : public Assembly {
public:
    explicit PlainAssembly(const SlabSource& source) : source_(source) {}

    Shape shape() const override { return source_.shape(); }
    Index firstSlice() const override { return source_.slices.begin; }

    SlabWork fetch(Range slices, const Prepared& method, Index halo, Uplink* link) const override {
        const Range own{firstSlice() + slices.begin, firstSlice() + slices.end};
        Views::Raw fetched = source_.fetch(own, halo);
        if (link != nullptr && method.resident && source_.mayReside())
            link->send(fetched);
        return [=, this, &method, raw = std::move(fetched)](const Worker& worker, const std::string& device,
                                                            Tally& tally) mutable {
            return method.make(source_.input(own, halo, std::move(raw), device, tally, method.resident), worker);
        };
    }

private:
    const SlabSource& source_;
};

class FramedAssembly : public Assembly {
public:
    FramedAssembly(std::unique_ptr<Assembly> whole, const GeometryOptions& options, Index size)
        : whole_(std::move(whole)), box_(boxOf(options, size)), size_(size), mask_(options.mask) {}

    Shape shape() const override { return {whole_->shape()[0], box_.y.size(), box_.x.size()}; }
    Index firstSlice() const override { return whole_->firstSlice(); }
    Index times() const override { return whole_->times(); }

    SlabWork fetch(Range slices, const Prepared& method, Index halo, Uplink* link) const override {
        return [this, work = whole_->fetch(slices, method, halo, link)](const Worker& worker, const std::string& device,
                                                                        Tally& tally) {
            SlabResult result = work(worker, device, tally);
            for (DataContainer<float>* each : {&result.volume, &result.before})
                if (*each = cutOut(std::move(*each), box_); mask_ && !each->empty())
                    maskOut(*each, box_, size_, size_);
            return result;
        };
    }

private:
    std::unique_ptr<Assembly> whole_;
    Box box_;
    Index size_;
    bool mask_;
};

} // namespace

void maskOut(DataContainer<float>& volume, const Box& box, Index height, Index width, float value) {
    const double radius = static_cast<double>(std::min(height, width)) / 2;
    for (Index row = 0; row < volume.shape(0) * box.y.size(); ++row) {
        const double y = box.y.begin + row % box.y.size() - (height - 1) / 2.0;
        for (Index x = 0; x < box.x.size(); ++x)
            if (const double across = box.x.begin + x - (width - 1) / 2.0; y * y + across * across > radius * radius)
                volume[row * box.x.size() + x] = value;
    }
}

std::unique_ptr<Assembly> framed(std::unique_ptr<Assembly> whole, const GeometryOptions& options, Index size) {
    return std::make_unique<FramedAssembly>(std::move(whole), options, size);
}

std::unique_ptr<Assembly> plainAssembly(const SlabSource& source) {
    return std::make_unique<PlainAssembly>(source);
}

} // namespace elsa::detail
