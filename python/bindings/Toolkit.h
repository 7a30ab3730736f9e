#pragma once

#include "python/bindings/Casters.h"

namespace elsa::python {

void bindGeometries(nb::module_& module);
void bindSolvers(nb::module_& module);
/// After the layers, the model and the operators.
void bindLearned(nb::module_& ml, nb::module_& module);

/// What pickle needs to call a class again.
template <class Class, class... Arguments>
nb::tuple recipe(const Arguments&... arguments) {
    return nb::make_tuple(nb::type<Class>(), nb::make_tuple(arguments...));
}

} // namespace elsa::python
