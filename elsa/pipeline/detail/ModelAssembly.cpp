#include "elsa/pipeline/detail/ModelAssembly.h"

#include "elsa/learned/detail/DenoiserNotes.h"
#include "elsa/methods/detail/Denoisers.h"
#include "elsa/ml/onnx/Onnx.h"
#include "elsa/ml/training/detail/ModelState.h"
#include "elsa/pipeline/PlugAndPlay.h"
#include "elsa/restoration/detail/RestorerNotes.h"

#include <algorithm>

namespace elsa::detail {
namespace {

bool endsInSigmoid(const ml::Model<float>& network) {
    const auto& graph = network.state().graph();
    const int last = graph.nodes[graph.outputs[0]].layer;
    const ml::Config options = last < 0 ? ml::Config() : graph.layers[last].spec().config();
    return options.contains("activation") && options.text("activation") == "sigmoid";
}

} // namespace

ModelAssembly::ModelAssembly(Volume volume, const Request& request, const std::vector<std::string>& devices,
                             double bytes)
    : volume_(std::move(volume)), mask_(request.geometry().mask) {
    if (request.model().empty())
        fail("--model is required");
    for (const std::string& device : devices)
        networks_.push_back(request.model().open({.device = device}));
    const ml::Model<float>& network = networks_[0];
    if (readRestorerNotes(network, request.model()) || readDenoiserNotes(network.notes(), request.model())) {
        if (request.labels)
            fail("{}: is a denoiser, which has no classes for --labels", request.model().string());
        return;
    }
    requireWithin("--tile", request.tile.value_or(8), 8, 1 << 16);
    const auto deepest = static_cast<Index>(bytes / (80.0 * static_cast<double>(shape()[1] * shape()[2])));
    const Index channels =
        tiling_.emplace(network, Shape{depth(), shape()[1], shape()[2]}, request.tile, std::max<Index>(deepest, 16))
            .channels();
    if (request.labels ? channels > 255 : channels > 1)
        fail("{}: gives {} channels; {}", request.model().string(), channels,
             request.labels ? "the limit is 255 classes" : "add --labels to write their classes");
    classes_ = request.labels ? std::max<Index>(channels, 2) : 0;
    threshold_ = endsInSigmoid(network) ? 0.5F : 0;
}

double ModelAssembly::bytes(Index thickness) const {
    const double slice = 4.0 * static_cast<double>(shape()[1] * shape()[2]);
    if (!tiling_)
        return networkBytes + slice * (6.0 * static_cast<double>(thickness + 2 * restorerHalo) + restorerChannels);
    // A network holds some hundred values for each voxel of a tile.
    const Shape tile = tiling_->tileShape();
    const Index solid = networks_[0].inputShapes()[0].size() == 5 ? tile[0] : 1;
    return networkBytes + 400.0 * static_cast<double>(solid * tile[1] * tile[2]) +
           slice *
               static_cast<double>(std::min(thickness + 2 * tile[0], depth()) + (tiling_->channels() + 2) * thickness);
}

SlabWork ModelAssembly::fetch(Range slices, const Prepared& /*method*/, Index /*halo*/, Uplink* /*link*/) const {
    const Index before = slices.begin / depth() * depth();
    const Range own{slices.begin - before, slices.end - before};
    const Index halo = tiling_ ? 0 : std::max(networks_[0].inputShapes()[0][1] / 2, restorerHalo);
    const Range needed =
        tiling_ ? tiling_->needs(own) : Range{std::max<Index>(own.begin - halo, 0), std::min(own.end + halo, depth())};
    return [=, this, given = volume_.slices.read({before + needed.begin, before + needed.end}, {0, shape()[1]})](
               const Worker& worker, const std::string&, Tally&) {
        if (!allFinite(given))
            fail<FileError>("{}: holds NaN or an infinity in the slices {}:{}",
                            volume_.path.empty() ? "the volume" : volume_.path.string(), needed.begin, needed.end);
        ml::Model<float>& network = networks_[worker.index];
        DataContainer<float> made =
            tiling_ ? tiling_->apply(network, given, own)
                    : elsa::denoiserOf(network)(given).slice(own.begin - needed.begin, own.end - needed.begin);
        worker.tick(own.size());
        if (classes_ > 0 && allFinite(made))
            return labelled(made);
        SlabResult result{classes_ > 0 ? std::move(made) : made.reshaped({own.size(), shape()[1], shape()[2]})};
        if (mask_ && classes_ == 0)
            maskOut(result.volume, {{0, shape()[1]}, {0, shape()[2]}}, shape()[1], shape()[2]);
        return result;
    };
}

SlabResult ModelAssembly::labelled(const DataContainer<float>& outputs) const {
    SlabResult result{.volume = DataContainer<float>({outputs.shape(1), shape()[1], shape()[2]}),
                      .counts = std::vector<double>(classes_)};
    const Index size = result.volume.size();
    for (Index i = 0; i < size; ++i) {
        Index best = 0;
        for (Index channel = 1; channel < outputs.shape(0); ++channel)
            best = outputs[channel * size + i] > outputs[best * size + i] ? channel : best;
        result.volume[i] = outputs.shape(0) > 1 ? static_cast<float>(best) : outputs[i] > threshold_ ? 1.0F : 0.0F;
    }
    if (mask_)
        maskOut(result.volume, {{0, shape()[1]}, {0, shape()[2]}}, shape()[1], shape()[2], -1);
    for (float& label : result.volume)
        if (label < 0)
            label = 0;
        else
            ++result.counts[static_cast<Index>(label)];
    return result;
}

} // namespace elsa::detail
