#pragma once

namespace elsa {

/// Makes the next check of a running call throw `Interrupted`. Safe in a signal handler and from any thread.
void requestInterrupt() noexcept;

/// The check that long calls make between pieces of work. Throwing clears the request.
void throwIfInterrupted();

} // namespace elsa
