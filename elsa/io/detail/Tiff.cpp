#include "elsa/core/Version.h"
#include "elsa/core/detail/Text.h"
#include "elsa/io/detail/VolumeFormats.h"

#include <tiffio.h>

#include <system_error>
#include <utility>

namespace elsa::detail {
namespace {

class TiffStack : public VolumeFormat {
public:
    TiffStack(AtomicFile& file, const Shape& shape, std::string description, std::optional<double> voxelSize)
        : file_(file), description_(std::move(description)), voxelSize_(voxelSize) {
        // Failures are reported through return values and errno, not on stderr.
        const auto silent = [](TIFF*, void*, const char*, const char*, va_list) { return 1; };
        const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                                   TIFFOpenOptionsFree);
        TIFFOpenOptionsSetErrorHandlerExtR(options.get(), silent, nullptr);
        TIFFOpenOptionsSetWarningHandlerExtR(options.get(), silent, nullptr);
        // Plain TIFF has 32-bit offsets.
        const bool big = 4.0 * elementCount(shape) + 1024.0 * shape[0] > 4.2e9;
        tiff_.reset(TIFFOpenExt(file.temporary().c_str(), big ? "w8" : "w", options.get()));
        check(tiff_ != nullptr);
    }

    void write(const DataContainer<float>& slice) override {
        TIFF* tiff = tiff_.get();
        const auto height = static_cast<std::uint32_t>(slice.shape(0));
        TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, height);
        TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, static_cast<std::uint32_t>(slice.shape(1)));
        TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, height);
        TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
        TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 32);
        TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP);
        TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
        TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
        TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT, voxelSize_ ? RESUNIT_CENTIMETER : RESUNIT_NONE);
        for (const auto tag : {TIFFTAG_XRESOLUTION, TIFFTAG_YRESOLUTION})
            TIFFSetField(tiff, tag, voxelSize_ ? 10 / *voxelSize_ : 1.0);
        if (!description_.empty()) {
            TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, std::exchange(description_, {}).c_str());
            TIFFSetField(tiff, TIFFTAG_SOFTWARE, format("elsa {}", version()).c_str());
        }
        const auto bytes = static_cast<tmsize_t>(slice.size() * sizeof(float));
        check(TIFFWriteRawStrip(tiff, 0, const_cast<float*>(slice.data()), bytes) == bytes);
        check(TIFFWriteDirectory(tiff) == 1);
    }

    void close() override {
        check(TIFFFlush(tiff_.get()) == 1);
        tiff_.reset();
    }

private:
    void check(bool succeeded) const {
        if (!succeeded)
            file_.failWriting(errno != 0 ? std::generic_category().message(errno) : "the disk took only a part");
        errno = 0;
    }

    AtomicFile& file_;
    std::string description_;
    std::optional<double> voxelSize_;
    std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

} // namespace

std::unique_ptr<VolumeFormat> startTiff(AtomicFile& file, const Shape& shape, const std::string& description,
                                        std::optional<double> voxelSize) {
    return std::make_unique<TiffStack>(file, shape, description, voxelSize);
}

} // namespace elsa::detail
