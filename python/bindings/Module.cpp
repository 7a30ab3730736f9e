#include "python/bindings/Toolkit.h"

namespace elsa::python {

Array toArray(nb::handle value) {
    using Direct = nb::ndarray<const float, nb::c_contig, nb::device::cpu>;
    Direct direct;
    if (!nb::try_cast(value, direct, false) || reinterpret_cast<std::uintptr_t>(direct.data()) % alignof(float) != 0)
        direct = nb::cast<Direct>(nb::module_::import_("elsa._types").attr("as_float32")(value), false);
    // elsa never writes to an array that it is given.
    return Array::view(const_cast<float*>(direct.data()), Shape(direct.shape_ptr(), direct.shape_ptr() + direct.ndim()),
                       std::make_shared<Direct>(direct));
}

nb::object fromArray(Array values) {
    const std::vector<std::size_t> shape(values.shape().begin(), values.shape().end());
    auto* kept = new Array(values.empty() ? Array({1}) : std::move(values));
    const nb::capsule owner(kept, [](void* pointer) noexcept { delete static_cast<Array*>(pointer); });
    return nb::ndarray<nb::numpy, float>(kept->data(), shape.size(), shape.data(), owner).cast();
}

SharedObject share(nb::object object) {
    return {new nb::object(std::move(object)), [](nb::object* kept) {
                const nb::gil_scoped_acquire locked;
                delete kept;
            }};
}

} // namespace elsa::python

NB_MODULE(_core, module) { // NOLINT: the macro's own code
    using namespace elsa::python;
    // Objects that a user's callback keeps in a cycle are still alive at exit, which is no fault.
    nb::set_leak_warnings(false);
    nb::module_ ml = module.def_submodule("ml");
    nb::module_ tomography = module.def_submodule("tomography");
    bindHost(module, tomography);
    bindLayers(ml);
    bindTraining(ml);
    bindModel(ml);
    bindGeometries(tomography);
    bindScans(tomography);
    bindOperators(tomography);
    bindSolvers(tomography);
    bindLearned(ml, tomography);
    bindJobs(tomography);
    bindSelfTest(tomography);
}
