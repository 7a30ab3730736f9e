#pragma once

#include <string>

namespace elsa::ml {

/// How far a GPU may round the factors of convolutions and matrix products. Weights, sums and all else stay float32,
/// and the CPU always computes in full precision.
enum class Precision { Float32, TensorFloat32, BFloat16 };

/// "float32", "tf32" or "bfloat16"
Precision parsePrecision(const std::string& name);

} // namespace elsa::ml
