#include "elsa/core/detail/Transport.h"

#include <algorithm>
#include <barrier>

namespace elsa::detail {
namespace {

struct Table {
    explicit Table(int count) : barrier(count), offers(count) {}

    std::barrier<> barrier;
    /// By rank: its argument to the current call.
    std::vector<const void*> offers;
};

class ThreadTransport : public Transport {
public:
    ThreadTransport(int own, std::shared_ptr<Table> table)
        : Transport(own, static_cast<int>(table->offers.size())), table_(std::move(table)) {}

    void sum(std::span<float> values) override { add(values); }
    void sum(std::span<double> values) override { add(values); }

    std::vector<std::string> gather(const std::string& bytes) override {
        std::vector<std::string> all;
        all.reserve(size);
        meet(bytes, [&](const std::string& offer) { all.push_back(offer); });
        return all;
    }

private:
    /// Reads every rank's offer, in their order.
    template <class Offer, class Read>
    void meet(const Offer& own, const Read& read) {
        table_->offers[rank] = &own;
        table_->barrier.arrive_and_wait();
        for (const void* offer : table_->offers)
            read(*static_cast<const Offer*>(offer));
        table_->barrier.arrive_and_wait();
    }

    template <class T>
    void add(std::span<T> values) {
        std::vector<T> total(values.size());
        meet(values, [&](std::span<T> offer) { std::ranges::transform(total, offer, total.begin(), std::plus()); });
        std::ranges::copy(total, values.begin());
    }

    std::shared_ptr<Table> table_;
};

} // namespace

std::vector<std::shared_ptr<Transport>> connectThreads(int count) {
    const auto table = std::make_shared<Table>(count);
    std::vector<std::shared_ptr<Transport>> transports(count);
    for (int rank = 0; rank < count; ++rank)
        transports[rank] = std::make_shared<ThreadTransport>(rank, table);
    return transports;
}

} // namespace elsa::detail
