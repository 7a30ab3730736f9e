#include "elsa/projectors/detail/DeviceRays.h"

#include "elsa/core/Interrupt.h"
#include "elsa/core/Operators.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/geometry/detail/Geometries.h"
#include "elsa/ml/compile/Devices.h"
#include "elsa/ml/compile/QuickCheck.h"
#include "elsa/projectors/detail/ConeRays.h"
#include "elsa/projectors/detail/FourierProjector.h"

namespace elsa::detail {
namespace {

/// One array of a map on the host, and two parts of it on the machine, which take turns.
struct Stream {
    /// `runs` is for one slice.
    Runs runsOf(Index slices) const { return {runs.bytes * slices, runs.count, runs.pitch}; }
    Index offsetOf(Index slice) const { return slice * runs.bytes / 4; }

    Runs runs;
    std::array<DataContainer<float>, 2> parts = {};
};

void streamMap(const DeviceMap& map, const Place& place, bool toVolume, Stream in, Stream out, Index slices,
               Index atOnce, const float* from, float* to) {
    Machine& machine = place.machine();
    const Index count = ceilDiv(slices, atOnce);
    for (Stream* stream : {&in, &out})
        for (Index part = 0; part < std::min<Index>(count, 2); ++part)
            stream->parts[part] = place.room(Shape{stream->offsetOf(std::min(atOnce, slices)) * stream->runs.count});
    const auto sizeOf = [&](Index part) { return std::min(atOnce, slices - part * atOnce); };
    std::array done{machine.mark(), machine.mark()};
    for (Index part = 0; part <= count; ++part) {
        throwIfInterrupted();
        if (const Index turn = part % 2; part < count) {
            const float* first = from + in.offsetOf(part * atOnce);
            const Runs runs = in.runsOf(sizeOf(part));
            if (place.holds(from))
                place.each(CopyRuns{first, in.parts[turn].data(), runs.bytes / 4, runs.pitch / 4, runs.bytes / 4},
                           runs.count * runs.bytes / 4);
            else
                machine.upload(in.parts[turn].data(), first, runs, done[turn]);
            (map.*(toVolume ? &DeviceMap::toVolume : &DeviceMap::toLines))(in.parts[turn].data(),
                                                                           out.parts[turn].data(), sizeOf(part));
            done[turn] = machine.mark();
        }
        if (const Index last = part - 1; last >= 0)
            machine.download(to + out.offsetOf(last * atOnce), out.parts[last % 2].data(), out.runsOf(sizeOf(last)),
                             done[last % 2]);
    }
}

} // namespace

std::string projectorDevice(const std::string& device) {
    std::string name = ml::detail::resolveDevice(device);
    if (device != "auto" || !hasMachine(name))
        return name;
    static ml::detail::QuickCheck check;
    return check.passes("projectors", [&] { return raysDeviation(name); }) ? name : "cpu";
}

void applyMap(const DeviceMap& map, const Projector& projector, const Application& how, const float* from, float* to) {
    const Place place(how.device);
    const Index slices = gridOf(projector).size[2];
    if (how.resident) {
        place.machine().followOthers();
        how.toVolume ? map.toVolume(from, to, slices) : map.toLines(from, to, slices);
        place.machine().wait();
        return;
    }
    // Other beams go as if they had one slice.
    const Index parts = std::holds_alternative<ParallelBeam>(projector.geometry()) ? slices : 1;
    const Index views = viewsOf(projector.geometry()), frame = 4 * projector.range().size() / views;
    const Stream lines{{frame / parts, views, frame}}, volume{{4 * projector.domain().size() / parts}};
    streamMap(map, place, how.toVolume, how.toVolume ? lines : volume, how.toVolume ? volume : lines, parts, 8, from,
              to);
}

bool applyResident(const LinearOperator<float>& op, std::optional<int> gpu, Index count, const float* from, float* to) {
    const auto* adjoint = dynamic_cast<const Adjoint<float>*>(&op);
    const bool transposed = adjoint != nullptr;
    const LinearOperator<float>* original = transposed ? adjoint->original().get() : &op;
    const auto* inverse = dynamic_cast<const Fbp*>(original);
    const auto* projector = inverse != nullptr ? &inverse->projector() : dynamic_cast<const Projector*>(original);
    if (projector == nullptr || !hasMachine(projector->device()) || ml::detail::gpuOf(projector->device()) != gpu)
        return false;
    const Application how{projector->device(), transposed == (inverse == nullptr), true};
    for (Index i = 0; i < count; ++i, from += op.domain().size(), to += op.range().size())
        inverse != nullptr ? applyFbp(*projector, inverse->options().filter, how, from, to)
                           : applyProjector(*projector, how, from, to);
    return true;
}

double raysDeviation(const std::string& device) {
    const auto resultsOn = [](const std::string& name) {
        const Projector parallel(ParallelBeam(halfTurn(31), 45), {10, 40, 42}, {.device = name});
        const Projector cone(ConeBeam(fullTurn(15), 3, 21, {.sourceOrigin = 40, .sourceDetector = 70}), {2, 16, 18},
                             {.device = name});
        const Fbp direct(parallel), feldkamp(cone);
        const auto gridded = fourierPair(parallel);
        Random random(0);
        std::vector<std::vector<float>> results;
        for (const auto* op :
             std::array<const LinearOperator<float>*, 5>{&parallel, &cone, &direct, &feldkamp, &*gridded})
            for (const bool back : {false, true}) {
                DataContainer<float> from(back ? op->range() : op->domain());
                std::ranges::generate(from, [&] { return static_cast<float>(random.uniform(-0.5, 1)); });
                const DataContainer<float> to = back ? op->applyAdjoint(from) : op->apply(from);
                results.emplace_back(to.begin(), to.end());
            }
        return results;
    };
    const auto got = resultsOn(device), expected = resultsOn("cpu");
    double worst = 0;
    for (std::size_t i = 0; i < got.size(); ++i)
        worst = std::max(worst, ml::detail::relativeDeviation(got[i], expected[i]));
    return worst;
}

} // namespace elsa::detail
