#include "elsa/core/Interrupt.h"
#include "elsa/learned/Networks.h"
#include "elsa/learned/detail/StoredProjector.h"
#include "elsa/ml/layers/detail/OperatorSpec.h"
#include "elsa/ml/training/detail/ModelState.h"

namespace elsa {
namespace {

using namespace detail;

Shape asBatch(Shape shape) {
    shape.insert(shape.begin(), {1, 1});
    return shape;
}

} // namespace

std::optional<Projector> projectorOf(const ml::Model<float>& model) {
    for (const auto& layer : model.state().graph().layers)
        if (const auto* spec = dynamic_cast<const ml::detail::OperatorSpec*>(&layer.spec());
            spec != nullptr && spec->options.contains("geometry"))
            return restoreProjector(spec->options);
    return {};
}

DataContainer<float> applyModel(const Projector& projector, const DataContainer<float>& lineIntegrals,
                                ml::Model<float>& model) {
    const std::optional<Projector> own = projectorOf(model);
    if (!own)
        fail(
            "the model holds no geometry, so it cannot reconstruct; a denoiser goes with plug-and-play (--method pnp)");
    if (lineIntegrals.shape() != projector.range().shape())
        fail<ShapeError>("expected line integrals of the shape {}, got {}", toString(projector.range().shape()),
                         toString(lineIntegrals.shape()));
    const Shape& shape = projector.domain().shape();
    const bool stack =
        own->domain().rank() < std::ssize(shape) && own->geometry().index() == projector.geometry().index();
    const Projector each =
        stack ? Projector(projector.geometry(), {shape[1], shape[2]}, projector.options()) : projector;
    if (const auto difference = differenceBetween(*own, each))
        fail("the model is for another geometry: {}", *difference);
    DataContainer<float> input(asBatch(each.range().shape()));
    if (model.outputShapes({input.shape()}) != std::vector<Shape>{asBatch(each.domain().shape())})
        fail<ShapeError>("the model does not turn line integrals of {} into one image of {}",
                         toString(each.range().shape()), toString(each.domain().shape()));

    DataContainer<float> volume(projector.domain());
    const Index count = stack ? shape[0] : 1;
    const Index run = input.size() / lineIntegrals.shape(0);
    for (Index z = 0; z < count; ++z) {
        throwIfInterrupted();
        for (Index view = 0; view < lineIntegrals.shape(0); ++view)
            std::copy_n(&lineIntegrals[(view * count + z) * run], run, &input[view * run]);
        std::ranges::copy(model.predict(input), &volume[z * each.domain().size()]);
    }
    return volume;
}

} // namespace elsa
