#pragma once

#include "elsa/ml/graph/Config.h"

#include <functional>
#include <optional>

namespace elsa::detail {

/// What has been learned of a scan, as named plain values. One that bears the name of a flag is what that flag would
/// have had to say, in the flag's unit.
using Findings = ml::Config;

/// The findings of this name: those of an earlier run or of another rank, or else what `find` gives.
using Settle = std::function<Findings(const std::string& name, const std::function<Findings()>& find)>;

/// Adds `more`, which win.
Findings& operator+=(Findings& findings, const Findings& more);

std::optional<double> numberIn(const Findings& findings, const std::string& name);

/// A curve, which findings hold as x, y, x, y and so on, without points that are not finite. One that they lack is
/// empty.
using Points = std::vector<std::pair<double, double>>;
std::vector<double> flattened(const Points& points);
Points pointsIn(const Findings& findings, const std::string& name);

} // namespace elsa::detail
