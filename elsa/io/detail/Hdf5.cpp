#include "elsa/io/detail/Hdf5.h"

#include "elsa/core/detail/Files.h"
#include "elsa/core/detail/Logging.h"
#include "elsa/core/detail/Memory.h"
#include "elsa/core/detail/OpenFile.h"

#include <H5PLpublic.h>
#include <highfive/H5File.hpp>
#include <highfive/H5Utility.hpp>

#include <dlfcn.h>

#include <deque>
#include <mutex>
#include <ranges>
#include <set>

namespace elsa::detail {
namespace {

namespace fs = std::filesystem;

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

/// After those of HDF5_PLUGIN_PATH: the filters that a wheel carries, those of a package hdf5plugin beside it, and
/// those that the build found.
void addPluginFolders() {
    Dl_info self{};
    const fs::path own = dladdr(&library, &self) != 0 ? fs::path(self.dli_fname).parent_path() : "";
    std::error_code error;
    for (const fs::path& folder : {own / "libs/plugins", own / "../hdf5plugin/plugins", fs::path(ELSA_HDF5_PLUGINS)})
        if (fs::is_directory(folder, error))
            H5PLappend(folder.c_str());
}

/// Without a lock, which many network file systems lack. A file that a writer in SWMR mode has open, or has left open,
/// needs a flag that HighFive lacks.
HighFive::File openForReading(const fs::path& path) {
    struct Opened : HighFive::File {
        explicit Opened(hid_t id) : File(id) {}
    };
    struct Unlocked {
        void apply(hid_t list) const { H5Pset_file_locking(list, false, true); }
    };
    HighFive::FileAccessProps access;
    access.add(Unlocked());
    for (const unsigned flags : {H5F_ACC_RDONLY, H5F_ACC_RDONLY | H5F_ACC_SWMR_READ})
        if (const hid_t id = H5Fopen(path.c_str(), flags, access.getId()); id >= 0)
            return Opened(id);
    return HighFive::File(path.string());
}

/// Throws an error that names the missing file, if the way to a dataset leads through a broken external link.
void explainLinks(const HighFive::File& file, const std::string& dataset, const std::string& context, int depth = 0) {
    for (fs::path way; const fs::path& part : fs::path(dataset)) {
        way /= part;
        H5L_info_t link{};
        if (H5Lget_info(file.getId(), way.c_str(), &link, H5P_DEFAULT) < 0 || link.type == H5L_TYPE_HARD ||
            H5Oexists_by_name(file.getId(), way.c_str(), H5P_DEFAULT) > 0)
            continue;
        std::string value(link.u.val_size + 1, '\0');
        H5Lget_val(file.getId(), way.c_str(), value.data(), link.u.val_size, H5P_DEFAULT);
        const char* target = nullptr;
        const char* inside = nullptr;
        if (link.type == H5L_TYPE_SOFT && depth < 8)
            explainLinks(file, way.parent_path() / value.substr(0, value.find('\0')), context, depth + 1);
        else if (H5Lunpack_elink_val(value.data(), link.u.val_size, nullptr, &target, &inside) >= 0)
            fail<FileError>(
                "{}: it links to {} in the file {}, which is missing or damaged; put that file beside this one",
                context, inside, target);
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
    if (H5Pget_layout(properties.getId()) != H5D_CHUNKED)
        return;
    const auto sizes = dataset.getDimensions();
    std::vector<hsize_t> chunk(sizes.size());
    H5Pget_chunk(properties.getId(), static_cast<int>(chunk.size()), chunk.data());
    double expected = 1;
    for (std::size_t axis = 0; axis < sizes.size(); ++axis)
        expected *= ceilDiv<hsize_t>(sizes[axis], chunk[axis]);
    hsize_t written = 0;
    if (H5Dget_num_chunks(dataset.getId(), dataset.getSpace().getId(), &written) >= 0 && written < expected)
        warn("{} in full: only {} of its {:.0f} chunks were written; frames that are blank are left out", context,
             written, expected);
}

template <class Get>
std::string textFrom(const Get& get) {
    std::string text(std::max<ssize_t>(get(nullptr, 0), 0), '\0');
    get(text.data(), text.size() + 1);
    return text;
}

/// Checks that the values can be read, in the sources of a virtual dataset too, and notes where and how they lie.
void inspect(const HighFive::DataSet& dataset, const std::string& context, FrameStorage& storage,
             std::set<fs::path>& files, int depth = 0) {
    requireFilters(dataset, context);
    requireWritten(dataset, context);
    const fs::path own = textFrom([&](char* to, std::size_t size) { return H5Fget_name(dataset.getId(), to, size); });
    files.insert(own);
    const auto properties = dataset.getCreatePropertyList();
    const hid_t id = properties.getId();
    if (std::array<hsize_t, 3> chunk{}; H5Pget_nfilters(id) > 0 && H5Pget_chunk(id, 3, chunk.data()) == 3) {
        storage.frames = std::max<Index>(storage.frames, chunk[0]);
        storage.rows = std::max<Index>(storage.rows, chunk[1]);
    }
    if (std::array<hsize_t, 4> chunk{}; H5Pget_nfilters(id) > 0 && H5Pget_chunk(id, 4, chunk.data()) == 4) {
        storage.frames = std::max<Index>(storage.frames, chunk[1]);
        storage.rows = std::max<Index>(storage.rows, chunk[2]);
    }
    std::size_t count = 0;
    if (H5Pget_layout(id) != H5D_VIRTUAL || H5Pget_virtual_count(id, &count) < 0)
        return;
    if (depth > 4)
        fail<FileError>("{}: its virtual datasets refer to each other", context);
    std::set<std::pair<fs::path, std::string>> sources;
    for (std::size_t i = 0; i < count; ++i)
        sources.emplace(textFrom([&](char* to, std::size_t size) { return H5Pget_virtual_filename(id, i, to, size); }),
                        textFrom([&](char* to, std::size_t size) { return H5Pget_virtual_dsetname(id, i, to, size); }));
    for (const auto& [name, inside] : sources) {
        if ((name.string() + inside).find("%b") != std::string::npos)
            continue;
        // HDF5 looks in these places, and silently gives the fill value if the file is in none.
        std::vector places{name == "." ? own : own.parent_path() / name, own.parent_path() / name.filename(), name};
        const char* prefixes = std::getenv("HDF5_VDS_PREFIX");
        for (const auto part :
             std::views::split(std::string_view(prefixes != nullptr && name != "." ? prefixes : ""), ':')) {
            std::string prefix(part.begin(), part.end());
            if (prefix.starts_with("${ORIGIN}"))
                prefix.replace(0, 9, fs::absolute(own).parent_path());
            places.insert(places.end() - 3, fs::path(prefix) / (name.is_absolute() ? name.filename() : name));
        }
        std::error_code error;
        const auto found = std::ranges::find_if(places, [&](const fs::path& path) { return fs::exists(path, error); });
        if (found == places.end())
            fail<FileError>(
                "{}: some of its frames are in the file {}, which is missing; put that file beside this one", context,
                name.string());
        guarded(format("{}: its source {} in {}", context, inside, found->string()),
                [&] { inspect(openForReading(*found).getDataSet(inside), context, storage, files, depth + 1); });
    }
}

bool holdsNumbers(const HighFive::DataSet& dataset) {
    const auto kind = dataset.getDataType().getClass();
    return kind == HighFive::DataTypeClass::Integer || kind == HighFive::DataTypeClass::Float;
}

Shape shapeOf(const HighFive::DataSet& dataset) {
    const auto sizes = dataset.getDimensions();
    return {sizes.begin(), sizes.end()};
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
            if (!datasets.contains(name)) {
                explainLinks(*file, name, context(name));
                // With a cache, HDF5 reads a whole chunk to get one row of it.
                HighFive::DataSetAccessProps access;
                access.add(HighFive::Caching(1, 0));
                datasets.emplace(name, file->getDataSet(name, access));
            }
            return work(datasets.at(name));
        });
    }

    std::string path;
    std::optional<HighFive::File> file;
    std::map<std::string, HighFive::DataSet> datasets;
    std::set<fs::path> files;
};

bool isHdf5(const fs::path& path) {
    return guarded(path.string(), [&] { return H5Fis_accessible(path.c_str(), H5P_DEFAULT); }) != 0;
}

Hdf5File::Hdf5File(const std::filesystem::path& path) : handle_(std::make_shared<Handle>()) {
    requireReadable(path);
    handle_->path = path.string();
    handle_->files.insert(path);
    if (!isHdf5(path))
        fail<FileError>("{}: is not an HDF5 file; expected that, images, a scanner's file, or a folder", path.string());
    static std::once_flag once;
    std::call_once(once, [] { guarded("HDF5", addPluginFolders); });
    guarded(path.string() + ": the HDF5 file is truncated, damaged or still being written",
            [&] { handle_->file.emplace(openForReading(path)); });
}

bool Hdf5File::has(const std::string& dataset) const {
    return guarded(handle_->context(dataset), [&] {
        explainLinks(*handle_->file, fs::path(dataset).parent_path(), handle_->context(dataset));
        return handle_->file->exist(dataset);
    });
}

std::map<std::string, Shape> Hdf5File::list() const {
    return guarded(handle_->context("its contents"), [&] {
        // Links may form a loop, so the walk has a depth and a length.
        std::map<std::string, Shape> found;
        std::deque<std::string> groups{"/"};
        for (Index visited = 0; !groups.empty() && visited < 20000; groups.pop_front()) {
            const HighFive::Group group = handle_->file->getGroup(groups.front());
            for (const std::string& name : group.listObjectNames()) {
                ++visited;
                const std::string path = groups.front() + name;
                if (H5Oexists_by_name(group.getId(), name.c_str(), H5P_DEFAULT) <= 0)
                    found[path] = {};
                else if (const auto type = group.getObjectType(name); type == HighFive::ObjectType::Dataset)
                    found[path] = holdsNumbers(group.getDataSet(name)) ? shapeOf(group.getDataSet(name)) : Shape();
                else if (type == HighFive::ObjectType::Group && std::ranges::count(path, '/') < 6)
                    groups.push_back(path + "/");
            }
        }
        return found;
    });
}

std::vector<fs::path> Hdf5File::files() const {
    return {handle_->files.begin(), handle_->files.end()};
}

Shape Hdf5File::shape(const std::string& dataset) const {
    return handle_->with(dataset, [&](const HighFive::DataSet& data) {
        if (!holdsNumbers(data))
            fail<FileError>("{}: it holds {}, expected numbers", handle_->context(dataset),
                            data.getDataType().string());
        return shapeOf(data);
    });
}

std::vector<double> Hdf5File::numbers(const std::string& dataset) const {
    std::vector<double> values(elementCount(shape(dataset)));
    if (!values.empty())
        handle_->with(dataset, [&](const HighFive::DataSet& data) { data.read_raw(values.data()); });
    return values;
}

std::vector<double> Hdf5File::numbers(const std::string& dataset, const std::string& attribute) const {
    return handle_->with(dataset, [&](const HighFive::DataSet& data) {
        return data.hasAttribute(attribute) ? data.getAttribute(attribute).read<std::vector<double>>()
                                            : std::vector<double>();
    });
}

bool Hdf5File::same(const std::string& one, const std::string& other) const {
    return guarded(handle_->context(one), [&] {
        // Both stay open, so that an external file keeps its number.
        const std::array datasets{handle_->file->getDataSet(one), handle_->file->getDataSet(other)};
        std::array<H5O_info2_t, 2> infos{};
        for (std::size_t i = 0; i < infos.size(); ++i)
            H5Oget_info3(datasets[i].getId(), &infos[i], H5O_INFO_BASIC);
        int order = 1;
        H5Otoken_cmp(datasets[0].getId(), &infos[0].token, &infos[1].token, &order);
        return infos[0].fileno == infos[1].fileno && order == 0;
    });
}

std::string Hdf5File::text(const std::string& object, const std::string& attribute) const {
    return guarded(handle_->context(object), [&] {
        const auto of = [&](const auto& owner) {
            if (!owner.hasAttribute(attribute))
                return std::string();
            const auto value = owner.getAttribute(attribute);
            if (value.getDataType().getClass() != HighFive::DataTypeClass::String ||
                value.getSpace().getElementCount() != 1)
                return std::string();
            const auto text = value.template read<std::string>();
            return text.substr(0, text.find('\0'));
        };
        const HighFive::File& file = *handle_->file;
        return file.getObjectType(object) == HighFive::ObjectType::Group ? of(file.getGroup(object))
                                                                         : of(file.getDataSet(object));
    });
}

std::string Hdf5File::unit(const std::string& dataset) const {
    const std::string usual = text(dataset, "units");
    return usual.empty() ? text(dataset, "unit") : usual;
}

Frames Hdf5File::frames(const std::string& dataset, std::size_t implied) const {
    Shape sizes = shape(dataset);
    const bool flat = sizes.size() == 2;
    const Index each = sizes.size() == 4 ? sizes[1] : 0;
    if (each > 0)
        sizes = {elementCount({sizes[0], each}), sizes[2], sizes[3]};
    if (!flat && sizes.size() != 3)
        fail<ShapeError>("{}: {} has the shape {}, expected (frame, row, column)", handle_->path, dataset,
                         toString(sizes));
    if (flat)
        sizes.insert(sizes.begin() + implied, 1);
    FrameStorage storage;
    // HDF5 converts slowly, so plain counts are read as they are. A virtual dataset's sources may be of another type.
    bool asWords = false;
    handle_->with(dataset, [&](const HighFive::DataSet& data) {
        inspect(data, handle_->context(dataset), storage, handle_->files);
        const HighFive::DataType type = data.getDataType();
        storage.sixteenBits = type.getClass() == HighFive::DataTypeClass::Integer && type.getSize() <= 2 &&
                              H5Tget_sign(type.getId()) == H5T_SGN_NONE;
        asWords = storage.sixteenBits && storage.frames == 1 &&
                  H5Pget_layout(data.getCreatePropertyList().getId()) != H5D_VIRTUAL;
    });

    return {sizes,
            [=, handle = handle_](Range frames, Range rows, Index step, DataContainer<float>& values) {
                const auto axes = [&](Shape entries) {
                    if (flat)
                        entries.erase(entries.begin() + implied);
                    return std::vector<std::size_t>(entries.begin(), entries.end());
                };
                handle->with(dataset, [&](const HighFive::DataSet& data) {
                    const Index height = values.shape(1), width = values.shape(2);
                    const Index most = asWords ? ceilDiv<Index>(1 << 17, height * width) : frames.size();
                    std::vector<std::uint16_t> words;
                    for (Index first = frames.begin, count = 0; first < frames.end; first += count) {
                        count = std::min({most, each > 0 ? each - first % each : most, frames.end - first});
                        const auto part = each == 0
                                              ? data.select(axes({first, rows.begin, 0}), axes({count, height, width}),
                                                            axes({1, step, 1}))
                                              : data.select(axes({first / each, first % each, rows.begin, 0}),
                                                            axes({1, count, height, width}), axes({1, 1, step, 1}));
                        float* to = &values(first - frames.begin, 0, 0);
                        words.resize(asWords ? count * height * width : 0);
                        asWords ? part.read_raw(words.data()) : part.read_raw(to);
                        std::ranges::copy(words, to);
                    }
                });
            },
            storage};
}

std::vector<std::uint64_t> layOutHdf5(const fs::path& location, const std::string& name,
                                      const std::vector<Hdf5Dataset>& datasets) {
    std::uint64_t bytes = 1 << 16;
    for (const Hdf5Dataset& dataset : datasets)
        bytes += elementCount(dataset.shape) * std::array{4, 8, 2, 1}[dataset.type];
    OpenFile(location, OpenFile::Mode::Write, name).reserve(bytes);

    return guarded<WriteError>(name + ": writing failed", [&] {
        HighFive::File output(location.string(), HighFive::File::Truncate);
        HighFive::DataSetCreateProps properties;
        properties.add(HighFive::AllocationTime(H5D_ALLOC_TIME_EARLY));
        H5Pset_fill_time(properties.getId(), H5D_FILL_TIME_NEVER);
        H5Pset_obj_track_times(properties.getId(), false);

        std::vector<std::uint64_t> offsets;
        for (const Hdf5Dataset& dataset : datasets) {
            const HighFive::DataSpace space(dataset.shape.begin(), dataset.shape.end());
            const std::array types{HighFive::create_datatype<float>(), HighFive::create_datatype<double>(),
                                   HighFive::create_datatype<std::uint16_t>(),
                                   HighFive::create_datatype<std::uint8_t>()};
            auto data = output.createDataSet(dataset.name, space, types[dataset.type], properties);
            for (const auto& [key, text] : dataset.texts)
                data.createAttribute(key, text);
            for (const auto& [key, numbers] : dataset.numbers)
                data.createAttribute(key, numbers);
            offsets.push_back(data.getOffset());
        }
        output.flush();
        return offsets;
    });
}

} // namespace elsa::detail
