#include "elsa/core/EigenMaps.h"
#include "elsa/core/detail/Files.h"
#include "elsa/core/detail/Logging.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Parallel.h"
#include "elsa/core/detail/Recycling.h"
#include "elsa/ml.h"
#include "tests/support/Support.h"

namespace elsa::test {
namespace {

TEST_CASE("containers: copies are deep, and slices and views share memory") {
    Array a({{2, 3}, {0.5, 2}}, {1, 2, 3, 4, 5, 6});
    CHECK(reinterpret_cast<std::uintptr_t>(a.data()) % Buffer::alignment == 0);
    const Array copy = a;
    Array row = a.slice(1);
    row(2) = 60;
    CHECK(a(1, 2) == 60);
    CHECK(copy(1, 2) == 6);
    CHECK(row.descriptor() == DataDescriptor({3}, {2}));
    a = Array();
    CHECK(valuesOf(row) == std::vector<float>{4, 5, 60});

    std::vector<float> own{1, 2, 3};
    Array::view(own.data(), {3}) *= row;
    CHECK(own == std::vector<float>{4, 10, 180});
    CHECK(dot(row, row - 2 * row) == -3641);
    CHECK(asMatrix(copy).row(1).sum() == 15);
    CHECK(asArray(copy).maxCoeff() == 6);
}

TEST_CASE("containers: wrong shapes and indices are refused") {
    Array a({2, 3});
    CHECK_FAILS(ShapeError, "index (2, 0) lies outside", a(2, 0));
    CHECK_FAILS(ShapeError, "lies outside", a(1));
    CHECK_FAILS(ShapeError, "slice 1:3", a.slice(1, 3));
    CHECK_FAILS(ShapeError, "no axis 2", a.shape(2));
    CHECK_FAILS(ShapeError, "cannot reshape", a.reshaped({5}));
    CHECK_FAILS(ShapeError, "(2, 3) and (3, 2)", a += Array({3, 2}));
    CHECK_FAILS(ShapeError, "1 values", Array({2}, {1}));
    CHECK_FAILS(ShapeError, "not negative", Array({-2}));
    CHECK_FAILS(ShapeError, "too many elements", Array({Index{1} << 40, Index{1} << 40}));
    CHECK_FAILS(ShapeError, "spacings", DataDescriptor({2}, {1, 1}));
    CHECK_FAILS(InputError, "positive and finite", DataDescriptor(Shape{2}, {0.0}));
    CHECK_FAILS(InputError, "null pointer", Array::view(nullptr, {2}));
}

TEST_CASE("buffers: one grows on demand, and a fixed one refuses to overflow") {
    Buffer own;
    const std::byte* first = own.require(100);
    CHECK(own.require(50) == first);
    own.require(1000);
    CHECK(Buffer(std::move(own)).capacity() == 1000);

    alignas(64) std::array<std::byte, 200> memory{};
    Buffer fixed({&memory[1], 199});
    CHECK(fixed.require(136) == &memory[64]);
    CHECK_FAILS(InputError, "holds 136", fixed.require(137));
    CHECK_FAILS(InputError, "the job needs 909.5 TiB", detail::requireMemory(1e15, "the job", "take less"));
}

struct Total : LinearOperator<float> {
    Total() : LinearOperator({3}, {1}) {}
    void applyImpl(const Array& x, Array& result) const override { result[0] = asArray(x).sum(); }
    void applyAdjointImpl(const Array& y, Array& result) const override { result.fill(y[0]); }
};

TEST_CASE("containers: one value that is not finite shows, wherever it lies") {
    Array values = Array({20011}).fill(3e38F);
    CHECK((allFinite(values) && allFinite(Array())));
    for (const float bad : {NAN, INFINITY, -INFINITY})
        for (const Index at : {0, 9999, 20010}) {
            values[at] = bad;
            CHECK_FALSE(allFinite(values));
            values[at] = 0;
        }
}

TEST_CASE("recycling: freed blocks come back within their limits, and none after it") {
    using detail::Recycling;
    constexpr std::size_t size = 4 << 20;
    const auto isKept = [](std::size_t bytes) {
        const Recycling::Block block = Recycling::take(bytes);
        Recycling::giveBack(block);
        return block.memory != nullptr;
    };
    for (const std::size_t spare : {size, size - 1}) {
        const Recycling recycling(static_cast<double>(spare));
        Array({size / 4}).fill(1);
        CHECK(isKept(size) == (spare == size));
        CHECK(std::ranges::max(Array({size / 4})) == 0);
    }
    CHECK_FALSE(isKept(size));
    const Recycling ample(1e12);
    detail::allocate(size);
    CHECK_FALSE(isKept(size / 2));
    // Kept beside one of twice the size, it would raise the peak by half.
    detail::allocate(2 * size);
    CHECK_FALSE(isKept(size));
}

TEST_CASE("operators: shapes and overlap are checked") {
    Array x({3}, {1, 2, 3});
    CHECK(valuesOf(Total().applyAdjoint(Total()(x))) == std::vector<float>{6, 6, 6});
    CHECK_FAILS(ShapeError, "maps (1) to (3)", Total().applyAdjoint(x));
    Array part = x.slice(1, 2);
    CHECK_FAILS(InputError, "must not share memory", Total().apply(x, part));
}

TEST_CASE("threads: sums do not depend on their number, and errors reach the caller") {
    const Array values = random({100000});
    const auto sum = [&](int threads) {
        const ThreadLimit limit(threads);
        CHECK(threadCount() == threads);
        return detail::parallelSum(values.size(), [&](Range range) {
            const Array part = values.slice(range.begin, range.end);
            return dot(part, part);
        });
    };
    CHECK(sum(1) == sum(5));
    CHECK(sum(2) == Approx(dot(values, values)));
    const ThreadLimit limit(3);
    CHECK_FAILS(InputError, "inside", detail::parallelFor(3, [](Range) { detail::fail("inside"); }));
    CHECK_FAILS(InputError, "number of threads", ThreadLimit(-1));
}

TEST_CASE("progress: shows the share, the rate and the time left, and notices an interrupt") {
    Progress progress("work", 4, "items");
    progress.advance();
    progress.setNote("note");
    CHECK(progress.line().starts_with("work  25% 1/4 items, "));
    CHECK(progress.line().ends_with(" left, note"));
    requestInterrupt();
    CHECK_THROWS_AS(progress.advance(), Interrupted);
    CHECK_NOTHROW(progress.advance());
    CHECK(detail::formatDuration(1.25) == "1.2 s");
    CHECK(detail::formatDuration(200) == "3 min 20 s");
    CHECK(detail::formatDuration(7500) == "2 h 05 min");
}

TEST_CASE("logging: the level filters messages, but warnings are still collected") {
    const CapturedLog log;
    const detail::WarningCollector collector;
    detail::debug("hidden");
    detail::info("shown {}", 1);
    setLogLevel(LogLevel::Off);
    detail::warn("kept");
    CHECK(log.text == "shown 1\n");
    CHECK(collector.warnings == std::vector<std::string>{"kept"});
}

TEST_CASE("atomic files: appear whole or not at all") {
    const Folder folder;
    detail::AtomicFile(folder / "out", false).append("dropped");
    CHECK(folder.names().empty());

    detail::AtomicFile file(folder / "out", false);
    detail::AtomicFile late(folder / "out", false);
    file.append("whole");
    CHECK(!exists(folder / "out"));
    file.commit();
    CHECK_FAILS(WriteError, "has taken this name", late.commit());
    CHECK(readFile(folder / "out") == "whole");
    CHECK_FAILS(FileError, "exists already", detail::AtomicFile(folder / "out", false));
    CHECK_FAILS(FileError, "of space left", detail::AtomicFile(folder / "big", false, 1e18));
    CHECK_FAILS(FileError, "a folder", detail::AtomicFile(folder / ".", true));
    CHECK_FAILS(FileError, "is empty", detail::AtomicFile("", true));
}

} // namespace
} // namespace elsa::test
