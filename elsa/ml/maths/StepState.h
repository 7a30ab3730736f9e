#pragma once

#include "elsa/core/detail/Random.h"
#include "elsa/ml/graph/detail/Common.h"

#include <cmath>

namespace elsa::ml::detail {

/// The scalars of one run of a plan. They live in the backend's memory, so that steps never wait for the host.
struct StepState {
    std::uint64_t seed = 0;
    /// How many updates came before this one.
    Index step = 0;
    double learningRate = 0;

    /// Steps add to these.
    double loss = 0;
    double squaredGradientNorm = 0;
    /// The same two of the step before, if this one was queued before the host had seen them.
    double lossBefore = 0;
    double normBefore = 0;

    /// If several replicas divide a batch: the weight of this one's loss, and the place of its first sample.
    double share = 1;
    Index firstSample = 0;

    /// A step that is not finite changes neither weights nor statistics, nor does one that was queued behind it.
    ELSA_HOST_DEVICE bool finite() const { return std::isfinite(loss + squaredGradientNorm + lossBefore + normBefore); }
};

/// What dropout multiplies an element by. The draw depends on its place in the sample, not on the memory format.
template <class T>
struct DropoutMask {
    ELSA_HOST_DEVICE DropoutMask(const StepState& state, Index node, double share)
        : random(Random(state.seed).fork(state.step).fork(node)), first(state.firstSample), rate(share),
          kept(static_cast<T>(1 / (1 - share))) {}

    ELSA_HOST_DEVICE T operator()(Index sample, Index element) const {
        return random.fork(first + sample).fork(element).uniform() < rate ? 0 : kept;
    }

    Random random;
    Index first;
    double rate;
    T kept;
};

} // namespace elsa::ml::detail
