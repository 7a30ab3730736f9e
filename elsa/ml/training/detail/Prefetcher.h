#pragma once

#include "elsa/core/Threads.h"
#include "elsa/core/detail/Crew.h"
#include "elsa/ml/training/detail/Batches.h"

#include <numeric>

namespace elsa::ml::detail {

/// Calls a source on a thread of its own, one step ahead. The source may write over its last batch, so each is copied.
template <class T>
class Prefetcher {
public:
    /// The source's batches must have been checked.
    Prefetcher(const ModelState<T>& model, BatchSource<T> source) : model_(model), source_(std::move(source)) {
        // The step has the other threads.
        const ThreadLimit limit(1);
        crew_.emplace(1);
    }

    /// The batch for `step`, valid until the next call. If there will be `more`, the next one is begun.
    Batch<T> take(Index step, bool more) {
        if (!ahead_)
            begin(step);
        ahead_ = false;
        crew_->finish();
        Batch<T> batch = std::move(made_);
        if (more)
            begin(step + 1);
        return batch;
    }

private:
    void begin(Index step) {
        ahead_ = true;
        crew_->start([this, step](int /*member*/) {
            modelOffLimits = &model_;
            const Batch<T> batch = source_(step);
            std::vector<Index> all(batch.inputs[0].shape(0));
            std::iota(all.begin(), all.end(), 0);
            made_ = gather(batch, all, buffers_[step % 2]);
        });
    }

    const ModelState<T>& model_;
    BatchSource<T> source_;
    std::array<Buffer, 2> buffers_;
    Batch<T> made_;
    bool ahead_ = false;
    /// Last, so that a running call ends first.
    std::optional<Crew> crew_;
};

} // namespace elsa::ml::detail
