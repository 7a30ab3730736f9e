#include "elsa/pipeline/detail/Methods.h"

#include "elsa/core/detail/Logging.h"
#include "elsa/geometry/detail/Geometries.h"
#include "elsa/learned/Layers.h"
#include "elsa/learned/Networks.h"
#include "elsa/ml/onnx/Onnx.h"
#include "elsa/pipeline/detail/DenoiserNotes.h"
#include "elsa/projectors/detail/Slabs.h"

#include <cmath>

namespace elsa::detail {
namespace {

/// What a method takes, and how many copies of the data and of the volume it holds.
struct Traits {
    bool iterates, weighs, needsModel;
    double sinograms, slices;
};

Traits traitsOf(Method method) {
    switch (method) {
    case Method::Fbp:
        return {false, false, false, 1, 1};
    case Method::Sirt:
        return {true, false, false, 4, 4};
    case Method::Cgls:
        return {true, false, false, 5, 5.25};
    case Method::Tv:
        return {true, true, false, 5, 11};
    case Method::Learned:
        return {false, false, true, 2, 2};
    case Method::Pnp:
        return {true, true, true, 4, 12};
    }
    fail("unknown method");
}

} // namespace

Reconstructor::Reconstructor(const ReconstructOptions& options) : options_(options) {
    const Traits traits = traitsOf(options.method);
    const auto refuse = [&](bool given, bool taken, const char* flag, const char* methods) {
        if (given && !taken)
            fail("--method {} takes no {}; that is for {}", toString(options.method), flag, methods);
    };
    refuse(options.iterations.has_value(), traits.iterates, "--iterations", "sirt, cgls, tv and pnp");
    refuse(options.bounds.has_value(), traits.iterates, "--bounds", "sirt, cgls, tv and pnp");
    refuse(options.weight.has_value(), traits.weighs, "--weight", "tv and pnp");
    refuse(!options.model.empty(), traits.needsModel, "--model", "learned and pnp");
    refuse(options.filter != Filter::Ramp, options.method == Method::Fbp || options.method == Method::Pnp, "--filter",
           "fbp and pnp");
    requireWithin("--iterations", options.iterations.value_or(1), 1, 1e9);
    requireWithin("--weight", options.weight.value_or(1), options.method == Method::Pnp ? 1e-9 : 0, 1e9);
    if (options.bounds && !(options.bounds->first <= options.bounds->second))
        fail("--bounds {:g}:{:g} leave no value; the lower one comes first", options.bounds->first,
             options.bounds->second);
    if (!traits.needsModel)
        return;
    if (options.model.empty())
        fail("--method {} needs --model, with {}", toString(options.method),
             options.method == Method::Pnp ? "a denoiser such as elsa denoise --save-model writes"
                                           : "a network that was trained for this geometry");
    model_ = ml::openModel(options.model, {options.device, ml::tomographyLayers()});
    if (projectorOf(*model_).has_value() != (options.method == Method::Learned))
        fail<FileError>("{}: {}", options.model.string(),
                        options.method == Method::Pnp ? "holds a geometry, so it is no denoiser; use --method learned"
                                                      : "holds no geometry; for a denoiser use --method pnp");
    if (const auto notes = readDenoiserNotes(model_->notes(), options.model.string()))
        normalization_ = notes->normalization;
}

std::optional<Index> Reconstructor::size() const {
    const auto projector = model_ ? projectorOf(*model_) : std::nullopt;
    return projector ? std::optional(projector->domain().shape().back()) : std::nullopt;
}

bool Reconstructor::slicewise(const Geometry& geometry) const {
    if (options_.method == Method::Learned && model_)
        return projectorOf(*model_).value().domain().rank() == 2;
    // A cone's rays cross the slices, and a penalty or a denoiser joins them.
    return options_.method == Method::Fbp || (!rowsOf(geometry) && !traitsOf(options_.method).weighs);
}

double Reconstructor::sinograms() const {
    return traitsOf(options_.method).sinograms;
}

double Reconstructor::slices() const {
    return traitsOf(options_.method).slices;
}

double Reconstructor::extraBytes(const Projector& projector) const {
    if (!traitsOf(options_.method).iterates || !rowsOf(projector.geometry()))
        return 0;
    const Index size = projector.domain().size();
    return sizeof(float) * (slices() * (enclosureOf(projector).projector.domain().size() - size) + size);
}

void Reconstructor::calibrate(const Projector& projector, const DataContainer<float>& lines) {
    if (options_.method != Method::Tv || options_.weight)
        return;
    options_.weight = tvWeight(projector, lines) / projector.voxelSize();
    info("total variation with the weight {:.3g}; a larger --weight gives a smoother volume", *options_.weight);
}

void Reconstructor::setUnits(const Report& volume) {
    if (const auto notes = model_ ? readDenoiserNotes(model_->notes(), options_.model.string()) : std::nullopt)
        normalization_ = notes->normalizationFor(volume, options_.model.string());
}

ml::Config Reconstructor::notes() const {
    ml::Config notes{{"method", toString(options_.method)}};
    if (options_.method == Method::Fbp || options_.method == Method::Pnp)
        notes.set("filter", toString(options_.filter));
    if (options_.iterations)
        notes.set("iterations", *options_.iterations);
    if (options_.weight)
        notes.set("weight", *options_.weight);
    return notes;
}

DataContainer<float> Reconstructor::operator()(const Projector& projector, const DataContainer<float>& lines) {
    if (!traitsOf(options_.method).iterates || !rowsOf(projector.geometry()))
        return solve(projector, lines);
    const auto [larger, slices] = enclosureOf(projector);
    DataContainer<float> volume(projector.domain());
    volume.assign(solve(larger, lines).slice(slices.begin, slices.end));
    return volume;
}

DataContainer<float> Reconstructor::solve(const Projector& projector, const DataContainer<float>& lines) {
    SolverOptions<float> solving{.iterations = options_.iterations};
    if (options_.bounds)
        solving.bounds = {options_.bounds->first, options_.bounds->second};
    switch (options_.method) {
    case Method::Sirt:
        return sirt(projector, lines, solving);
    case Method::Cgls:
        return cgls(projector, lines, solving);
    case Method::Tv:
        calibrate(projector, lines);
        // The flag counts lengths in voxels.
        return tv(projector, lines, options_.weight.value_or(0) * projector.voxelSize(), solving);
    case Method::Learned:
        try {
            return applyModel(projector, lines, model_.value());
        } catch (const InputError& error) {
            fail("{}: {}; give the model's values with the geometry flags, or train it for this scan",
                 options_.model.string(), error.what());
        }
    case Method::Pnp:
        solving.start = fbp(projector, lines, {options_.filter});
        return plugAndPlay(projector, lines, denoiserOf(model_.value(), normalization_), options_.weight, solving);
    default:
        return fbp(projector, lines, {options_.filter});
    }
}

} // namespace elsa::detail
