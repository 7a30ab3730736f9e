#pragma once

// The whole library. Link elsa::elsa.

#include "elsa/geometry/ParallelBeam.h"
#include "elsa/geometry/Phantom.h"
#include "elsa/geometry/Scan.h"
#include "elsa/io/Picture.h"
#include "elsa/io/ScanFile.h"
#include "elsa/io/VolumeFile.h"
#include "elsa/learned/Noise2Inverse.h"
#include "elsa/ml.h"
#include "elsa/pipeline/Denoise.h"
#include "elsa/pipeline/Describe.h"
#include "elsa/pipeline/Options.h"
#include "elsa/pipeline/Reconstruct.h"
#include "elsa/pipeline/Simulate.h"
#include "elsa/preprocess/Center.h"
#include "elsa/preprocess/LineIntegrals.h"
#include "elsa/projectors/Fbp.h"
#include "elsa/projectors/Filter.h"
#include "elsa/projectors/Projector.h"
#include "elsa/selftest/SelfTest.h"
