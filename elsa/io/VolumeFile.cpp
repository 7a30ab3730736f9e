#include "elsa/io/VolumeFile.h"

#include "elsa/core/Interrupt.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/Text.h"
#include "elsa/io/detail/Hdf5.h"
#include "elsa/io/detail/VolumeFormats.h"
#include "elsa/ml/training/detail/Json.h"

namespace elsa {
namespace {

using namespace detail;

enum class Kind { Tiff, Hdf5, Npy };

Kind kindOf(const std::filesystem::path& path, const Shape& shape) {
    if (shape.size() != 3 || elementCount(shape) == 0)
        fail<ShapeError>("{}: expected a volume (z, y, x) that is not empty, got {}", path.string(), toString(shape));
    const std::string ending = lowerCase(path.extension().string());
    if (ending == ".tif" || ending == ".tiff")
        return Kind::Tiff;
    if (ending == ".h5" || ending == ".hdf5")
        return Kind::Hdf5;
    if (ending != ".npy")
        fail<FileError>("{}: the name must end in .tif, .h5 or .npy, which chooses the format", path.string());
    return Kind::Npy;
}

/// The values one after the other, from the file's current position.
class RawValues : public VolumeFormat {
public:
    explicit RawValues(AtomicFile& file) : file_(file) {}
    void write(const DataContainer<float>& slice) override { file_.append(asBytes(slice.data(), slice.size())); }

private:
    AtomicFile& file_;
};

std::string npyHeader(const Shape& shape) {
    std::string text = format("{{'descr': '<f4', 'fortran_order': False, 'shape': {}, }}", toString(shape));
    constexpr std::size_t preamble = 10;
    text.resize(roundUp(preamble + text.size() + 1, 64) - preamble - 1, ' ');
    const auto length = static_cast<std::uint16_t>(text.size() + 1);
    return std::string("\x93NUMPY\x01\x00", 8).append(asBytes(&length, 1)) + text + '\n';
}

} // namespace

struct VolumeWriter::State {
    State(const std::filesystem::path& path, Shape volume, bool overwrite)
        : shape(std::move(volume)), kind(kindOf(path, shape)), file(path, overwrite, 4.0 * elementCount(shape)) {}

    Shape shape;
    Kind kind;
    AtomicFile file;
    std::unique_ptr<VolumeFormat> format;
    Index written = 0;
};

void VolumeWriter::check(const std::filesystem::path& path, const Shape& shape, bool overwrite) {
    const State probe(path, shape, overwrite);
}

VolumeWriter::VolumeWriter(const std::filesystem::path& path, const Shape& shape, const VolumeFileOptions& options)
    : state_(std::make_unique<State>(path, shape, options.overwrite)) {
    if (options.voxelSize)
        requireWithin("the voxel size", *options.voxelSize, 1e-15, 1e15);
    ml::Config notes = options.notes;
    notes.set("shape", shape);
    const std::string description = ml::detail::dumpJson(ml::detail::toJson(notes));
    AtomicFile& file = state_->file;
    if (state_->kind == Kind::Tiff) {
        state_->format = startTiff(file, shape, description, options.voxelSize);
        return;
    }
    if (state_->kind == Kind::Npy) {
        file.append(npyHeader(shape));
    } else {
        Hdf5Dataset dataset{"/exchange/data", shape, false, {{"axes", "z:y:x"}, {"elsa", description}}};
        if (options.voxelSize)
            dataset.numbers["element_size_um"] = std::vector(3, *options.voxelSize * 1000);
        file.seek(layOutHdf5(file, {dataset})[0]);
    }
    state_->format = std::make_unique<RawValues>(file);
}

VolumeWriter::~VolumeWriter() = default;

void VolumeWriter::write(const DataContainer<float>& slab) {
    const Shape& shape = state_->shape;
    const std::string name = state_->file.path().string();
    if (slab.rank() != 3 || slab.shape() != Shape{slab.shape(0), shape[1], shape[2]} ||
        state_->written + slab.shape(0) > shape[0])
        fail<ShapeError>("{}: a slab of {} does not fit the volume {} after {} slices", name, toString(slab.shape()),
                         toString(shape), state_->written);
    for (Index z = 0; z < slab.shape(0); ++z, ++state_->written) {
        throwIfInterrupted();
        if (!allFinite(slab.slice(z)))
            fail<NumericError>("{}: is not written, because slice {} holds NaN or an infinity", name, state_->written);
        state_->format->write(slab.slice(z));
    }
}

void VolumeWriter::finish() {
    if (!state_->format || state_->written != state_->shape[0])
        fail("{}: cannot be finished {}", state_->file.path().string(),
             state_->format ? "with slices missing" : "twice");
    std::exchange(state_->format, nullptr)->close();
    state_->file.commit();
}

void writeVolume(const std::filesystem::path& path, const DataContainer<float>& volume,
                 const VolumeFileOptions& options) {
    Shape shape = volume.shape();
    if (shape.size() == 2)
        shape.insert(shape.begin(), 1);
    VolumeWriter writer(path, shape, options);
    writer.write(volume.reshaped(shape));
    writer.finish();
}

} // namespace elsa
