#include "elsa/geometry/detail/Geometries.h"
#include "elsa/core/detail/Text.h"
#include "python/bindings/Reading.h"
#include "python/bindings/Toolkit.h"

namespace elsa::python {
namespace {

using detail::format;

using Number = std::optional<double>;

template <class Beam>
nb::class_<Beam> defineBeam(nb::module_& module, const char* name, const char* help) {
    nb::class_<Beam> type(module, name, help);
    type.def_prop_ro("views", &Beam::views)
        .def_prop_ro("columns", &Beam::columns)
        .def(
            "__eq__", [](const Beam& a, nb::handle b) { return nb::isinstance<Beam>(b) && a == nb::cast<Beam>(b); },
            "other"_a.none())
        .def("__hash__", [](const Beam& self) { return self.views() ^ self.columns() << 24; });
    if constexpr (std::derived_from<Beam, CircularBeam>)
        type.def_prop_ro(
                "angles", [](const Beam& self) { return toNumpy(self.angles()); }, nb::rv_policy::automatic)
            .def_prop_ro("pixel_size", &Beam::pixelSize)
            .def_prop_ro("center", &Beam::center);
    if constexpr (std::derived_from<Beam, DivergentBeam>)
        type.def_prop_ro("source_origin", &Beam::sourceOrigin)
            .def_prop_ro("source_detector", &Beam::sourceDetector)
            .def_prop_ro("magnification", &Beam::magnification);
    return type;
}

std::string argumentsOf(const CircularBeam& beam) {
    return format("{} angles, columns={}, pixel_size={}, center={}", beam.views(), beam.columns(), beam.pixelSize(),
                  beam.center());
}

std::string distancesOf(const DivergentBeam& beam) {
    return format("source_origin={}, source_detector={}", beam.sourceOrigin(), beam.sourceDetector());
}

void bindCircularBeams(nb::module_& module) {
    defineBeam<ParallelBeam>(module, "ParallelBeam",
                             "The point (x, y) lands in the column center + (x cos θ + y sin θ) / pixel_size.")
        .def(
            "__init__",
            [](ParallelBeam* self, const Doubles& angles, Index columns, double pixelSize, Number center) {
                new (self) ParallelBeam(angles, columns, {pixelSize, center});
            },
            "angles"_a, "columns"_a, "pixel_size"_a = 1.0, "center"_a = nb::none())
        .def("__reduce__",
             [](const ParallelBeam& self) {
                 return recipe<ParallelBeam>(self.angles(), self.columns(), self.pixelSize(), self.center());
             })
        .def("__repr__", [](const ParallelBeam& self) { return format("ParallelBeam({})", argumentsOf(self)); });

    defineBeam<FanBeam>(module, "FanBeam",
                        "The source is at source_origin · (sin θ, -cos θ). Each slice has its own fan.")
        .def(
            "__init__",
            [](FanBeam* self, const Doubles& angles, Index columns, double pixelSize, double origin, double detector,
               Number center) { new (self) FanBeam(angles, columns, {pixelSize, center, origin, detector}); },
            "angles"_a, "columns"_a, "pixel_size"_a = 1.0, "source_origin"_a = 0.0, "source_detector"_a = 0.0,
            "center"_a = nb::none())
        .def("__reduce__",
             [](const FanBeam& self) {
                 return recipe<FanBeam>(self.angles(), self.columns(), self.pixelSize(), self.sourceOrigin(),
                                        self.sourceDetector(), self.center());
             })
        .def("__repr__",
             [](const FanBeam& self) { return format("FanBeam({}, {})", argumentsOf(self), distancesOf(self)); });

    defineBeam<ConeBeam>(module, "ConeBeam",
                         "As FanBeam, with `center_row` level with the source. `tilt` turns the detector, in radians.")
        .def(
            "__init__",
            [](ConeBeam* self, const Doubles& angles, Index rows, Index columns, double pixelSize, double origin,
               double detector, Number center, Number centerRow, double tilt, Number height) {
                new (self)
                    ConeBeam(angles, rows, columns, {pixelSize, center, centerRow, tilt, origin, detector, height});
            },
            "angles"_a, "rows"_a, "columns"_a, "pixel_size"_a = 1.0, "source_origin"_a = 0.0, "source_detector"_a = 0.0,
            "center"_a = nb::none(), "center_row"_a = nb::none(), "tilt"_a = 0.0, "pixel_height"_a = nb::none())
        .def_prop_ro("rows", &ConeBeam::rows)
        .def_prop_ro("center_row", &ConeBeam::centerRow)
        .def_prop_ro("tilt", &ConeBeam::tilt)
        .def_prop_ro("pixel_height", &ConeBeam::pixelHeight)
        .def("__reduce__",
             [](const ConeBeam& self) {
                 return recipe<ConeBeam>(self.angles(), self.rows(), self.columns(), self.pixelSize(),
                                         self.sourceOrigin(), self.sourceDetector(), self.center(), self.centerRow(),
                                         self.tilt(), self.pixelHeight());
             })
        .def("__repr__", [](const ConeBeam& self) {
            return format("ConeBeam({}, rows={}, center_row={}, tilt={}, {})", argumentsOf(self), self.rows(),
                          self.centerRow(), self.tilt(), distancesOf(self));
        });
}

void bindVectorBeam(nb::module_& module) {
    using Table = nb::ndarray<const double, nb::shape<-1, 12>, nb::c_contig, nb::device::cpu>;
    const auto tableOf = [](const VectorBeam& self) {
        std::vector<double> numbers = detail::numbersOf(self.vectors());
        return nb::ndarray<nb::numpy, double>(numbers.data(), {numbers.size() / 12, 12}).cast(nb::rv_policy::copy);
    };
    const auto isParallel = [](const VectorBeam& self) { return self.rays() == Rays::Parallel; };
    defineBeam<VectorBeam>(module, "VectorBeam",
                           "`vectors` is (view, 12): the source or, if `parallel`, the rays' direction; the detector's "
                           "middle; and the steps to the next column and the next row. Each is (x, y, z).")
        .def(
            "__init__",
            [](VectorBeam* self, const Table& vectors, Index rows, Index columns, bool parallel) {
                new (self) VectorBeam(detail::viewVectorsFrom({vectors.data(), vectors.data() + vectors.size()}), rows,
                                      columns, parallel ? Rays::Parallel : Rays::Cone);
            },
            "vectors"_a, "rows"_a, "columns"_a, "parallel"_a = false)
        .def_static("helical", VectorBeam::helical, "beam"_a, "pitch"_a,
                    "Source and detector rise by `pitch` in a turn.")
        .def_static(
            "laminography",
            [](const ParallelBeam& beam, Index rows, double inclination, double tilt) {
                return VectorBeam::laminography(beam, rows, {inclination, tilt});
            },
            "beam"_a, "rows"_a, "inclination"_a = 0.0, "tilt"_a = 0.0,
            "A parallel beam whose rays climb by `inclination`, or whose detector is tilted.")
        .def_prop_ro("vectors", tableOf, nb::rv_policy::automatic)
        .def_prop_ro("rows", &VectorBeam::rows)
        .def_prop_ro("parallel", isParallel)
        .def("__reduce__",
             [=](const VectorBeam& self) {
                 return recipe<VectorBeam>(tableOf(self), self.rows(), self.columns(), isParallel(self));
             })
        .def("__repr__", [=](const VectorBeam& self) {
            return format("VectorBeam({} views, rows={}, columns={}, parallel={})", self.views(), self.rows(),
                          self.columns(), isParallel(self) ? "True" : "False");
        });
}

void bindPhantoms(nb::module_& module) {
    using Three = std::vector<double>;
    nb::class_<Ellipsoid>(module, "Ellipsoid", "`center` and `radii` are (x, y, z), and `angle` turns it about z.")
        .def(
            "__init__",
            [](Ellipsoid* self, double value, const Three& center, const Three& radii, double angle) {
                if (center.size() != 3 || radii.size() != 3)
                    detail::fail("Ellipsoid: the centre and the radii are (x, y, z)");
                new (self) Ellipsoid{value, {center[0], center[1], center[2]}, {radii[0], radii[1], radii[2]}, angle};
            },
            "value"_a, "center"_a, "radii"_a, "angle"_a = 0.0);
    nb::class_<Phantom>(module, "Phantom", "An object whose projections are known exactly.")
        .def(nb::init<std::vector<Ellipsoid>>(), "parts"_a)
        .def_static("shepp_logan", Phantom::sheppLogan, "width"_a)
        .def_static("foam", Phantom::foam, "width"_a, "height"_a, "seed"_a = 0, Unlocked())
        .def_static("ellipses", Phantom::ellipses, "width"_a, "seed"_a = 0)
        .def("sample", &Phantom::sample, "shape"_a, "voxel_size"_a = 1.0, Unlocked(),
             "On the grid (z, y, x) or (y, x).")
        .def("project", &Phantom::project, "geometry"_a, "rows"_a = nb::none(), Unlocked(),
             "Gives (view, row, column).")
        .def("__repr__", [](const Phantom& self) { return format("Phantom({} ellipsoids)", self.parts().size()); });
    module.def("poisson_counts", poissonCounts, "line_integrals"_a, "photons"_a, "seed"_a = 0, Unlocked(),
               "What a detector counts, if `photons` reach each pixel without the object.");
}

} // namespace

void bindGeometries(nb::module_& module) {
    bindCircularBeams(module);
    bindVectorBeam(module);
    module.def(
        "full_turn", [](Index views) { return toNumpy(fullTurn(views)); }, "views"_a,
        "Angles evenly spaced over a whole turn, without its end.");
    module.def(
        "half_turn", [](Index views) { return toNumpy(halfTurn(views)); }, "views"_a,
        "Angles evenly spaced over half a turn, without its end.");
    bindPhantoms(module);
}

} // namespace elsa::python
