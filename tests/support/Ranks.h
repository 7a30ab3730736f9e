#pragma once

#include "elsa/core/Communicator.h"
#include "elsa/core/Threads.h"

#include <thread>

namespace elsa::test {

/// Runs `work` as this many ranks of one thread each. Returns what each threw, or empty text.
inline std::vector<std::string> onRanks(int count, const std::function<void(const Communicator&)>& work) {
    std::vector<std::string> errors(count);
    std::vector<std::jthread> threads;
    for (const Communicator& ranks : Communicator::threads(count))
        threads.emplace_back([&, ranks] {
            const ThreadLimit limit(1);
            try {
                work(ranks);
            } catch (const std::exception& error) {
                errors[ranks.rank()] = error.what();
            }
        });
    threads.clear();
    return errors;
}

/// Whether all ranks ended alike: with an error that holds `text`, or without any if that is empty.
inline bool allSay(const std::vector<std::string>& errors, const std::string& text) {
    return errors == std::vector(errors.size(), errors[0]) && errors[0].empty() == text.empty() &&
           errors[0].find(text) != std::string::npos;
}

} // namespace elsa::test
