#include "elsa/ml/training/Schedule.h"

#include "elsa/core/detail/Names.h"

#include <cmath>
#include <numbers>

namespace elsa::ml {
namespace {

using elsa::detail::requireWithin;

enum Kind { Constant, Steps, Cosine, OneCycle };
constexpr elsa::detail::Names<Kind, 4> scheduleNames{"schedule", {"constant", "step", "cosine", "one_cycle"}};

double halfCosine(double from, double to, double share) {
    return to + (from - to) * (1 + std::cos(std::numbers::pi * share)) / 2;
}

} // namespace

Schedule::Schedule(Config config) : config_(std::move(config)) {
    factor(0);
}

Schedule Schedule::step(Index steps, double factor) {
    return Schedule({{"type", scheduleNames[Steps]}, {"steps", steps}, {"factor", factor}});
}

Schedule Schedule::cosine(Index steps, double last) {
    return Schedule({{"type", scheduleNames[Cosine]}, {"steps", steps}, {"last", last}});
}

Schedule Schedule::oneCycle(Index steps, double warmUp) {
    return Schedule({{"type", scheduleNames[OneCycle]}, {"steps", steps}, {"warm_up", warmUp}});
}

bool Schedule::spansFit() const {
    return scheduleNames.parse(config_.text("type")) != Constant && config_.integer("steps") == 0;
}

double Schedule::factor(Index step, double progress) const {
    const Kind kind = scheduleNames.parse(config_.text("type"));
    if (kind == Constant)
        return 1;
    const double steps = requireWithin("a schedule's steps", config_.integer("steps"), kind == Steps ? 1 : 0, 1e18);
    if (kind == Steps)
        return std::pow(requireWithin("a schedule's factor", config_.number("factor"), 0, 1), std::floor(step / steps));

    const double share = std::clamp(steps > 0 ? step / steps : progress, 0.0, 1.0);
    if (kind == Cosine)
        return halfCosine(1, requireWithin("a schedule's last factor", config_.number("last"), 0, 1), share);
    const double warmUp = requireWithin("a schedule's warm-up", config_.number("warm_up"), 0, 0.999);
    return share < warmUp ? halfCosine(0.04, 1, share / warmUp) : halfCosine(1, 0, (share - warmUp) / (1 - warmUp));
}

} // namespace elsa::ml
