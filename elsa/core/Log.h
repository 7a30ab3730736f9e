#pragma once

#include <functional>
#include <string>

namespace elsa {

enum class LogLevel { Debug, Info, Warning, Error, Off };

/// Messages below this level are dropped, in the whole process. Progress shows at `Info`, the default, and below.
void setLogLevel(LogLevel level);
LogLevel logLevel();

/// Sends messages to `sink` instead of stderr. An empty function restores stderr.
void setLogSink(std::function<void(LogLevel, const std::string&)> sink);

void log(LogLevel level, const std::string& message);

} // namespace elsa
