#pragma once

// The model file. docs/model-files.md describes its format, which every later release must be able to open.

#include "elsa/ml/training/detail/ModelState.h"

namespace elsa::ml::detail {

/// The bytes of a model file or a checkpoint.
template <class T>
std::string encodeModel(ModelState<T>& model, bool checkpoint);

template <class T>
void saveModel(ModelState<T>& model, const std::filesystem::path& path, bool checkpoint);

/// From `size` bytes, which errors call `name`.
template <class T>
std::unique_ptr<ModelState<T>> readModel(std::istream& file, std::uintmax_t size, const std::string& name,
                                         const LoadOptions& options);

} // namespace elsa::ml::detail
