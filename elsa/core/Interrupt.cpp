#include <elsa/core/Interrupt.h>

#include <elsa/core/Error.h>

#include <atomic>

namespace elsa {
namespace {

std::atomic<bool> requested = false;

} // namespace

void requestInterrupt() noexcept {
    requested = true;
}

void throwIfInterrupted() {
    if (requested.exchange(false))
        throw Interrupted();
}

} // namespace elsa
