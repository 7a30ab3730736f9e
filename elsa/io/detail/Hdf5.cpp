#include "elsa/io/detail/Hdf5.h"

#include "elsa/core/detail/Text.h"

#include <highfive/H5File.hpp>
#include <highfive/H5Utility.hpp>

#include <mutex>

namespace elsa::detail {
namespace {

/// HDF5 may be built without thread safety.
std::recursive_mutex library;

/// Runs calls into HDF5 quietly, one thread at a time. Its errors become an `E` that starts with `context`.
template <class E = FileError, class F>
auto guarded(const std::string& context, const F& work) {
    const std::scoped_lock lock(library);
    const HighFive::SilenceHDF5 quiet;
    try {
        return work();
    } catch (const HighFive::Exception& error) {
        const HighFive::Exception* cause = &error;
        while (cause->nextException() != nullptr)
            cause = cause->nextException();
        fail<E>("{}: {:.200}", context, cause->what());
    }
}

void requireFilters(const HighFive::DataSet& dataset, const std::string& context) {
    const auto properties = dataset.getCreatePropertyList();
    for (int i = 0; i < H5Pget_nfilters(properties.getId()); ++i) {
        std::array<char, 64> name{};
        const H5Z_filter_t filter =
            H5Pget_filter2(properties.getId(), i, nullptr, nullptr, nullptr, name.size(), name.data(), nullptr);
        if (H5Zfilter_avail(filter) <= 0)
            fail<FileError>("{}: it is compressed with the HDF5 filter {} '{}'; put that plugin's folder in "
                            "HDF5_PLUGIN_PATH",
                            context, filter, name.data());
    }
}

/// HDF5 would give zeros for frames that the scanner never wrote.
void requireWritten(const HighFive::DataSet& dataset, const std::string& context) {
    const auto properties = dataset.getCreatePropertyList();
    if (H5Pget_layout(properties.getId()) != H5D_VIRTUAL && H5Pget_external_count(properties.getId()) == 0 &&
        dataset.getElementCount() > 0 && dataset.getStorageSize() == 0)
        fail<FileError>("{}: its values were never written", context);
}

} // namespace

struct Hdf5File::Handle {
    ~Handle() {
        const std::scoped_lock lock(library);
        datasets.clear();
        file.reset();
    }

    std::string context(const std::string& dataset) const { return format("{}: {} cannot be read", path, dataset); }

    template <class F>
    auto with(const std::string& name, const F& work) {
        return guarded(context(name), [&] {
            if (!datasets.contains(name))
                datasets.emplace(name, file->getDataSet(name));
            return work(datasets.at(name));
        });
    }

    std::string path;
    std::optional<HighFive::File> file;
    std::map<std::string, HighFive::DataSet> datasets;
};

Hdf5File::Hdf5File(const std::filesystem::path& path) : handle_(std::make_shared<Handle>()) {
    requireReadable(path);
    handle_->path = path.string();
    if (guarded(path.string(), [&] { return H5Fis_accessible(path.c_str(), H5P_DEFAULT); }) == 0)
        fail<FileError>("{}: is not an HDF5 file; expected a scan in the Data Exchange layout", path.string());
    guarded(path.string() + ": the HDF5 file is truncated, damaged or still being written",
            [&] { handle_->file.emplace(path.string(), HighFive::File::ReadOnly); });
}

bool Hdf5File::has(const std::string& dataset) const {
    return guarded(handle_->context(dataset), [&] { return handle_->file->exist(dataset); });
}

Shape Hdf5File::shape(const std::string& dataset) const {
    return handle_->with(dataset, [&](const HighFive::DataSet& data) {
        const auto kind = data.getDataType().getClass();
        if (kind != HighFive::DataTypeClass::Integer && kind != HighFive::DataTypeClass::Float)
            fail<FileError>("{}: it holds {}, expected numbers", handle_->context(dataset),
                            data.getDataType().string());
        const auto sizes = data.getDimensions();
        return Shape(sizes.begin(), sizes.end());
    });
}

std::vector<double> Hdf5File::numbers(const std::string& dataset) const {
    std::vector<double> values(elementCount(shape(dataset)));
    if (!values.empty())
        handle_->with(dataset, [&](const HighFive::DataSet& data) { data.read_raw(values.data()); });
    return values;
}

std::string Hdf5File::unit(const std::string& dataset) const {
    return handle_->with(dataset, [](const HighFive::DataSet& data) {
        std::string text;
        for (const char* name : {"unit", "units"})
            if (data.hasAttribute(name))
                if (const auto attribute = data.getAttribute(name);
                    attribute.getDataType().getClass() == HighFive::DataTypeClass::String &&
                    attribute.getSpace().getElementCount() == 1)
                    text = attribute.read<std::string>();
        return text.substr(0, text.find('\0'));
    });
}

Frames Hdf5File::frames(const std::string& dataset, std::size_t implied) const {
    Shape sizes = shape(dataset);
    const bool flat = sizes.size() == 2;
    if (!flat && sizes.size() != 3)
        fail<ShapeError>("{}: {} has the shape {}, expected (frame, row, column)", handle_->path, dataset,
                         toString(sizes));
    if (flat)
        sizes.insert(sizes.begin() + implied, 1);
    handle_->with(dataset, [&](const HighFive::DataSet& data) {
        requireFilters(data, handle_->context(dataset));
        requireWritten(data, handle_->context(dataset));
    });

    return {sizes, [=, handle = handle_](Range frames, Range rows, Index step, DataContainer<float>& values) {
                const auto axes = [&](Shape entries) {
                    if (flat)
                        entries.erase(entries.begin() + implied);
                    return std::vector<std::size_t>(entries.begin(), entries.end());
                };
                handle->with(dataset, [&](const HighFive::DataSet& data) {
                    data.select(axes({frames.begin, rows.begin, 0}), axes(values.shape()), axes({1, step, 1}))
                        .read_raw(values.data());
                });
            }};
}

std::vector<std::uint64_t> layOutHdf5(AtomicFile& file, const std::vector<Hdf5Dataset>& datasets) {
    std::uint64_t bytes = 1 << 16;
    for (const Hdf5Dataset& dataset : datasets)
        bytes += elementCount(dataset.shape) * (dataset.isDouble ? 8 : 4);
    file.requireRoom(bytes);

    return guarded<WriteError>(file.path().string() + ": writing failed", [&] {
        HighFive::File output(file.temporary().string(), HighFive::File::Truncate);
        HighFive::DataSetCreateProps properties;
        properties.add(HighFive::AllocationTime(H5D_ALLOC_TIME_EARLY));
        H5Pset_fill_time(properties.getId(), H5D_FILL_TIME_NEVER);
        H5Pset_obj_track_times(properties.getId(), false);

        std::vector<std::uint64_t> offsets;
        for (const Hdf5Dataset& dataset : datasets) {
            const HighFive::DataSpace space(dataset.shape.begin(), dataset.shape.end());
            auto data = dataset.isDouble ? output.createDataSet<double>(dataset.name, space, properties)
                                         : output.createDataSet<float>(dataset.name, space, properties);
            for (const auto& [name, text] : dataset.texts)
                data.createAttribute(name, text);
            for (const auto& [name, numbers] : dataset.numbers)
                data.createAttribute(name, numbers);
            offsets.push_back(data.getOffset());
        }
        output.flush();
        return offsets;
    });
}

} // namespace elsa::detail
