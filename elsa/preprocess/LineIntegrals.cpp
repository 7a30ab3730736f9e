#include "elsa/preprocess/LineIntegrals.h"

#include "elsa/core/detail/Names.h"
#include "elsa/preprocess/detail/Cleaner.h"

namespace elsa {
namespace {

constexpr detail::Names<InputKind, 3> names{"kind of input", {"counts", "transmission", "attenuation"}};

} // namespace

InputKind parseInputKind(const std::string& name) {
    return names.parse(name);
}

std::string toString(InputKind kind) {
    return names[kind];
}

LineIntegrals::LineIntegrals(Scan scan, const LineIntegralOptions& options)
    : cleaner_(std::make_shared<detail::Cleaner>(std::move(scan), options)) {
    cleaner_->survey();
}

Shape LineIntegrals::shape() const {
    return cleaner_->shape();
}

std::vector<double> LineIntegrals::angles() const {
    return cleaner_->angles();
}

InputKind LineIntegrals::input() const {
    return cleaner_->input();
}

DataContainer<float> LineIntegrals::read(Range rows, Index step) {
    return cleaner_->read(rows, step);
}

void LineIntegrals::requireSignal() const {
    cleaner_->requireSignal();
}

void LineIntegrals::reportRepairs() const {
    cleaner_->reportRepairs();
}

} // namespace elsa
