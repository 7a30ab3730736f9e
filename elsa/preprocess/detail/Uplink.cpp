#include "elsa/preprocess/detail/Uplink.h"

#include "elsa/core/Error.h"

#include <utility>

namespace elsa::detail {

void Uplink::reserve(DataContainer<float>& array, Index size) const {
    if (array.size() >= size)
        return;
    const Headroom none(1);
    array = place_.room(Shape{static_cast<Index>(headroom_ * static_cast<double>(size)) + 1});
}

void Uplink::send(Views::Raw& raw) {
    const Region region = raw.block.region, before = std::exchange(sent_, {});
    if (!std::ranges::all_of(raw.steps, &Views::Raw::Step::portable) || region.step != 1)
        return;
    const Shape shape = raw.block.values.shape();
    const bool follows = region.views == before.views && region.rows.begin >= before.rows.begin &&
                         region.rows.begin < before.rows.end && region.rows.end >= before.rows.end;
    const Index shared = follows ? before.rows.end - region.rows.begin : 0;

    Arrival& arrival = arrivals_[count_ % 2];
    try {
        // The first slab makes room for the second too.
        for (Arrival& each : std::span(&arrival, count_ == 0 ? 2 : 1))
            if (each.values.size() < raw.block.values.size()) {
                reserve(each.values, raw.block.values.size());
                each.read = place_.machine().mark();
            }
    } catch (const DeviceMemoryError&) {
        return;
    }
    if (shared < shape[1])
        place_.machine().upload(arrival.values.data(), raw.block.values.data() + shared * shape[2],
                                {4 * (shape[1] - shared) * shape[2], shape[0], 4 * shape[1] * shape[2]}, arrival.read);
    sent_ = region;
    ++count_;
    raw.sent = [=, this, &arrival] { return receive(arrival, shape, shared, before.rows.size()); };
}

DataContainer<float> Uplink::receive(Arrival& arrival, const Shape& shape, Index shared, Index before) {
    DataContainer<float> values = place_.room(shape);
    const Index frame = shape[1] * shape[2], old = shared * shape[2], fresh = frame - old;
    if (shared > 0)
        place_.each(CopyRuns{received_.data() + before * shape[2] - old, values.data(), old, before * shape[2], frame},
                    shape[0] * old);
    place_.each(CopyRuns{arrival.values.data(), values.data() + old, fresh, fresh, frame}, shape[0] * fresh);
    arrival.read = place_.machine().mark();
    // The stages work in place.
    reserve(received_, values.size());
    place_.each(Mix<float>{received_.data(), 1, values.data()}, values.size());
    return values;
}

} // namespace elsa::detail
