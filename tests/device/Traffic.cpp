// What jobs ask of a device's bus and memory, counted on the emulated one.

#include "elsa/compute/detail/Pieces.h"
#include "elsa/elsa.h"
#include "elsa/learned/detail/Recipe.h"
#include "elsa/ml/backend/device/HostQueue.h"
#include "elsa/restoration/detail/Restorer.h"
#include "tests/support/Support.h"

#include <numeric>

namespace elsa::test {
namespace {

using ml::detail::device::HostQueue;

/// The bytes are in floats.
struct Counted {
    Index allocations, up, down, launches;
};

Counted trafficOf(const std::function<void()>& work) {
    const auto now = [&all = HostQueue::traffic] {
        return Counted{all.allocations, all.uploaded / 4, all.downloaded / 4, all.launches};
    };
    const Counted before = now();
    work();
    const Counted after = now();
    return {after.allocations - before.allocations, after.up - before.up, after.down - before.down,
            after.launches - before.launches};
}

TEST_CASE("traffic: a training step of the denoiser takes few launches") {
    auto network = detail::freshNetwork(detail::restorerChannels, 16, {.device = "emulated"});
    network.compile(ml::Huber(), ml::Muon());
    const Array x = random({8, detail::restorerChannels, 32, 32}), y = random({8, 1, 32, 32});
    network.trainOnBatch(x, y);
    const Counted step = trafficOf([&] { network.trainOnBatch(x, y); });
    CHECK(step.launches <= 88);
    CHECK(step.allocations == 0);
}

TEST_CASE("traffic: a solver's further iterations move only their sums") {
    const Projector projector(ParallelBeam(halfTurn(40), 24), {6, 24, 24}, {.device = "emulated"});
    const Array y = random(projector.range().shape());
    using Options = SolverOptions<float>;
    for (const auto& solve : std::vector<std::function<void(const Options&)>>{
             [&](const Options& options) { cgls(projector, y, options); },
             [&](const Options& options) { sirt(projector, y, options); },
             [&](const Options& options) { fista(projector, y, options); },
             [&](const Options& options) { tv(projector, y, 1.0, options); }}) {
        const Counted few = trafficOf([&] { solve({.iterations = 2, .progress = false}); });
        const Counted more = trafficOf([&] { solve({.iterations = 6, .progress = false}); });
        CHECK(more.allocations == 0);
        CHECK(more.up == few.up);
        CHECK(more.down - few.down <= 4 * 10);
        CHECK(few.down < 1.1 * projector.domain().size());
    }
}

/// The same few rows again and again, so that its survey and its verdict do not depend on its height.
Scan repeatedRows(const Scan& scan, Index rows) {
    const auto [views, own, columns] = std::tuple{scan.shape()[0], scan.shape()[1], scan.shape()[2]};
    const Array counts = scan.projections().read({0, views}, {0, own});
    Array tall({views, rows, columns});
    for (Index view = 0; view < views; ++view)
        for (Index row = 0; row < rows; ++row)
            std::copy_n(&counts(view, row % own, 0), columns, &tall(view, row, 0));
    return {tall, scan.angles(), {.flats = Array({1, rows, columns}).fill(scan.flats().read({0, 1}, {0, 1})[0])}};
}

TEST_CASE("traffic: a job's further slabs allocate nothing, and their values cross the bus once") {
    constexpr Index size = 32, views = 48;
    const Folder folder;
    const Scan sample = simulate({.size = size, .slices = 4, .views = views, .photons = 300}).scan;
    const GeometryOptions geometry{.center = 15.5};
    denoise(sample, {.steps = 300, .saveModel = folder / "model", .geometry = geometry, .device = "cpu"});

    using Job = std::function<void(const Scan&, const char* device, double memory, Report&)>;
    const Job filtering = [&](const Scan& scan, const char* device, double memory, Report& report) {
        reconstruct(scan, {.geometry = geometry, .device = device, .memory = memory}, &report);
    };
    const Job solving = [&](const Scan& scan, const char* device, double memory, Report& report) {
        reconstruct(scan,
                    {.method = Method::Sirt, .geometry = geometry, .device = device, .iterations = 3, .memory = memory},
                    &report);
    };
    const Job denoising = [&](const Scan& scan, const char* device, double memory, Report& report) {
        denoise(scan, {.model = folder / "model", .geometry = geometry, .device = device, .memory = memory}, &report);
    };
    for (const auto& [job, halo] : {std::pair{filtering, Index{0}}, {solving, 0}, {denoising, detail::restorerHalo}}) {
        const Scan shorter = repeatedRows(sample, 12), taller = repeatedRows(sample, 20);
        Report few, more;
        const double memory = leastMemory([&](double tried) { job(taller, "cpu", tried, more); });
        const Counted first = trafficOf([&] { job(shorter, "emulated", memory, few); });
        const Counted second = trafficOf([&] { job(taller, "emulated", memory, more); });
        // The dark and the beam are two more frames, which go up with their halo. Beside these travel a slab's angles
        // and filter, for each of the denoiser's projectors, and a solver's sums.
        const Index slabs = more.slabs - few.slabs;
        const double counts = (8 * views + 2 * (8 + 2 * halo * slabs)) * size, voxels = 8 * size * size;
        const double tables = (5 * views + 4 * size + 64) * slabs * (halo > 0 ? 4 : 1);
        CHECK((few.slabs > 1 && slabs > 0));
        CHECK(second.allocations == first.allocations);
        CHECK(second.up - first.up >= counts);
        CHECK(second.up - first.up <= counts + tables);
        CHECK((second.down - first.down) / voxels == Approx(1).epsilon(0.05).scale(0));
    }
}

TEST_CASE("traffic: pieces of runs land where the runs say") {
    const detail::Runs runs{7, 5, 11};
    std::vector<int> host(55), packed(35);
    std::iota(host.begin(), host.end(), 0);
    for (Index first = 0; first < 35; first += 16)
        detail::forEachStretch(
            runs, {first, std::min<Index>(first + 16, 35)},
            [&](Index within, Index at, Index count) { std::copy_n(&host[at], count, &packed[first + within]); });
    for (int i = 0; i < 35; ++i)
        CHECK(packed[i] == i / 7 * 11 + i % 7);
}

} // namespace
} // namespace elsa::test
