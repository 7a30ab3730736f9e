#pragma once

// The table of methods. Each is a file of methods/kinds/.

#include "elsa/methods/detail/Workshop.h"
#include "elsa/preprocess/detail/Corrections.h"

namespace elsa::detail {

/// What a method needs of each slab.
struct Demand {
    /// How many copies it holds of each slice's sinogram and of the slice, its input and its output included.
    double sinograms = 1, slices = 1;
    /// The slices to each side that it reads too.
    Index halo = 0;
    /// Bytes beside those.
    double fixed = 0;
    /// Whether all slices of the output must be one slab.
    bool whole = false;
    /// How many arrays of the slab's size its result has.
    double results = 1;
    /// Whether it solves for all slices that a slab's rays cross. Its slabs then gain from being thick, and its arrays
    /// may lie in scratch files.
    bool solves = false;
    /// The times to each side whose views it reads too, in a time series.
    Index times = 0;
};

/// The slices that a method has made. A denoiser adds what they were before, if the request wants pictures.
struct SlabResult {
    DataContainer<float> volume;
    DataContainer<float> before = {};
    /// Of labels: the voxels of each class.
    std::vector<double> counts = {};
};

/// Who makes a slab.
struct Worker {
    /// Among the devices of `Staff`.
    int index = 0;
    /// Counts slices that are done. It throws once the job has failed elsewhere.
    std::function<void(Index slices)> tick;
};

/// The workers of this part of a job, by the names of their networks' devices, and the number of those of all parts.
struct Staff {
    std::vector<std::string> devices;
    Index all = 1;
};

/// A method that is ready for one scan. The workers call it at once, each from one thread.
struct Prepared {
    std::function<SlabResult(const SlabInput&, const Worker&)> make;
    /// The method and its values, for the output file.
    ml::Config notes = {};
    Findings findings = {};
    /// Whether `make` takes lines that lie at the place of their projector, where they are then also cleaned.
    bool resident = false;
};

/// The way from line integrals to slices, as a request asks for it.
class SlabMethod {
public:
    virtual ~SlabMethod() = default;

    /// Says what it wants of the views. By default they are for a solver.
    virtual void adjust(ChainOptions& /*chain*/) const {}
    /// It may refuse the scan, and reads nothing.
    virtual Demand demand(const SlabSource& source) const = 0;
    /// Settles what the options leave open. It is called once, and the result may refer to this method and to `source`.
    virtual Prepared prepare(const SlabSource& source, const Findings& findings, Workshop& workshop) = 0;
};

struct MethodKind {
    /// For --method.
    std::string name;
    /// Which of --iterations, --bounds, --weight, --model and --filter it takes.
    std::vector<std::string> takes = {};
    /// Checks the options, and opens their model. The request outlives the method.
    std::unique_ptr<SlabMethod> (*open)(const Request&, const Staff&) = nullptr;
};

/// The rows of `Method`, and any more.
std::vector<MethodKind>& methods();
/// That of `Task::Denoise`, which is no row.
std::unique_ptr<SlabMethod> openDenoiser(const Request& request, const Staff& staff);

void addMethodSettings(Settings& settings);

/// Refuses flags that do not go together.
std::unique_ptr<SlabMethod> openMethod(const Request& request, const Staff& staff);

/// For the `open` of a row.
template <class Kind>
std::unique_ptr<SlabMethod> opened(const Request& request, const Staff& staff) {
    return std::make_unique<Kind>(request, staff);
}

/// For a method that makes all slices of a slab at once.
template <class F>
auto slabAtOnce(F solve) {
    return [solve = std::move(solve)](const SlabInput& slab, const Worker& worker) {
        SlabResult result{solve(slab, worker.index)};
        worker.tick(slab.slices.size());
        return result;
    };
}

} // namespace elsa::detail
