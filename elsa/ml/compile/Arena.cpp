#include "elsa/ml/compile/Arena.h"

#include "elsa/core/Buffer.h"
#include "elsa/core/detail/Memory.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace elsa::ml::detail {
namespace {

constexpr int never = std::numeric_limits<int>::max();

/// The numbers of the first and the last step that touch a value.
struct Lifetime {
    int first = never;
    int last = -1;

    /// A value that is recomputed needs no memory between these two steps.
    int dropped = never;
    int remade = never;

    bool overlaps(const Lifetime& other) const {
        return other.needed(first, std::min(last, dropped)) || (remade != never && other.needed(remade, last));
    }
    /// Whether it needs its memory in any of these steps.
    bool needed(int from, int to) const {
        const auto within = [&](int begin, int end) { return std::max(begin, from) <= std::min(end, to); };
        return within(first, std::min(last, dropped)) || (remade != never && within(remade, last));
    }
};

template <class F>
void forEachStep(const Program& program, const F& visit) {
    int time = 0;
    for (const auto& steps : program.phases)
        for (const Step& step : steps)
            visit(step, time++);
}

std::vector<Lifetime> findLifetimes(const Program& program) {
    std::vector<Lifetime> lifetimes;
    lifetimes.reserve(program.memory.size());
    for (const Program::Memory& memory : program.memory)
        lifetimes.push_back({memory.fed ? -1 : never, memory.fetched ? never : -1});
    forEachStep(program, [&](const Step& step, int time) {
        if (step.recomputes) {
            Lifetime& lifetime = lifetimes[step.writes[0].id];
            lifetime.dropped = lifetime.last;
            lifetime.remade = time;
        }
        for (const auto* values : {&step.reads, &step.writes})
            for (const Value& value : *values) {
                lifetimes[value.id].first = std::min(lifetimes[value.id].first, time);
                lifetimes[value.id].last = std::max(lifetimes[value.id].last, time);
            }
    });
    return lifetimes;
}

/// For each value, the one whose memory it takes over, or itself. That one's lifetime grows to cover it.
std::vector<int> shareInPlace(const Program& program, std::vector<Lifetime>& lifetimes) {
    std::vector<int> owners(program.memory.size());
    std::iota(owners.begin(), owners.end(), 0);
    forEachStep(program, [&](const Step& step, int time) {
        if (!step.inPlace)
            return;
        const int from = owners[step.reads[0].id];
        const int to = step.writes[0].id;
        const auto inArena = [&](int id) { return program.memory[id].storage == Storage::Arena; };
        if (inArena(from) && inArena(to) && lifetimes[from].last == time && lifetimes[to].first == time) {
            owners[to] = from;
            lifetimes[from].last = lifetimes[to].last;
        }
    });
    return owners;
}

} // namespace

void placeValues(Program& program, bool sharedByThreads) {
    std::vector<Lifetime> lifetimes = findLifetimes(program);
    const std::vector<int> owners = shareInPlace(program, lifetimes);
    auto& memory = program.memory;
    const auto room = [&](int id) { return roundUp(memory[id].bytes, Buffer::alignment); };

    std::vector<int> waiting;
    for (int id = 0; id < std::ssize(memory); ++id) {
        if (memory[id].storage == Storage::Derived) {
            memory[id].offset = program.derivedBytes;
            program.derivedBytes += room(id);
        } else if (memory[id].storage == Storage::Arena && owners[id] == id) {
            waiting.push_back(id);
        }
    }

    // Writing over what lies in another core's cache is slow. Among values of one size, each thread mostly meets its
    // own part again, so those that are small enough to stay in a cache share memory with their equals only.
    const std::size_t cached = sharedByThreads ? 2'000'000 : 0;

    // The largest first, each into the lowest gap that is free during its lifetime. `placed` is sorted by offset.
    std::ranges::stable_sort(waiting, std::greater(), room);
    std::vector<int> placed;
    for (const int id : waiting) {
        std::size_t offset = 0;
        for (const int other : placed) {
            if (memory[other].offset >= offset + room(id))
                break;
            if (lifetimes[id].overlaps(lifetimes[other]) || (room(id) <= cached && room(id) != room(other)))
                offset = std::max(offset, memory[other].offset + room(other));
        }
        memory[id].offset = offset;
        program.arenaBytes = std::max(program.arenaBytes, offset + room(id));
        placed.insert(std::ranges::upper_bound(placed, offset, {}, [&](int other) { return memory[other].offset; }),
                      id);
    }
    for (std::size_t id = 0; id < memory.size(); ++id)
        memory[id].offset = memory[owners[id]].offset;
}

} // namespace elsa::ml::detail
