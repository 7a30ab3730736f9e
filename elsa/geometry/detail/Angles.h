#pragma once

#include "elsa/core/Shape.h"

#include <numbers>
#include <optional>
#include <vector>

namespace elsa::detail {

using std::numbers::pi;

/// The most pixels along a detector or a slice.
inline constexpr Index maxLength = Index{1} << 20;

/// Refuses no angles, and angles that are not finite.
void requireAngles(const std::vector<double>& angles, const std::string& owner);

/// In [0, period).
double folded(double angle, double period);

/// The views in the order of their folded angles.
std::vector<Index> orderOf(const std::vector<double>& angles, double period);

/// The part of a turn that a scan has seen: all but its widest gap.
struct Arc {
    double start;
    double length;
};
Arc arcOf(const std::vector<double>& angles, double period);

struct Coverage {
    /// By view, the directions that lie nearer to it than to another view. Views of one direction split theirs, and a
    /// missing wedge goes to nobody.
    std::vector<double> shares;
    /// All but the widest missing wedge; nothing if none is missing.
    std::optional<Arc> arc;
};
Coverage coverageOf(const std::vector<double>& angles, double period);

/// The views' shares of half a turn, scaled to add up to π.
std::vector<double> viewWeights(const std::vector<double>& angles);

/// Whether about half of the views or more come back to an angle that the scan had left.
bool repeatsTurns(const std::vector<double>& angles);

} // namespace elsa::detail
