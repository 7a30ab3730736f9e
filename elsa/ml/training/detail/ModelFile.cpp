#include "elsa/ml/training/detail/ModelFile.h"

#include "elsa/core/Version.h"
#include "elsa/core/detail/Files.h"
#include "elsa/core/detail/Text.h"
#include "elsa/ml/compile/Devices.h"
#include "elsa/ml/training/detail/Json.h"
#include "elsa/ml/training/detail/Rules.h"
#include "elsa/ml/training/detail/Safetensors.h"

namespace elsa::ml::detail {
namespace {

constexpr const char* formatVersion = "1";

Json jsonOf(const Graph& graph) {
    Json json{
        {"inputs", Json::array()}, {"layers", Json::array()}, {"nodes", Json::array()}, {"outputs", graph.outputs}};
    for (const Graph::Layer& layer : graph.layers)
        json["layers"].push_back({{"type", layer.spec().type()},
                                  {"name", layer.name},
                                  {"frozen", layer.frozen},
                                  {"config", toJson(layer.spec().config())}});
    for (const Graph::Node& node : graph.nodes) {
        if (node.layer < 0)
            json["inputs"].push_back({{"name", node.name}, {"shape", Shape(node.shape.begin() + 1, node.shape.end())}});
        else
            json["nodes"].push_back({{"layer", node.layer}, {"inputs", node.inputs}});
    }
    return json;
}

template <class Item>
const Item& itemAt(const std::vector<Item>& items, Index index) {
    if (index < 0 || index >= std::ssize(items))
        fail("its graph refers to the entry {} of a list of {}", index, items.size());
    return items[index];
}

Graph graphFrom(const Json& json, const LayerRegistry& registry) {
    const auto list = [&](const char* key) -> const Json::array_t& {
        if (json.at(key).size() > Graph::maxNodes)
            fail("its graph has {} {}, and the limit is {}", json.at(key).size(), key, Graph::maxNodes);
        return json.at(key).get_ref<const Json::array_t&>();
    };
    std::vector<Layer> layers;
    for (const Json& layer : list("layers")) {
        layers.push_back(registry.build(layer.at("type"), configFrom(layer.at("config")), layer.at("name")));
        layers.back().freeze(layer.at("frozen"));
    }
    std::vector<Tensor> tensors;
    for (const Json& input : list("inputs"))
        tensors.push_back(Input(integersFrom(input.at("shape")), input.at("name")));
    const std::vector<Tensor> inputs = tensors;
    const auto tensorsAt = [&](const Json& indices) {
        std::vector<Tensor> chosen;
        for (const Index index : integersFrom(indices))
            chosen.push_back(itemAt(tensors, index));
        return chosen;
    };
    for (const Json& node : list("nodes"))
        tensors.push_back(itemAt(layers, integerFrom(node.at("layer")))(tensorsAt(node.at("inputs"))));
    return {inputs, tensorsAt(json.at("outputs"))};
}

Json jsonOf(const Training& training) {
    Json json{{"losses", Json::array()},
              {"metrics", Json::array()},
              {"optimizer", toJson(training.optimizer.config())},
              {"schedule", toJson(training.optimizer.schedule().config())},
              {"step", training.step},
              {"fit_step", training.fitStep},
              {"fit_seconds", training.fitSeconds}};
    for (const Loss& loss : training.losses)
        json["losses"].push_back(toJson(loss.config()));
    for (const Metric& metric : training.metrics)
        json["metrics"].push_back({{"name", metric.name()}, {"range", metric.range()}});
    return json;
}

Training trainingFrom(const Json& json) {
    const auto count = [&](const char* key) { return elementCount({integerFrom(json.at(key))}); };
    Training training{.optimizer = {configFrom(json.at("optimizer")), Schedule(configFrom(json.at("schedule")))},
                      .step = count("step"),
                      .fitStep = count("fit_step"),
                      .fitSeconds = requireWithin("fit_seconds", json.at("fit_seconds"), 0, 1e12)};
    for (const Json& loss : json.at("losses"))
        training.losses.emplace_back(configFrom(loss));
    for (const Json& metric : json.at("metrics"))
        training.metrics.emplace_back(metric.at("name").get<std::string>(), metric.at("range").get<double>());
    return training;
}

/// One of a file's tensors, and its place in the flat buffers.
struct Stored {
    std::string name;
    Storage storage;
    Slot slot;
};

std::vector<Stored> storedTensors(const Graph& graph, Index moments) {
    std::vector<Stored> tensors;
    for (const Graph::Layer& layer : graph.layers)
        for (Slot slot : layer.slots) {
            tensors.push_back({slot.parameter.name, ModelState<float>::storageOf(slot), slot});
            for (Index moment = 1; moment <= moments && !slot.statistic; ++moment, slot.offset += graph.parameterLength)
                tensors.push_back({format("{}/moment{}", slot.parameter.name, moment), Storage::Moments, slot});
        }
    return tensors;
}

template <class T>
std::unique_ptr<ModelState<T>> decodeModel(SafetensorsReader file, const LoadOptions& options) {
    const auto text = [&](const char* key) { return file.metadata().contains(key) ? file.metadata().at(key) : ""; };
    if (text("format") != "elsa")
        fail("it is a safetensors file without an elsa graph; expected one written by elsa");
    if (text("format_version") != formatVersion)
        fail("it has the format version '{}', and elsa {} reads version {}; a newer elsa may read it",
             text("format_version"), version(), formatVersion);
    file.verify();

    Graph graph = graphFrom(parseJson(text("graph")), options.layers);
    std::optional<Training> training;
    if (file.metadata().contains("training"))
        training = trainingFrom(parseJson(text("training")));
    // Before anything is allocated: a graph cannot claim more memory than the file's length.
    const std::vector<Stored> tensors = storedTensors(graph, training ? ruleOf(training->optimizer).moments() : 0);
    for (const Stored& tensor : tensors)
        file.require(tensor.name, tensor.slot.parameter.shape);
    if (file.count() != tensors.size())
        fail("it holds {} tensors, and its graph uses {}", file.count(), tensors.size());

    const Json seed = parseJson(text("seed"));
    auto model = std::make_unique<ModelState<T>>(std::move(graph),
                                                 ModelOptions{.device = options.device,
                                                              .seed = seed.get_ref<const Json::number_unsigned_t&>(),
                                                              .precision = options.precision});
    model->notes = configFrom(parseJson(text("notes")));
    if (training)
        model->compile(std::move(*training));
    for (const auto& [name, storage, slot] : tensors)
        model->network.write(storage, {slot.offset, slot.offset + slot.size}, file.read<T>(name).data());
    return model;
}

} // namespace

template <class T>
std::string encodeModel(ModelState<T>& model, bool checkpoint) {
    Metadata metadata{{"format", "elsa"},
                      {"format_version", formatVersion},
                      {"written_by", format("elsa {}", version())},
                      {"graph", dumpJson(jsonOf(model.graph()))},
                      {"seed", std::to_string(model.seed)},
                      {"notes", dumpJson(toJson(model.notes))}};
    if (checkpoint)
        metadata["training"] = dumpJson(jsonOf(*model.training));
    std::map<std::string, DataContainer<T>> tensors;
    for (const auto& [name, storage, slot] :
         storedTensors(model.graph(), checkpoint ? model.network.settings().update.moments() : 0)) {
        tensors[name] = model.read(slot, storage);
        if (!allFinite(tensors[name]))
            fail<NumericError>("the model is not saved: '{}' holds a value that is not finite", name);
    }
    return encodeSafetensors(std::move(metadata), tensors);
}

template <class T>
void saveModel(ModelState<T>& model, const std::filesystem::path& path, bool checkpoint) {
    const std::string bytes = encodeModel(model, checkpoint);
    AtomicFile file(path, true, static_cast<double>(bytes.size()));
    file.append(bytes);
    file.commit();
}

template <class T>
std::unique_ptr<ModelState<T>> readModel(std::istream& file, std::uintmax_t size, const std::string& name,
                                         const LoadOptions& options) {
    openDevice<T>(options.device); // A wrong device is not the file's fault.
    try {
        return decodeModel<T>({file, size}, options);
    } catch (const InputError& error) {
        fail<FileError>("{}: cannot be loaded as a model: {}", name, error.what());
    } catch (const Json::exception& error) {
        fail<FileError>("{}: cannot be loaded as a model: its JSON is damaged: {:.200}", name, error.what());
    }
}

template std::string encodeModel(ModelState<float>&, bool);
template void saveModel(ModelState<float>&, const std::filesystem::path&, bool);
template void saveModel(ModelState<double>&, const std::filesystem::path&, bool);
template std::unique_ptr<ModelState<float>> readModel(std::istream&, std::uintmax_t, const std::string&,
                                                      const LoadOptions&);
template std::unique_ptr<ModelState<double>> readModel(std::istream&, std::uintmax_t, const std::string&,
                                                       const LoadOptions&);

} // namespace elsa::ml::detail
