#pragma once

#include "elsa/compute/detail/Place.h"
#include "elsa/core/Interrupt.h"
#include "elsa/preprocess/detail/RepairKernels.h"

namespace elsa::detail {

/// Counts the repairs of some views at a place, by line and kind.
template <class Mender>
class Repairs {
public:
    Repairs(const Place& place, Index views, Index rows)
        : place_(place), counts_(place.zeros({views, rows, Mender::kinds})) {}

    /// The mender's lines start with those of the first view.
    void make(const Mender& mender, Range views) {
        float* counts = counts_.slice(views.begin, views.end).data();
        const Index lines = views.size() * mender.rows;
        if (!place_.onHost()) {
            place_.eachInLines(MarkLines<Mender>{mender, counts}, lines, mender.columns);
            place_.each(MendLines<Mender>{mender, counts}, lines);
            return;
        }
        // A line is mended while it is in the cache.
        parallelFor(lines, [&](Range mine) {
            for (Index line = mine.begin; line < mine.end; ++line) {
                throwIfInterrupted();
                const auto isSuspect = mender.suspects(line);
                int suspects = 0;
                for (Index x = 0, columns = mender.columns; x < columns; ++x)
                    suspects |= isSuspect(x);
                if (suspects != 0)
                    mender.mend(line, counts + line * Mender::kinds);
            }
        });
    }

    /// (row, kind), on the host.
    DataContainer<double> totals() const {
        DataContainer<double> sums = place_.room<double>({counts_.shape(1), Mender::kinds});
        place_.each(SumOverViews{counts_.data(), sums.data(), counts_.shape(0), sums.size()}, sums.size());
        return place_.fetched(sums);
    }

private:
    Place place_;
    DataContainer<float> counts_;
};

} // namespace elsa::detail
