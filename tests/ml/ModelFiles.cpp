#include "elsa/core/detail/Random.h"
#include "elsa/ml.h"
#include "tests/support/Support.h"

#include <nlohmann/json.hpp>

#include <cstring>

namespace elsa::test {
namespace {

using namespace ml;
using Json = nlohmann::json;

const auto stored = std::filesystem::path(ELSA_SOURCE_DIR) / "tests/data";

Model<float> smallModel() {
    Sequential<float> model({2, any, any},
                            {Conv2D(8, 3), BatchNorm({.activation = Activation::Relu}), Dropout(0.2), Conv2D(2, 1)},
                            {.seed = 3});
    model.compile(Huber(), AdamW({.learningRate = 0.01, .schedule = Schedule::oneCycle()}), {Metric::psnr(2)});
    return model;
}

/// A file taken apart, with the JSON inside its metadata parsed, and without its checksum.
struct Parts {
    explicit Parts(const std::string& file) {
        std::uint64_t length = 0;
        std::memcpy(&length, file.data(), 8);
        header = Json::parse(file.substr(8, length));
        data = file.substr(8 + length);
        metadata().erase("checksum");
        for (const char* key : nested)
            metadata()[key] = Json::parse(metadata()[key].get<std::string>());
    }

    Json& metadata() { return header["__metadata__"]; }

    std::string file() const {
        Json flat = header;
        for (const char* key : nested)
            if (flat["__metadata__"].contains(key))
                flat["__metadata__"][key] = flat["__metadata__"][key].dump();
        const std::string text = flat.dump();
        const std::uint64_t length = text.size();
        return std::string(reinterpret_cast<const char*>(&length), 8) + text + data;
    }

    static constexpr std::array nested{"graph", "training", "notes"};
    Json header;
    std::string data;
};

TEST_CASE("model files: a run that is resumed from a checkpoint equals an unbroken one") {
    const Folder folder;
    const Array x = random({7, 2, 6, 5});
    auto unbroken = smallModel();
    const History whole = unbroken.fit(x, x, {.epochs = 4, .batchSize = 3});

    const auto stop = [](Model<float>&, Epoch& epoch) { epoch.last = epoch.number == 2; };
    smallModel().fit(x, x, {.epochs = 4, .batchSize = 3, .callbacks = {stop, Checkpoint(folder / "c")}});
    auto resumed = Model<float>::load(folder / "c");
    const History rest = resumed.fit(x, x, {.epochs = 4, .batchSize = 3, .resume = true});
    CHECK(rest["psnr"] == std::vector{whole["psnr"][2], whole["psnr"][3]});
    CHECK(valuesOf(resumed.predict(x)) == valuesOf(unbroken.predict(x)));
    CHECK(resumed.fit(x, x, {.epochs = 4, .batchSize = 3, .resume = true}).epochs.empty());
}

TEST_CASE("model files: notes and both precisions survive, and a failed save keeps the old file") {
    const Folder folder;
    auto model = smallModel();
    model.notes() = {{"text", std::string("é\"\n")}, {"scale", 0.1}, {"flag", true}, {"list", std::vector{1.0, 2.5}}};
    model.save(folder / "float");
    Model<double>::load(folder / "float").save(folder / "double");
    auto loaded = Model<float>::load(folder / "double");
    CHECK((loaded.notes().values() == model.notes().values()));
    CHECK(loaded.notes().numbers("list")[1] == 2.5);
    CHECK_FAILS(InputError, "is not an integer", loaded.notes().integer("scale"));
    CHECK_FAILS(InputError, "finite", loaded.notes().set("x", std::nan("")));
    CHECK(valuesOf(loaded.parameter("conv2d_1.weight")) == valuesOf(model.parameter("conv2d_1.weight")));
    CHECK_FAILS(InputError, "call compile first", loaded.saveCheckpoint(folder / "c"));

    const std::string before = readFile(folder / "float");
    model.notes().set("text", std::string("\xff"));
    CHECK_FAILS(InputError, "UTF-8", model.save(folder / "float"));
    loaded.setParameter("conv2d_2.bias", {{2}, {0, NAN}});
    CHECK_FAILS(NumericError, "conv2d_2.bias", loaded.save(folder / "float"));
    CHECK(readFile(folder / "float") == before);
    CHECK(folder.names() == std::vector<std::string>{"double", "float"});
}

TEST_CASE("model files: the stored version 1 checkpoint predicts and trains as it did") {
    auto model = Model<float>::load(stored / "checkpoint-v1.safetensors");
    const Array x = random({2, 2, 8, 8});
    const auto noted = [&](const char* key) {
        const std::vector<double> values = model.notes().numbers(key);
        return Array({2, 3}, {values.begin(), values.end()});
    };
    CHECK(relativeError(model.predict(x), noted("prediction")) < 1e-4);
    model.trainOnBatch(x, Array({2}, {0, 2}));
    CHECK(relativeError(model.predict(x), noted("prediction after a step")) < 1e-4);
}

TEST_CASE("model files: what is wrong with one is named") {
    const Folder folder;
    smallModel().saveCheckpoint(folder / "good");
    const std::string good = readFile(folder / "good");
    const auto load = [&](const std::string& content) {
        writeFile(folder / "bad", content);
        return Model<float>::load(folder / "bad");
    };
    const auto loadChanged = [&](const std::string& pointer, const Json& value) {
        Parts parts(good);
        parts.header[Json::json_pointer(pointer)] = value;
        return load(parts.file());
    };
    CHECK(load(Parts(good).file()).parameterCount() == 186);
    CHECK_FAILS(FileError, "no such file", Model<float>::load(folder / "none"));
    CHECK_FAILS(FileError, "empty", load(""));
    CHECK_FAILS(FileError, "not a safetensors file", load("just some text"));
    CHECK_FAILS(FileError, "truncated", load(good.substr(0, 100)));
    CHECK_FAILS(FileError, "truncated", load(good.substr(0, good.size() - 1)));
    CHECK_FAILS(FileError, "leave gaps", load(good + "x"));
    CHECK_FAILS(FileError, "checksum", load(good.substr(0, good.size() - 4) + "abcd"));
    CHECK_FAILS(FileError, "without an elsa graph", loadChanged("/__metadata__/format", "pt"));
    CHECK_FAILS(FileError, "format version '2'", loadChanged("/__metadata__/format_version", "2"));
    CHECK_FAILS(FileError, "expected F32 or F64", loadChanged("/conv2d_1.bias/dtype", "I8"));
    CHECK_FAILS(FileError, "claims the bytes", loadChanged("/conv2d_1.bias/shape/0", Index{1} << 40));
    CHECK_FAILS(FileError, "needs a tensor 'conv2d_1.weight' of shape (1000000000,",
                loadChanged("/__metadata__/graph/layers/0/config/filters", 1000000000));
    CHECK_FAILS(FileError, "refers to the entry 3", loadChanged("/__metadata__/graph/nodes/1/inputs/0", 3));
    CHECK_FAILS(FileError, "the limit is 10000", loadChanged("/__metadata__/graph/nodes/10000", 0));
    CHECK_FAILS(FileError, "nested more than",
                loadChanged("/__metadata__/notes", Json::parse(std::string(99, '[') + std::string(99, ']'))));
    Parts notFinite(good);
    notFinite.data.replace(0, 4, 4, '\xff');
    CHECK_FAILS(FileError, "not finite", load(notFinite.file()));
}

TEST_CASE("model files: a mutated file is refused or loads, and does nothing else") {
    const Folder folder;
    const std::string good = readFile(stored / "checkpoint-v1.safetensors");
    elsa::detail::Random draw(0);
    for (int round = 0; round < 300; ++round) {
        std::string bytes = good;
        bytes[draw.below(std::ssize(bytes))] ^= static_cast<char>(1 + draw.below(255));
        writeFile(folder / "m", bytes);
        try {
            // Only white space, or the checksum's own name, can change unnoticed.
            CHECK(Model<float>::load(folder / "m").notes().contains("prediction"));
        } catch (const FileError& error) {
            CHECK(contains(error.what(), "cannot be loaded"));
        }
    }

    // Without the checksum, odd values reach the graph.
    const Parts parts(good);
    const Json leaves = parts.header.flatten();
    std::vector<std::string> pointers;
    for (const auto& leaf : leaves.items())
        if (contains(leaf.key(), "/graph/") || contains(leaf.key(), "/training/") || draw.below(10) == 0)
            pointers.push_back(leaf.key());
    const auto odd = Json::parse(R"([-1, 0, 1, 2, 3, 1073741824, 9223372036854775807, 18446744073709551615, 1e300, -0.5,
                                     "", "relu", "Sum", "valid", null, true, [], [1, 1], {}])");
    int loaded = 0;
    for (int round = 0; round < 700; ++round) {
        Parts changed = parts;
        const std::string& pointer = pointers[draw.below(std::ssize(pointers))];
        changed.header[Json::json_pointer(pointer)] = odd[draw.below(std::ssize(odd))];
        writeFile(folder / "m", changed.file());
        try {
            loaded += Model<float>::load(folder / "m").summary().empty() ? 0 : 1;
        } catch (const FileError& error) {
            CHECK(contains(error.what(), "cannot be loaded"));
        }
    }
    CHECK(loaded > 20);
    CHECK(loaded < 350);
}

} // namespace
} // namespace elsa::test
