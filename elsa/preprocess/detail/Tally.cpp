#include "elsa/preprocess/detail/Tally.h"

#include "elsa/core/detail/Logging.h"

namespace elsa::detail {
namespace {

constexpr std::string_view prefix = "repairs: ";

} // namespace

Tally::Tally(const Findings& stored) {
    for (const auto& [name, value] : stored.values())
        if (name.starts_with(prefix))
            for (const auto& [row, count] : pointsIn(stored, name))
                add(name.substr(prefix.size()), static_cast<Index>(row), static_cast<Index>(count));
}

Findings Tally::stored() const {
    Findings stored;
    for (const auto& [cause, rows] : counts_)
        stored.set(std::string(prefix) + cause, flattened({rows.begin(), rows.end()}));
    return stored;
}

void Tally::add(const std::string& cause, Index row, Index count) {
    if (count > 0)
        counts_[cause][row] += count;
}

void Tally::add(const Tally& other) {
    for (const auto& [cause, rows] : other.counts_)
        for (auto& own = counts_[cause]; const auto& [row, count] : rows)
            own[row] += count;
}

void Tally::merge(const Tally& other) {
    for (const auto& [cause, rows] : other.counts_)
        for (auto& own = counts_[cause]; const auto& [row, count] : rows)
            own[row] = std::max(own[row], count);
}

Index Tally::total(const std::string& cause) const {
    Index sum = 0;
    if (const auto rows = counts_.find(cause); rows != counts_.end())
        for (const auto& [row, count] : rows->second)
            sum += count;
    return sum;
}

void Tally::requireSignal(const std::string& name) const {
    if (total(dead) >= total(measured))
        fail("{}: holds no signal: its values are not finite, or its flats are no brighter than the darks", name);
}

void Tally::report(const std::string& name) const {
    for (const auto& [cause, rows] : counts_)
        if (cause != measured)
            warn("{}: {} values ({:.2g}%) {}", name, total(cause), 100.0 * total(cause) / total(measured),
                 cause.substr(2));
}

} // namespace elsa::detail
