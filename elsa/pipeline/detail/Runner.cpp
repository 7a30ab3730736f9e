#include "elsa/pipeline/detail/Runner.h"

#include "elsa/compute/detail/Place.h"
#include "elsa/core/Interrupt.h"
#include "elsa/core/Threads.h"
#include "elsa/core/detail/Logging.h"
#include "elsa/core/detail/Paging.h"

#include <malloc.h>

#include <algorithm>
#include <future>
#include <utility>

namespace elsa::detail {
namespace {

/// The allocator would keep what earlier steps have freed, beyond the budget.
void releaseFreedMemory() {
    // Where another allocator has replaced glibc's, the first call sets that up, which two threads must not do at once.
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    malloc_trim(0);
}

/// On one thread of its own. An interrupt that it notices is passed on to the caller's thread.
template <class F>
auto inBackground(F work) {
    return std::async(std::launch::async, [work = std::move(work)]() mutable {
        const ThreadLimit one(1);
        try {
            return work();
        } catch (const Interrupted&) {
            requestInterrupt();
            throw;
        }
    });
}

template <class T>
T await(std::future<T>& future) {
    future.wait();
    throwIfInterrupted();
    return future.get();
}

/// Gives the next slab that is left.
using Take = std::function<std::optional<Range>()>;

void deliver(const Runner& runner, Range slices, const SlabResult& result, const Tally& tally) {
    if (!allFinite(result.volume))
        fail<NumericError>("{}: the result is not finite, so nothing is written; check the scale of its values",
                           runner.name);
    runner.destination.deliver(slices.begin, result, tally);
}

void makeSlabs(const Runner& runner, const Take& take, const Prepared& method, const Worker& worker) {
    std::optional<Paging> paging;
    if (runner.plan.paged)
        paging.emplace(runner.scratch, runner.plan.budget);
    std::string device = runner.workforce.projectorDevice(worker.index);
    // A first slab may have a halo on one side alone.
    const auto headroomFor = [halo = std::max(runner.halo, runner.plan.sharedRows)](Range slices) {
        return static_cast<double>(slices.size() + 2 * halo) / static_cast<double>(slices.size() + halo);
    };
    std::optional<Uplink> link;
    const auto fetch = [&](Range slices) {
        if (!link && hasMachine(device))
            link.emplace(Place(device), headroomFor(slices));
        return runner.assembly.fetch(slices, method, runner.halo, link ? &*link : nullptr);
    };
    std::future<SlabWork> reading;
    std::future<void> writing;
    for (std::optional<Range> slices = take(), next; slices; slices = next ? next : take()) {
        releaseFreedMemory();
        const SlabWork work = reading.valid() ? await(reading) : fetch(*slices);
        next = runner.plan.overlapped ? take() : std::nullopt;
        if (next)
            reading = inBackground([&, ahead = *next] { return fetch(ahead); });
        Tally tally;
        SlabResult result;
        try {
            const Headroom headroom(headroomFor(*slices));
            result = work(worker, device, tally);
        } catch (const DeviceMemoryError& error) {
            if (!hasMachine(device))
                throw;
            warn("{}: {}, so the CPU reconstructs from here on; a smaller --memory makes thinner slabs", runner.name,
                 error.what());
            // The source is read by one thread at a time.
            if (reading.valid())
                reading.wait();
            device = "cpu";
            link.reset();
            releaseIdleDeviceMemory();
            result = fetch(*slices)(worker, device, tally = {});
        }
        if (writing.valid())
            await(writing);
        if (next)
            writing = inBackground([&runner, made = *slices, held = std::move(result), tally]() mutable {
                deliver(runner, made, std::exchange(held, {}), tally);
            });
        else
            deliver(runner, *slices, result, tally);
    }
}

} // namespace

void Runner::run(const std::vector<Range>& slabs, const Prepared& method) const {
    std::atomic<std::size_t> taken = 0;
    const Take take = [&] {
        const std::size_t index = taken++;
        return index < slabs.size() ? std::optional(slabs[index]) : std::nullopt;
    };
    releaseIdleDeviceMemory();
    workforce.run(label, total, std::min<Index>(workforce.workers(), std::ssize(slabs)),
                  [&](int index, const Workforce::Tick& tick) { makeSlabs(*this, take, method, {index, tick}); });
    releaseIdleDeviceMemory();
}

} // namespace elsa::detail
