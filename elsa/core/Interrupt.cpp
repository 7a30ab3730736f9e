#include "elsa/core/Interrupt.h"

#include "elsa/core/Error.h"
#include "elsa/core/detail/Helping.h"
#include "elsa/core/detail/Hooks.h"

#include <atomic>

namespace elsa {
namespace {

std::atomic<bool> requested = false;
std::atomic<void (*)()> interruptHook = nullptr;

} // namespace

void requestInterrupt() noexcept {
    requested = true;
}

void throwIfInterrupted() {
    if (const auto* stop = detail::StopSignal::watched; requested.exchange(false) || (stop != nullptr && *stop))
        throw Interrupted();
    if (const auto hook = interruptHook.load())
        hook();
}

void detail::setInterruptHook(void (*hook)()) {
    interruptHook = hook;
}

} // namespace elsa
