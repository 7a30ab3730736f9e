#include "elsa/pipeline/detail/Destination.h"

#include <algorithm>
#include <mutex>

namespace elsa::detail {
namespace {

class MemoryDestination : public Destination {
public:
    MemoryDestination(const DataDescriptor& volume, const Communicator& ranks) : volume_(volume), ranks_(ranks) {}

    std::vector<Range> missing() const override { return {{0, volume_.shape(0)}}; }

    void deliver(Index first, const SlabResult& slab, const Tally& tally) override {
        std::ranges::copy(slab.volume, volume_.slice(first, first + slab.volume.shape(0)).begin());
        const std::scoped_lock lock(mutex_);
        tally_.merge(tally);
    }

    Summary finish() override {
        ranks_.sum(std::span(volume_.data(), volume_.size()));
        for (const std::string& bytes : ranks_.gather(encodeRecord(tally_.stored())))
            tally_.merge(Tally(decodeRecord(bytes)));
        return {tally_};
    }

    DataContainer<float> commit() override { return std::move(volume_); }

private:
    DataContainer<float> volume_;
    const Communicator& ranks_;
    std::mutex mutex_;
    Tally tally_;
};

} // namespace

std::unique_ptr<Destination> inMemory(const DataDescriptor& volume, const Workforce& workforce) {
    return std::make_unique<MemoryDestination>(volume, workforce.ranks());
}

} // namespace elsa::detail
