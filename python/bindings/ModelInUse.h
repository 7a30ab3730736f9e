#pragma once

#include "elsa/ml/training/detail/ModelState.h"
#include "python/bindings/Casters.h"

namespace elsa::python {

/// Gives up the interpreter's lock, and waits until no other thread uses the model.
class ModelInUse {
public:
    explicit ModelInUse(const ml::Model<float>& model) : own_(model.state().mutex) {}

private:
    nb::gil_scoped_release unlocked_;
    std::scoped_lock<std::recursive_mutex> own_;
};

/// An `Epoch` whose logs are a dict, which a callback can change in place.
struct PythonEpoch {
    Index number;
    nb::typed<nb::dict, std::string, double> logs;
    bool last;
    int rank;
};

} // namespace elsa::python
