#include "tests/support/Support.h"

#include "elsa/core/detail/Random.h"

#include <algorithm>
#include <fstream>
#include <sstream>

namespace elsa::test {

template <class T>
DataContainer<T> random(const Shape& shape, std::uint64_t seed, double low, double high) {
    DataContainer<T> values(shape);
    detail::Random generator(seed);
    for (T& value : values)
        value = static_cast<T>(generator.uniform(low, high));
    return values;
}

template DataContainer<float> random(const Shape&, std::uint64_t, double, double);
template DataContainer<double> random(const Shape&, std::uint64_t, double, double);

double relativeError(const Array& got, const Array& expected) {
    if (got.shape() != expected.shape() || !allFinite(got) || !allFinite(expected))
        return INFINITY;
    float largest = 0;
    float difference = 0;
    for (Index i = 0, count = got.size(); i < count; ++i) {
        largest = std::max(largest, std::abs(expected[i]));
        difference = std::max(difference, std::abs(got[i] - expected[i]));
    }
    return difference == 0 ? 0 : difference / largest;
}

std::string readFile(const std::filesystem::path& path) {
    std::ostringstream content;
    content << std::ifstream(path, std::ios::binary).rdbuf();
    return content.str();
}

void writeFile(const std::filesystem::path& path, const std::string& content) {
    std::ofstream(path, std::ios::binary) << content;
}

Folder::Folder() {
    std::string pattern = std::filesystem::temp_directory_path() / "elsa-test-XXXXXX";
    REQUIRE(mkdtemp(pattern.data()) != nullptr);
    path_ = pattern;
}

Folder::~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

std::vector<std::string> Folder::names() const {
    std::vector<std::string> result;
    for (const auto& entry : std::filesystem::directory_iterator(path_))
        result.push_back(entry.path().filename());
    std::ranges::sort(result);
    return result;
}

CapturedLog::CapturedLog() {
    setLogLevel(LogLevel::Info);
    setLogSink([this](LogLevel /*level*/, const std::string& message) { text += message + '\n'; });
}

CapturedLog::~CapturedLog() {
    setLogSink({});
    setLogLevel(LogLevel::Error);
}

double leastMemory(const std::function<void(double memory)>& job) {
    try {
        job(1);
    } catch (const InputError& error) {
        const std::string message = error.what();
        REQUIRE(contains(message, " MiB of memory"));
        return (std::stod(message.substr(message.find("needs ") + 6)) + 0.05) * (1 << 20);
    }
    throw Error("the job ran in one byte");
}

std::filesystem::path sampleFile(const std::string& name) {
    auto path = std::filesystem::path(ELSA_SOURCE_DIR) / "../shared/data" / name;
    if (std::filesystem::exists(path))
        return path;
    MESSAGE("SKIPPED: ../shared/data/", name, " is absent");
    return {};
}

} // namespace elsa::test
