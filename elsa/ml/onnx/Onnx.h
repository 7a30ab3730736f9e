#pragma once

#include "elsa/ml/training/Model.h"

namespace elsa::ml {

/// Writes the model as it predicts, in ONNX's operator set 21. Throws `InputError` for a layer with no ONNX form.
void toOnnx(const Model<float>& model, const std::filesystem::path& path);

/// Reads a float model whose tensors are (batch, channel, ...). The batch is left open, and so are the image sizes if
/// the graph does not depend on them. Throws `FileError`, which names an operator or an option that is lacking.
Model<float> fromOnnx(const std::filesystem::path& path, const ModelOptions& options = {});

/// `fromOnnx` for a name that ends in .onnx, else `Model::load`.
Model<float> openModel(const std::filesystem::path& path, const LoadOptions& options = {});

} // namespace elsa::ml
