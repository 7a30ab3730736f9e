#include "elsa/core/detail/Text.h"
#include "elsa/geometry/detail/Angles.h"
#include "elsa/geometry/detail/Geometries.h"
#include "elsa/learned/Noise2Inverse.h"
#include "elsa/learned/detail/Splits.h"
#include "elsa/projectors/detail/FourierFbp.h"

namespace elsa {

using namespace detail;

void detail::requireViewsToSplit(Index views, Index splits, const std::string& owner) {
    requireWithin("the number of splits", splits, 2, 64);
    if (views < 2 * splits)
        fail("{}: has {} views, too few to split into {} sets; denoising needs at least {}", owner, views, splits,
             2 * splits);
}

DataContainer<float> splitReconstructions(const Projector& projector, const DataContainer<float>& lineIntegrals,
                                          const SplitOptions& options) {
    return splitReconstructions(projector, lineIntegrals, options,
                                divergentBeam(projector.geometry()) != nullptr ? 2 * pi : pi);
}

DataContainer<float> detail::splitReconstructions(const Projector& projector, const DataContainer<float>& lineIntegrals,
                                                  const SplitOptions& options, double period) {
    if (circularBeam(projector.geometry()) == nullptr)
        fail("splitReconstructions: needs a parallel, fan or cone beam, got a VectorBeam");
    const CircularBeam& beam = *circularBeam(projector.geometry());
    if (lineIntegrals.shape() != projector.range().shape())
        fail<ShapeError>("splitReconstructions: expected line integrals of the shape {}, got {}",
                         toString(projector.range().shape()), toString(lineIntegrals.shape()));
    requireViewsToSplit(beam.views(), options.splits, "splitReconstructions");

    Shape volume = projector.domain().shape();
    if (volume.size() == 2)
        volume.insert(volume.begin(), 1);
    DataContainer<float> parts({options.splits, volume[0], volume[1], volume[2]});
    const std::vector<Index> order = orderOf(beam.angles(), period);
    // That of all views, so that the mean of the sets is their FBP.
    const FbpAlgorithm algorithm = fasterAlgorithm(projector);
    for (Index split = 0; split < options.splits; ++split) {
        std::vector<double> angles;
        for (Index i = split; i < beam.views(); i += options.splits)
            angles.push_back(beam.angles()[order[i]]);
        const Projector few(withAngles(projector.geometry(), angles), volume, projector.options());
        DataContainer<float> lines(few.range());
        for (Index i = 0; i < lines.shape(0); ++i)
            std::ranges::copy(lineIntegrals.slice(order[split + i * options.splits]), lines.slice(i).begin());
        parts.slice(split).assign(fbp(few, lines, {options.filter, algorithm}));
    }
    return parts;
}

} // namespace elsa
