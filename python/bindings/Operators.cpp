#include "elsa/core/detail/Text.h"
#include "elsa/projectors/detail/DeviceRays.h"
#include "python/bindings/Casters.h"

namespace elsa::python {
namespace {

using Operator = LinearOperator<float>;
using Transposed = Adjoint<float>;

std::shared_ptr<const Operator> transposeOf(const std::shared_ptr<const Operator>& self) {
    const auto* transposed = dynamic_cast<const Transposed*>(self.get());
    return transposed != nullptr ? transposed->original() : std::make_shared<Transposed>(self);
}

/// Both tensors are (sample, element), and work that writes `x` must have ended. False if the operator runs elsewhere.
bool applyInPlace(const Operator& self, const nb::ndarray<const float, nb::ndim<2>, nb::c_contig>& x,
                  const nb::ndarray<float, nb::ndim<2>, nb::c_contig>& result) {
    if (x.shape(0) != result.shape(0) || x.shape(1) != elementCount(self.domain().shape()) ||
        result.shape(1) != elementCount(self.range().shape()))
        detail::fail<ShapeError>("the operator maps {} to {}, got tensors of other sizes",
                                 toString(self.domain().shape()), toString(self.range().shape()));
    const bool onGpu = x.device_type() == nb::device::cuda::value;
    if (x.device_type() != result.device_type() || x.device_id() != result.device_id() ||
        (!onGpu && x.device_type() != nb::device::cpu::value))
        return false;
    const nb::gil_scoped_release unlocked;
    return detail::applyResident(self, onGpu ? std::optional(x.device_id()) : std::nullopt, x.shape(0), x.data(),
                                 result.data());
}

/// What pickle needs to call a class again.
template <class Class, class... Arguments>
nb::tuple recipe(const Arguments&... arguments) {
    return nb::make_tuple(nb::type<Class>(), nb::make_tuple(arguments...));
}

} // namespace

void bindOperators(nb::module_& module) {
    nb::class_<Operator>(module, "LinearOperator", "A linear map between arrays: `A(x)`, and `A.T(y)`.")
        .def("__call__", &Operator::operator(), "x"_a, Unlocked())
        .def("_apply_in_place", applyInPlace, "x"_a.noconvert(), "result"_a.noconvert())
        .def_prop_ro("T", transposeOf, "The exact transpose.")
        .def_prop_ro("domain_shape", [](const Operator& self) { return ShapeTuple{self.domain().shape()}; })
        .def_prop_ro("range_shape", [](const Operator& self) { return ShapeTuple{self.range().shape()}; })
        .def("norm", operatorNorm<float>, "iterations"_a = 100, Unlocked(), "The largest singular value.")
        .def(
            "to_scipy", [](nb::handle self) { return nb::module_::import_("elsa._scipy").attr("to_scipy")(self); },
            nb::sig("def to_scipy(self) -> typing.Any"), "As SciPy's LinearOperator, on flat vectors.")
        .def("__repr__", [](nb::pointer_and_handle<Operator> self) {
            return detail::format("{}({} -> {})", nb::str(self.h.type().attr("__name__")).c_str(),
                                  toString(self.p->domain().shape()), toString(self.p->range().shape()));
        });

    nb::class_<Transposed, Operator>(module, "Adjoint", "What `A.T` gives.")
        .def(nb::init<std::shared_ptr<const Operator>>(), "original"_a)
        .def("__reduce__", [](const Transposed& self) { return recipe<Transposed>(self.original()); });

    nb::class_<Projector, Operator>(
        module, "Projector", "Line integrals: from (y, x) to (view, column), or (z, y, x) to (view, row, column).")
        .def(
            "__init__",
            [](Projector* self, const Geometry& geometry, const Shape& shape, std::optional<double> voxelSize,
               const std::optional<std::string>& device) {
                new (self) Projector(geometry, shape, {voxelSize, device.value_or("auto")});
            },
            "geometry"_a, "shape"_a, "voxel_size"_a = nb::none(), "device"_a = nb::none())
        .def_prop_ro("geometry", [](const Projector& self) { return self.geometry(); })
        .def_prop_ro("voxel_size", &Projector::voxelSize)
        .def_prop_ro("device", &Projector::device)
        .def("__reduce__", [](const Projector& self) {
            return recipe<Projector>(self.geometry(), self.domain().shape(), self.voxelSize(), self.device());
        });

    nb::class_<Fbp, Operator>(module, "Fbp", "Filtered back-projection, from a projector's range to its domain.")
        .def(
            "__init__",
            [](Fbp* self, const Projector& projector, const std::string& filter) {
                new (self) Fbp(projector, {parseFilter(filter)});
            },
            "projector"_a, "filter"_a = "ramp")
        .def("__reduce__",
             [](const Fbp& self) { return recipe<Fbp>(self.projector(), toString(self.options().filter)); });

    module.def(
        "fbp",
        [](const Projector& projector, const Array& y, const std::string& filter, const std::string& algorithm) {
            return fbp(projector, y, {parseFilter(filter), parseFbpAlgorithm(algorithm)});
        },
        "projector"_a, "line_integrals"_a, "filter"_a = "ramp", "algorithm"_a = "auto", Unlocked(),
        "The attenuation that gives these line integrals. The filter is 'ramp', 'shepp-logan' or 'hann', and the "
        "algorithm 'auto', 'direct' or 'fourier'.");
}

} // namespace elsa::python
