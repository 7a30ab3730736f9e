#include "elsa/core/detail/Text.h"
#include "elsa/projectors/detail/DeviceRays.h"
#include "python/bindings/Toolkit.h"

namespace elsa::python {
namespace {

using Operator = LinearOperator<float>;
using Shared = std::shared_ptr<const Operator>;
using Transposed = Adjoint<float>;
using Combination = LinearCombination<float>;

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

Combination combined(const std::vector<std::pair<double, Shared>>& terms) {
    return Combination({terms.begin(), terms.end()});
}

FunctionOperator<float>::Function functionFrom(const nb::callable& given) {
    return [function = share(given)](const Array& argument, Array& result) {
        const nb::gil_scoped_acquire locked;
        result.assign(toArray((*function)(argument)));
    };
}

void bindAlgebra(nb::module_& module) {
    using Product = Composition<float>;
    nb::class_<Product, Operator>(module, "Composition", "What `outer @ inner` gives.")
        .def(nb::init<Shared, Shared>(), "outer"_a, "inner"_a)
        .def("__reduce__",
             [](const Product& self) { return recipe<Product>(self.outer().pointer(), self.inner().pointer()); });

    nb::class_<Combination, Operator>(module, "LinearCombination",
                                      "What `A + B` and `2 * A` give: (factor, operator) pairs.")
        .def(
            "__init__",
            [](Combination* self, const std::vector<std::pair<double, Shared>>& terms) {
                new (self) Combination(combined(terms));
            },
            "terms"_a)
        .def("__reduce__", [](const Combination& self) {
            nb::list terms;
            for (const auto& [factor, op] : self.terms())
                terms.append(nb::make_tuple(factor, op.pointer()));
            return recipe<Combination>(terms);
        });

    using Stack = StackedOperator<float>;
    nb::class_<Stack, Operator>(module, "StackedOperator", "The results of several operators, in one flat array.")
        .def(
            "__init__",
            [](Stack* self, const std::vector<Shared>& parts) { new (self) Stack({parts.begin(), parts.end()}); },
            "parts"_a)
        .def(
            "part",
            [](const Stack& self, const Array& y, Index index) {
                return Array(static_cast<const Array&>(self.part(y, index)));
            },
            "y"_a, "index"_a, "One operator's values, in its own shape.")
        .def("__reduce__", [](const Stack& self) {
            nb::list parts;
            for (const auto& op : self.parts())
                parts.append(op.pointer());
            return recipe<Stack>(parts);
        });

    nb::class_<FunctionOperator<float>, Operator>(module, "FunctionOperator",
                                                  "An operator from two functions of arrays: itself and its transpose.")
        .def(
            "__init__",
            [](FunctionOperator<float>* self, const Shape& domain, const Shape& range, const nb::callable& forward,
               const nb::callable& transposed) {
                new (self) FunctionOperator<float>(domain, range, functionFrom(forward), functionFrom(transposed));
            },
            "domain_shape"_a, "range_shape"_a, "forward"_a, "transposed"_a);
}

template <class Op>
void defineByShape(nb::module_& module, const char* name, const char* help) {
    nb::class_<Op, Operator>(module, name, help)
        .def(nb::init<Shape>(), "shape"_a)
        .def("__reduce__", [](const Op& self) { return recipe<Op>(self.domain().shape()); });
}

} // namespace

void bindOperators(nb::module_& module) {
    const auto scaled = [](const Shared& op, double factor) { return combined({{factor, op}}); };
    nb::class_<Operator>(module, "LinearOperator", "A linear map between arrays: `A(x)`, and `A.T(y)`.")
        .def("__call__", &Operator::operator(), "x"_a, Unlocked())
        .def(
            "__matmul__", [](const Shared& a, const Shared& b) { return Composition<float>(a, b); }, nb::is_operator())
        .def(
            "__add__", [](const Shared& a, const Shared& b) { return combined({{1, a}, {1, b}}); }, nb::is_operator())
        .def(
            "__sub__", [](const Shared& a, const Shared& b) { return combined({{1, a}, {-1, b}}); }, nb::is_operator())
        .def("__mul__", scaled, nb::is_operator())
        .def("__rmul__", scaled, nb::is_operator())
        .def("__neg__", [=](const Shared& a) { return scaled(a, -1); })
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

    bindAlgebra(module);
    defineByShape<IdentityOperator<float>>(module, "IdentityOperator", "Gives its argument back.");
    defineByShape<FiniteDifferences<float>>(module, "FiniteDifferences", "The gradient, from an array to (axis, ...).");
    nb::class_<Ramp, Operator>(module, "Ramp", "FBP's filter alone, along the last axis.")
        .def(
            "__init__",
            [](Ramp* self, const Shape& shape, const std::string& filter, double pixelSize) {
                new (self) Ramp({shape, std::vector(shape.size(), pixelSize)}, parseFilter(filter));
            },
            "shape"_a, "filter"_a = "ramp", "pixel_size"_a = 1.0)
        .def("__reduce__", [](const Ramp& self) {
            return recipe<Ramp>(self.domain().shape(), toString(self.filter()), self.domain().spacing().back());
        });

    nb::class_<Projector, Operator>(
        module, "Projector", "Line integrals: from (y, x) to (view, column), or (z, y, x) to (view, row, column).")
        .def(
            "__init__",
            [](Projector* self, const Geometry& geometry, const Shape& shape, std::optional<double> voxelSize,
               const std::optional<std::string>& device, std::optional<double> voxelHeight, double zOffset) {
                new (self) Projector(geometry, shape, {voxelSize, device.value_or("auto"), voxelHeight, zOffset});
            },
            "geometry"_a, "shape"_a, "voxel_size"_a = nb::none(), "device"_a = nb::none(),
            "voxel_height"_a = nb::none(), "z_offset"_a = 0.0)
        .def_prop_ro("geometry", [](const Projector& self) { return self.geometry(); })
        .def_prop_ro("voxel_size", &Projector::voxelSize)
        .def_prop_ro("device", &Projector::device)
        .def("__reduce__", [](const Projector& self) {
            return recipe<Projector>(self.geometry(), self.domain().shape(), self.voxelSize(), self.device(),
                                     self.options().voxelHeight, self.options().zOffset);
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
