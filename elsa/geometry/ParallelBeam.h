#pragma once

// `ParallelBeam` is declared with the other geometries.

#include "elsa/geometry/Geometry.h"
