#include "elsa/ml/compile/Network.h"

#include "elsa/core/Threads.h"
#include "elsa/core/detail/Text.h"

#include <algorithm>
#include <atomic>
#include <utility>

namespace elsa::ml::detail {
namespace {

std::atomic<bool> poisoned = false;

/// Marks a network as busy while it lives. A custom layer that called its own model would pull the plan from under it.
class Busy {
public:
    explicit Busy(bool& flag) : flag_(flag) {
        if (std::exchange(flag_, true))
            fail("a layer cannot use the model that is running it");
    }
    ~Busy() { flag_ = false; }
    Busy(const Busy&) = delete;
    Busy& operator=(const Busy&) = delete;

private:
    bool& flag_;
};

} // namespace

void poisonArenas(bool poison) {
    poisoned = poison;
}

template <class T>
Network<T>::Network(Graph graph, std::unique_ptr<Backend<T>> backend, PlanSettings settings)
    : graph_(std::move(graph)), backend_(std::move(backend)), settings_(std::move(settings)) {}

template <class T>
void Network<T>::setObjective(std::vector<LossRule> losses, const UpdateRule& update) {
    const Busy busy(busy_);
    settings_.losses = std::move(losses);
    settings_.update = update;
    buffers_.erase(Storage::Moments);
    plans_.remove_if([](const Entry& entry) { return entry.key.loss; });
}

template <class T>
void Network<T>::setFrozen(const std::string& layer, bool frozen) {
    const Busy busy(busy_);
    graph_.layer(layer).frozen = frozen;
    plans_.clear();
}

template <class T>
std::byte* Network<T>::buffer(Storage storage) {
    auto& memory = buffers_[storage];
    if (!memory) {
        const Index length = storage == Storage::Statistics ? graph_.statisticLength : graph_.parameterLength;
        const std::size_t bytes = length * (storage == Storage::Moments ? settings_.update.moments() : 1) * sizeof(T);
        memory = backend_->allocate(bytes);
        backend_->fill(memory.get(), 0, bytes);
    }
    return memory.get();
}

template <class T>
void Network<T>::read(Storage storage, Range range, T* values) {
    backend_->copyOut(values, buffer(storage) + range.begin * sizeof(T), range.size() * sizeof(T));
}

template <class T>
void Network<T>::write(Storage storage, Range range, const T* values) {
    backend_->copyIn(buffer(storage) + range.begin * sizeof(T), values, range.size() * sizeof(T));
    ++version_;
}

template <class T>
auto Network<T>::entry(PlanKey key) -> Entry& {
    key.threads = threadCount();
    if (const auto found = std::ranges::find(plans_, key, &Entry::key); found != plans_.end()) {
        plans_.splice(plans_.begin(), plans_, found);
        return plans_.front();
    }
    plans_.push_front({key, compilePlan(graph_, key, settings_, *backend_)});
    if (plans_.size() > maxPlans)
        plans_.pop_back();
    return plans_.front();
}

template <class T>
const Plan& Network<T>::plan(const PlanKey& key) {
    const Busy busy(busy_);
    return entry(key).plan;
}

template <class T>
void Network<T>::bind(Entry& entry) {
    const Program& program = entry.plan.program;
    if (program.arenaBytes > arenaBytes_) {
        arenaBytes_ = 0;
        arena_.reset();
        arena_ = backend_->allocate(program.arenaBytes);
        arenaBytes_ = program.arenaBytes;
    }
    if (!entry.derived)
        entry.derived = backend_->allocate(program.derivedBytes);
    if (poisoned) {
        backend_->fill(arena_.get(), 0xff, program.arenaBytes);
        backend_->fill(entry.derived.get(), 0xff, entry.version < 0 ? program.derivedBytes : 0);
    }
    entry.addresses.clear();
    for (const Program::Memory& memory : program.memory) {
        std::byte* start = memory.storage == Storage::Arena     ? arena_.get()
                           : memory.storage == Storage::Derived ? entry.derived.get()
                                                                : buffer(memory.storage);
        entry.addresses.push_back(start + memory.offset);
    }
}

template <class T>
StepState Network<T>::run(const PlanKey& key, const Exchange<T>& exchange, StepState state, bool update) {
    const Busy busy(busy_);
    Entry& current = entry(key);
    bind(current);
    const Plan& plan = current.plan;
    const Frame frame(current.addresses);

    const auto feed = [&](const std::vector<Value>& values, const std::vector<const T*>& sources) {
        for (std::size_t i = 0; i < sources.size(); ++i)
            if (values[i])
                backend_->copyIn(frame[values[i]], sources[i], values[i].size() * sizeof(T));
    };
    feed(plan.inputs, exchange.inputs);
    feed(plan.targets, exchange.targets);
    feed(plan.weights, exchange.weights);
    feed(plan.outputGradients, exchange.outputGradients);
    backend_->copyIn(frame[plan.state], &state, sizeof(state));

    std::vector phases{Phase::Forward, Phase::Backward};
    if (current.version != version_)
        phases.insert(phases.begin(), Phase::Prepare);
    if (update)
        phases.push_back(Phase::Update);
    backend_->run(plan.program, phases, frame);
    current.version = version_;
    version_ += update ? 1 : 0;

    const auto fetch = [&](const std::vector<Value>& values, const std::vector<T*>& targets) {
        for (std::size_t i = 0; i < targets.size(); ++i)
            backend_->copyOut(targets[i], frame[values[i]], values[i].size() * sizeof(T));
    };
    fetch(plan.outputs, exchange.outputs);
    fetch(plan.inputGradients, exchange.inputGradients);
    backend_->copyOut(&state, frame[plan.state], sizeof(state));
    return state;
}

template class Network<float>;
template class Network<double>;

} // namespace elsa::ml::detail
