#include "tests/support/Files.h"

#include "elsa/geometry/Phantom.h"

#include <highfive/H5File.hpp>
#include <png.h>
#include <tiffio.h>

namespace elsa::test {

Datasets smallScan() {
    Array degrees({24});
    for (Index view = 0; view < 24; ++view)
        degrees[view] = 7.5F * view;
    const Array lines = Phantom({{0.05, {2, 1, 0}, {8, 8, 50}}}).project(ParallelBeam(halfTurn(24), 32), 3);
    return {{"/exchange/data", {poissonCounts(lines, 5000)}},
            {"/exchange/data_white", {Array({2, 3, 32}).fill(5000)}},
            {"/exchange/data_dark", {Array({3, 32})}},
            {"/exchange/theta", {degrees, "degrees"}}};
}

void writeHdf5(const std::filesystem::path& path, const Datasets& datasets) {
    HighFive::File file(path.string(), HighFive::File::Truncate);
    for (const auto& [name, dataset] : datasets) {
        const Shape& shape = dataset.values.shape();
        HighFive::DataSetCreateProps properties;
        properties.add(HighFive::Chunking(std::vector<hsize_t>(shape.begin(), shape.end())));
        properties.add(HighFive::Deflate(1));
        auto data = file.createDataSet<double>(name, HighFive::DataSpace(shape.begin(), shape.end()), properties);
        data.write_raw(dataset.values.data());
        if (!dataset.units.empty())
            data.createAttribute("units", dataset.units);
    }
}

Array readHdf5(const std::filesystem::path& path, const std::string& dataset) {
    const auto data = HighFive::File(path.string()).getDataSet(dataset);
    const auto sizes = data.getDimensions();
    Array values(Shape(sizes.begin(), sizes.end()));
    data.read_raw(values.data());
    return values;
}

Tiff readTiff(const std::filesystem::path& path) {
    const std::unique_ptr<TIFF, void (*)(TIFF*)> file(TIFFOpen(path.c_str(), "r"), TIFFClose);
    REQUIRE(file != nullptr);
    std::uint32_t height = 0;
    std::uint32_t width = 0;
    const char* description = "";
    Tiff tiff;
    TIFFGetField(file.get(), TIFFTAG_IMAGELENGTH, &height);
    TIFFGetField(file.get(), TIFFTAG_IMAGEWIDTH, &width);
    TIFFGetField(file.get(), TIFFTAG_IMAGEDESCRIPTION, &description);
    TIFFGetField(file.get(), TIFFTAG_XRESOLUTION, &tiff.pixelsPerCentimetre);
    tiff.description = description;
    tiff.values = Array({TIFFNumberOfDirectories(file.get()), height, width});
    for (Index z = 0; z < tiff.values.shape(0); ++z, TIFFReadDirectory(file.get()))
        for (std::uint32_t y = 0; y < height; ++y)
            TIFFReadScanline(file.get(), &tiff.values(z, y, 0), y);
    return tiff;
}

Array readPng(const std::filesystem::path& path) {
    png_image image{.version = PNG_IMAGE_VERSION};
    REQUIRE(png_image_begin_read_from_file(&image, path.c_str()) != 0);
    std::vector<png_byte> pixels(std::size_t{image.height} * image.width);
    image.format = PNG_FORMAT_GRAY;
    png_image_finish_read(&image, nullptr, pixels.data(), 0, nullptr);
    return {{image.height, image.width}, {pixels.begin(), pixels.end()}};
}

} // namespace elsa::test
