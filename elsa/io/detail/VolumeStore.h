#pragma once

#include "elsa/core/DataContainer.h"
#include "elsa/io/detail/Sinks.h"

namespace elsa::detail {

/// A volume on disk whose slices can be written in any order, by any number of threads and processes. It turns floats
/// into the layout's type for a sink.
class VolumeStore {
public:
    VolumeStore(const SinkKind& kind, SinkSite site) : site_(std::move(site)), sink_(kind.open(site_)) {}

    std::uint64_t offset() const { return sink_->offset(); }

    /// The slices from `first` on. Returns how many values lay outside the range. With `left`, other machines write
    /// too.
    Index write(Index first, const DataContainer<float>& slab, Leftovers* left = nullptr) const;
    void add(const Leftovers& left) const { sink_->add(left); }
    /// One slice from a contiguous file of floats.
    DataContainer<float> read(Index slice) const;
    void sync() const { sink_->sync(); }
    void dropFromCache() const { sink_->dropFromCache(); }
    /// It is the last call.
    void close() { sink_.reset(); }

private:
    SinkSite site_;
    std::unique_ptr<VolumeSink> sink_;
};

} // namespace elsa::detail
