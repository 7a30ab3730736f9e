#pragma once

#include <stdexcept>
#include <string>

namespace elsa {

/// The base of everything that elsa throws.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// The call or its input is wrong, and the caller can mend it. The command exits with status 2.
class InputError : public Error {
public:
    using Error::Error;
};

/// Shapes that do not fit each other.
class ShapeError : public InputError {
public:
    using InputError::InputError;
};

/// A file is missing, damaged, of the wrong kind, or cannot be created.
class FileError : public InputError {
public:
    using InputError::InputError;
};

/// Writing failed half-way, as on a full disk.
class WriteError : public Error {
public:
    using Error::Error;
};

/// A computation stopped being finite.
class NumericError : public Error {
public:
    using Error::Error;
};

/// A GPU has too little memory left. Smaller batches or tiles may fit.
class DeviceMemoryError : public Error {
public:
    DeviceMemoryError(const std::string& device, std::size_t needed, std::size_t available);
};

/// The work was stopped by `requestInterrupt`.
class Interrupted : public Error {
public:
    Interrupted() : Error("interrupted") {}
};

} // namespace elsa
