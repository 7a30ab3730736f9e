#pragma once

#include "elsa/core/DataContainer.h"
#include "elsa/core/Error.h"
#include "elsa/core/Log.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <functional>
#include <string>

/// Checks the type of an error, and a part of its message.
#define CHECK_FAILS(Type, text, ...) CHECK_THROWS_WITH_AS((void)(__VA_ARGS__), doctest::Contains(text), Type)

namespace elsa::test {

using doctest::Approx;
using Array = DataContainer<float>;

/// Uniform in [low, high).
template <class T = float>
DataContainer<T> random(const Shape& shape, std::uint64_t seed = 0, double low = -1, double high = 1);

template <class T>
std::vector<T> valuesOf(const DataContainer<T>& array) {
    return {array.begin(), array.end()};
}

/// The largest difference, relative to the largest expected value. Infinite for NaN or another shape.
double relativeError(const Array& got, const Array& expected);

inline bool contains(const std::string& text, const std::string& part) {
    return text.find(part) != std::string::npos;
}

std::string readFile(const std::filesystem::path& path);
void writeFile(const std::filesystem::path& path, const std::string& content);

/// A fresh folder, which is removed with its content.
class Folder {
public:
    Folder();
    ~Folder();
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;

    std::filesystem::path operator/(const std::string& name) const { return path_ / name; }
    /// Sorted, hidden ones too.
    std::vector<std::string> names() const;

private:
    std::filesystem::path path_;
};

/// Keeps what is logged while it lives.
class CapturedLog {
public:
    CapturedLog();
    ~CapturedLog();
    CapturedLog(const CapturedLog&) = delete;
    CapturedLog& operator=(const CapturedLog&) = delete;

    std::string text;
};

/// The smallest --memory that `job` takes, by its own refusal.
double leastMemory(const std::function<void(double memory)>& job);

/// A file of the sample scans beside the checkout. If it is absent, this is empty and marks the test as skipped.
std::filesystem::path sampleFile(const std::string& name);

} // namespace elsa::test
