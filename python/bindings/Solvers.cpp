#include "python/bindings/ModelInUse.h"
#include "python/bindings/Toolkit.h"

// The keywords of `SolverOptions`.
#define ELSA_SOLVER_KEYWORDS                                                                                           \
    "iterations"_a = nb::none(), nb::kw_only(), "bounds"_a = nb::none(), "weights"_a = nb::none(),                     \
    "start"_a = nb::none(), "tolerance"_a = 0.0, "callback"_a = nb::none(), "progress"_a = true
#define ELSA_SOLVER_PARAMETERS                                                                                         \
    std::optional<Index> iterations, const GivenBounds &bounds, const MaybeArray &weights, const MaybeArray &start,    \
        double tolerance, const MaybeFunction &callback, bool progress
#define ELSA_SOLVER_OPTIONS                                                                                            \
    (SolverOptions<float>{iterations, boundsFrom(bounds), weights.value_or(Array()), start.value_or(Array()),          \
                          tolerance, callbackFrom(callback), progress})

namespace elsa::python {
namespace {

using Operator = LinearOperator<float>;
using Number = std::optional<double>;
using GivenBounds = std::optional<std::pair<Number, Number>>;
using MaybeArray = std::optional<Array>;
using MaybeFunction = std::optional<nb::callable>;

/// An `Iteration` with a copy of x, which a callback may keep.
struct PythonIteration {
    Index number;
    Array x;
    double cost;
    bool last;
};

Bounds boundsFrom(const GivenBounds& given) {
    return given ? Bounds{given->first.value_or(Bounds().low), given->second.value_or(Bounds().high)} : Bounds();
}

std::function<void(Iteration<float>&)> callbackFrom(const MaybeFunction& given) {
    if (!given)
        return {};
    return [function = share(*given)](Iteration<float>& iteration) {
        const nb::gil_scoped_acquire locked;
        const nb::object seen =
            nb::cast(PythonIteration{iteration.number, iteration.x, iteration.cost, iteration.last});
        (*function)(seen);
        iteration.last = nb::cast<PythonIteration&>(seen).last;
    };
}

/// Calls `solve` without the interpreter's lock.
Array unlocked(const auto& solve) {
    const nb::gil_scoped_release released;
    return solve();
}

template <auto Solve>
Array plainSolver(const Operator& op, const Array& y, ELSA_SOLVER_PARAMETERS) {
    return unlocked([&, options = ELSA_SOLVER_OPTIONS] { return Solve(op, y, options); });
}

Array solveFista(const Operator& op, const Array& y, ELSA_SOLVER_PARAMETERS, double l1, const MaybeFunction& given) {
    if (given && l1 != 0)
        throw InputError("fista: give either l1 or proximal, not both");
    Proximal<float> proximal = l1 != 0 ? softThreshold<float>(l1) : nullptr;
    if (given)
        proximal = [function = share(*given)](Array& x, double step) {
            const nb::gil_scoped_acquire locked;
            x.assign(toArray((*function)(std::as_const(x), step)));
        };
    return unlocked([&, options = ELSA_SOLVER_OPTIONS] { return fista(op, y, options, proximal); });
}

Array solveTv(const Operator& op, const Array& y, ELSA_SOLVER_PARAMETERS, Number weight) {
    return unlocked([&, options = ELSA_SOLVER_OPTIONS] { return tv(op, y, weight, options); });
}

Array solvePlugged(const Operator& op, const Array& y, const nb::callable& denoiser, ELSA_SOLVER_PARAMETERS,
                   Number weight) {
    const SolverOptions<float> options = ELSA_SOLVER_OPTIONS;
    if (nb::isinstance<ml::Model<float>>(denoiser)) {
        auto& model = nb::cast<ml::Model<float>&>(denoiser);
        const ModelInUse use(model);
        const auto* projector = dynamic_cast<const Projector*>(&op);
        return projector != nullptr ? plugAndPlay(*projector, y, model, weight, options)
                                    : plugAndPlay(op, y, denoiserOf(model), weight, options);
    }
    const Denoiser<float> call = [&](const Array& x) {
        const nb::gil_scoped_acquire locked;
        const Array result = toArray(denoiser(x));
        return Array(result);
    };
    return unlocked([&] { return plugAndPlay(op, y, call, weight, options); });
}

} // namespace

void bindSolvers(nb::module_& module) {
    nb::class_<PythonIteration>(module, "Iteration", "What a solver's callback learns. Set `last` to end there.")
        .def_ro("number", &PythonIteration::number)
        .def_prop_ro("x", [](const PythonIteration& self) { return self.x; })
        .def_ro("cost", &PythonIteration::cost)
        .def_rw("last", &PythonIteration::last);

    module.def("cgls", plainSolver<cgls<float>>, "operator"_a, "y"_a, ELSA_SOLVER_KEYWORDS,
               "Least squares by conjugate gradients; by default 20 iterations.\n\n"
               "Every solver takes `bounds` as (low, high), either of which may be None, and `weights` for each value "
               "of y. It ends early once x changes by less than the share `tolerance`.");
    module.def("sirt", plainSolver<sirt<float>>, "operator"_a, "y"_a, ELSA_SOLVER_KEYWORDS,
               "SIRT, for a projector; by default 200 iterations.");
    module.def("fista", solveFista, "operator"_a, "y"_a, ELSA_SOLVER_KEYWORDS, "l1"_a = 0.0, "proximal"_a = nb::none(),
               "Least squares plus `l1` times the sum of |x|, or a penalty whose `proximal(x, step)` you give; by "
               "default 100 iterations.");
    module.def("tv", solveTv, "operator"_a, "y"_a, ELSA_SOLVER_KEYWORDS, "weight"_a = nb::none(),
               "Least squares plus `weight` times the total variation; by default 200 iterations and `tv_weight`.");
    module.def("plug_and_play", solvePlugged, "operator"_a, "y"_a, "denoiser"_a, ELSA_SOLVER_KEYWORDS,
               "weight"_a = nb::none(),
               "Denoises with a model or a function, and fits the data, in turns. A larger `weight` trusts the "
               "denoiser more.");
    module.def(
        "tv_weight",
        [](const Operator& op, const Array& y, const MaybeArray& weights) {
            return tvWeight(op, y, weights.value_or(Array()));
        },
        "operator"_a, "y"_a, "weights"_a = nb::none(), Unlocked(), "A weight for `tv` that suits the noise in y.");
    module.def("total_variation", totalVariation<float>, "x"_a, Unlocked(), "The sum of the lengths of the gradient.");
}

} // namespace elsa::python
