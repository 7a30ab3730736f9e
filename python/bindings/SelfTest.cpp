#include "elsa/selftest/SelfTest.h"
#include "python/bindings/Casters.h"

namespace elsa::python {

void bindSelfTest(nb::module_& module) {
    nb::class_<SelfTestResult>(module, "SelfTestResult", "One kind of check, with the worst figure of all its cases.")
        .def_ro("name", &SelfTestResult::name)
        .def_ro("cases", &SelfTestResult::cases)
        .def_ro("failures", &SelfTestResult::failures)
        .def_ro("worst", &SelfTestResult::worst)
        .def_ro("limit", &SelfTestResult::limit)
        .def_ro("seconds", &SelfTestResult::seconds)
        .def_ro("messages", &SelfTestResult::messages);
    nb::class_<SelfTestReport>(module, "SelfTestReport", "It prints as a table.")
        .def_ro("device", &SelfTestReport::device)
        .def_ro("results", &SelfTestReport::results)
        .def_prop_ro("passed", &SelfTestReport::passed)
        .def("__repr__", [](const SelfTestReport& self) { return toString(self); });
    module.def(
        "selftest", [](const std::optional<std::string>& device) { return selfTest({device.value_or("auto")}); },
        "device"_a = nb::none(), Unlocked(),
        "Checks the layers, the projectors and a small denoising job on a device.");
}

} // namespace elsa::python
