#pragma once

#include "elsa/core/Communicator.h"
#include "elsa/ml/training/Fit.h"

#include <array>
#include <cstring>

namespace elsa::ml::detail {

/// Means over samples, from the means of batches.
class Tally {
public:
    void add(const Logs& logs, Index samples) {
        for (const auto& [name, value] : logs)
            add(name, {value * static_cast<double>(samples), static_cast<double>(samples)});
    }

    Logs means() const {
        Logs logs;
        for (const auto& [name, sums] : sums_)
            logs[name] = sums[0] / sums[1];
        return logs;
    }

    /// Of all ranks. They need not have the same figures.
    Tally over(const Communicator& ranks) const {
        std::string own;
        for (const auto& [name, sums] : sums_)
            own.append(reinterpret_cast<const char*>(sums.data()), sizeof(Sums)).append(name.c_str()).push_back('\0');
        Tally all;
        for (const std::string& bytes : ranks.gather(own))
            for (std::size_t at = 0; at < bytes.size(); at = bytes.find('\0', at + sizeof(Sums)) + 1) {
                Sums sums{};
                std::memcpy(sums.data(), &bytes[at], sizeof(Sums));
                all.add(&bytes[at + sizeof(Sums)], sums);
            }
        return all;
    }

private:
    /// Of the values, and of the samples.
    using Sums = std::array<double, 2>;

    void add(const std::string& name, const Sums& more) {
        sums_[name][0] += more[0];
        sums_[name][1] += more[1];
    }

    std::map<std::string, Sums> sums_;
};

} // namespace elsa::ml::detail
