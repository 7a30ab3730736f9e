#include "elsa/selftest/detail/Conformance.h"
#include "elsa/core/detail/Random.h"
#include "tests/support/Support.h"
#include "tests/support/Targets.h"

#include <utility>

namespace elsa::test {
namespace {

using namespace detail;

std::vector<ConformanceRow> allRows() {
    auto rows = conformanceTable();
    for (std::uint64_t seed = 0; seed < 40; ++seed)
        rows.push_back(randomGraph(seed));
    return rows;
}

void checkAgreement(const ConformanceRow& row, const Trace& got, const Trace& expected, double tolerance) {
    const Deviation found = deviation(got, expected);
    INFO(row.name, ": ", found.where);
    CHECK(found.size < tolerance);
}

TEST_CASE("conformance: the reference's gradients equal finite differences") {
    for (const ConformanceRow& row : allRows()) {
        INFO(row.name);
        auto model = modelOf<double>(row, {.device = "reference"});
        const auto batch = batchOf(row, model, 0);
        const auto gradients = model.gradients(batch);

        // Along a random direction, which tests every element at once.
        std::uint64_t seed = 0;
        const auto check = [&](const DataContainer<double>& start, const DataContainer<double>& gradient, auto set) {
            constexpr double step = 1e-7;
            const auto direction = random<double>(start.shape(), ++seed);
            const auto lossAt = [&](double distance) {
                set(start + distance * direction);
                return model.gradients(batch).loss;
            };
            const double slope = (lossAt(step) - lossAt(-step)) / (2 * step);
            set(start);
            CHECK(std::abs(slope - dot(gradient, direction)) < 1e-6 * std::abs(slope) + 1e-7 * gradients.loss);
        };
        for (std::size_t i = 0; i < batch.inputs.size(); ++i)
            check(DataContainer(batch.inputs[i]), gradients.inputs[i],
                  [&](const auto& values) { batch.inputs[i].slice(0, values.shape(0)).assign(values); });
        for (const auto& [name, gradient] : gradients.parameters) {
            INFO(name);
            check(model.parameter(name), gradient, [&](const auto& values) { model.setParameter(name, values); });
        }
    }
}

TEST_CASE("conformance: the CPU backend equals the reference, fused or not") {
    for (const ConformanceRow& row : allRows()) {
        INFO(row.name);
        const Trace expected = traceOf<double>(row, {.device = "reference"});
        const Trace fused = traceOf<float>(row, {.device = "cpu"});
        checkAgreement(row, fused, expected, 1e-4);
        checkAgreement(row, traceOf<float>(row, {.device = "cpu", .fuse = false}), fused, 1e-5);
    }
}

TEST_CASE("conformance: the CPU backend equals the reference for random windows") {
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
        const ConformanceRow row = randomWindow(seed);
        checkAgreement(row, traceOf<float>(row, {.device = "cpu"}), traceOf<double>(row, {}), 1e-4);
    }
}

TEST_CASE("conformance: our own kernels, on each instruction set and with any number of threads") {
    std::size_t winograd = 0;
    for (const ConformanceRow& row : allRows()) {
        const auto uses = [&](const char* kernel, bool allowed = true) {
            return contains(modelOf<float>(row, {.device = "cpu", .winograd = allowed}).streams(row.inputs), kernel);
        };
        if (!uses("(winograd") && !uses("(narrow") && !uses("(doubling") && !uses("(planar") && !uses("(halving"))
            continue;
        winograd += uses("(winograd") ? 1 : 0;
        CHECK(!uses("(winograd", false));
        const Trace expected = traceOf<double>(row, {});
        int threads = 1;
        forEachInstructionSet([&] {
            const ThreadLimit limit(std::exchange(threads, threads + 2));
            checkAgreement(row, traceOf<float>(row, {.device = "cpu"}), expected, 1e-4);
        });
    }
    CHECK(winograd >= 10);
}

TEST_CASE("conformance: the reference in float equals the one in double") {
    for (const ConformanceRow& row : conformanceTable())
        checkAgreement(row, traceOf<float>(row, {.device = "reference"}), traceOf<double>(row, {}), 1e-4);
}

TEST_CASE("conformance: any number of threads gives the same results") {
    for (std::uint64_t seed = 0; seed < 6; ++seed) {
        const ConformanceRow row = randomGraph(seed);
        const Trace expected = traceOf<double>(row, {});
        for (const int threads : {1, 3, 7}) {
            const ThreadLimit limit(threads);
            checkAgreement(row, traceOf<float>(row, {.device = "cpu"}), expected, 1e-4);
        }
    }
}

TEST_CASE("conformance: the table has every built-in layer, and each survives a file") {
    const Folder folder;
    std::string summaries;
    for (const ConformanceRow& row : allRows()) {
        INFO(row.name);
        auto model = modelOf<float>(row, {.device = "reference"});
        model.save(folder / "model");
        auto loaded = ml::Model<float>::load(folder / "model", {.device = "reference"});
        const auto inputs = batchOf(row, model, 0).inputs;
        CHECK(loaded.summary() == model.summary());
        CHECK(valuesOf(loaded.predictAll(inputs)[0]) == valuesOf(model.predictAll(inputs)[0]));
        summaries += model.summary();
    }
    std::vector<std::string> types = ml::LayerRegistry().types();
    std::erase(types, "elsa.expression");
    types.insert(types.end(), {"exp", "sum", "permute", "reshape", "expand", "matmul", "variable", "constant", "arange",
                               "slice", "pad", "take", "filter", "resize", "fft"});
    for (const std::string& type : types)
        CHECK_MESSAGE(contains(summaries, "  " + type + " "), type);
}

TEST_CASE("conformance: the comparison notices a wrong value and a NaN") {
    const Trace expected{{"group", {1, -2}}};
    CHECK(deviation({{"group", {1.01, -2}}}, expected).size == Approx(0.005));
    CHECK(deviation({{"group", {NAN, -2}}}, expected).size == INFINITY);
}

} // namespace
} // namespace elsa::test
