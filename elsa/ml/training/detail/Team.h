#pragma once

#include "elsa/core/detail/Crew.h"
#include "elsa/ml/backend/device/GpuLinks.h"
#include "elsa/ml/compile/Placement.h"
#include "elsa/ml/training/detail/ModelState.h"

namespace elsa::ml::detail {

/// The networks that train one model: its own or a replica on each device, on every rank. Each takes a part of a batch,
/// the weighted gradients are summed, and all make the same update. So their weights stay equal without being sent.
template <class T>
class Team {
public:
    /// The model takes the weights and the counters of rank 0.
    Team(ModelState<T>& model, const std::string& devices, Communicator ranks);

    struct Order {
        const Batch<T>& batch;
        /// False if this rank has no data left, and only keeps step with the others.
        bool counts;
        double learningRate;
        /// Arrays for the batch's outputs, or none.
        const Arrays<T>& outputs;
        /// As for `Network::startStep`.
        bool follows;
        double seconds;
    };
    struct Started {
        typename Network<T>::Outcome outcome;
        /// Of all ranks, and by the clock of rank 0.
        Index samples;
        double seconds;
    };
    Started startStep(const Order& order);

    /// Whether a step is still running when `startStep` returns.
    bool queues() const { return networks_[0]->backend().queue() != nullptr; }
    bool hasThreads() const { return crew_.has_value(); }

    /// Gives the replicas what the model has now.
    void load();
    /// Gives the model the weights of the replicas, and the mean of their running statistics. After an error the other
    /// ranks cannot be asked for theirs.
    void store(bool overRanks);

private:
    void agreeOnModel();
    void link();
    void each(const std::function<void(int)>& work);
    void sumOnHost();

    ModelState<T>& model_;
    Communicator ranks_;
    Placement placement_;
    std::vector<std::unique_ptr<Network<T>>> replicas_;
    /// The replicas, or else the model's own.
    std::vector<Network<T>*> networks_;
    std::vector<typename Network<T>::Sums> sums_;
    /// Without links, each network's gradients and then its loss pass through these.
    std::vector<std::vector<T>> messages_;
    std::unique_ptr<device::GpuLinks> links_;
    std::optional<Crew> crew_;
};

extern template class Team<float>;
extern template class Team<double>;

} // namespace elsa::ml::detail
