#pragma once

#include "elsa/ml/backend/Value.h"

#include <array>
#include <functional>
#include <map>
#include <memory>

namespace elsa::ml::detail {

/// One kernel call. The passes know nothing of it but what it declares.
struct Step {
    std::string name;
    /// Empty values are ignored. Scratch memory is a value that is written and never read.
    std::vector<Value> reads;
    std::vector<Value> writes;
    /// Whether `writes[0]` may take the memory of `reads[0]`.
    bool inPlace = false;
    std::function<void(const Frame&)> run;
    /// On a device with memory of its own, such a step gets copies of its values in host memory.
    bool onHost = false;
    /// Whether it writes `writes[0]` a second time, so that the memory is free since the last read before it.
    bool recomputes = false;
    /// It waits for the device, so it cannot be recorded.
    bool waits = false;
};

/// The streams of a plan, in the order in which they run.
enum class Phase {
    /// Derives packed weights. It runs only after the parameters have changed.
    Prepare,
    Forward,
    Backward,
    /// Measures the gradients, once those of all replicas are summed.
    Check,
    /// Changes parameters and statistics.
    Update,
};

enum class Storage {
    /// Shared with other values whose lifetimes do not overlap.
    Arena,
    /// Written by `Phase::Prepare` and kept between runs.
    Derived,
    /// The model's flat buffers.
    Parameters,
    Statistics,
    Gradients,
    Moments,
    /// The weights of the layers that only a loss uses.
    Fixed,
};

/// Steps and the memory that they work on.
struct Program {
    struct Memory {
        Storage storage = Storage::Arena;
        std::size_t bytes = 0;
        std::size_t offset = 0;
        /// The caller writes it before the first step, or reads it after the last.
        bool fed = false;
        bool fetched = false;
    };

    const std::vector<Step>& steps(Phase phase) const { return phases[static_cast<std::size_t>(phase)]; }

    std::array<std::vector<Step>, 5> phases;
    /// Cheap steps that write a value of the forward stream again, from what the backward stream keeps anyway.
    std::vector<Step> recipes;
    /// By `Value::id`.
    std::vector<Memory> memory;
    std::size_t arenaBytes = 0;
    std::size_t derivedBytes = 0;
    /// What the backend keeps from one run to the next.
    mutable std::shared_ptr<void> kept;
};

/// What backend layers append their steps to.
class Stream {
public:
    /// Makes the step that copies a tensor into another format.
    using Reorder = std::function<void(Stream&, const Value& from, const Value& to)>;

    Stream(Program& program, std::size_t elementBytes, Reorder reorder);

    Value tensor(const Shape& shape, Index block = plain);
    Value like(const Value& value) { return tensor(value.shape, value.block); }
    /// Memory without a shape; no value if `count` is 0.
    Value bytes(std::size_t count, Storage storage = Storage::Arena);
    /// An array that starts `offset` elements into one of the model's flat buffers.
    Value stored(Storage storage, Index offset, const Shape& shape);

    /// `value` in a format: itself if it has that format, else a copy, which is made once.
    Value as(const Value& value, Index block);

    void add(Step step) { add(phase, std::move(step)); }
    void add(Phase to, Step step);
    /// Makes the step that was last added to the current phase one of the program's recipes instead.
    void keepLastAsRecipe();

    /// Where `add` puts steps, and what it writes before their names.
    Phase phase = Phase::Forward;
    std::string subject;
    /// The plan's `StepState`.
    Value state;
    /// By a value's id: its maxima over squares of 2 x 2, if its step has written those too.
    std::map<int, Value> halved;

private:
    Value reserve(const Program::Memory& memory, const Shape& shape, Index block);

    Program& program_;
    std::size_t elementBytes_;
    Reorder reorder_;
    std::map<std::tuple<int, Shape, Index, Index>, Value> copies_;
};

} // namespace elsa::ml::detail
