#include "bindings/arrays.hpp"
#include "kernels/dispatch.hpp"
#include "runtime/errors.hpp"
#include "runtime/limits.hpp"

namespace gradfit {
namespace {

py::dict loss_traits() {
    py::dict losses;
    for (Index index = 0; index < kernels().loss_count; ++index) {
        const LossTraits& traits = kernels().losses[index].traits;
        losses[traits.name] = py::make_tuple(static_cast<int>(traits.link), traits.degree, traits.quadratic,
                                             traits.kinked, traits.fits_scale);
    }
    return losses;
}

py::dict configuration() {
    py::list supported;
    for (const Kernels* table : supported_kernels()) supported.append(table->name);
    return py::dict(py::arg("instruction_set") = kernels().name,
                    py::arg("supported_instruction_sets") = supported, py::arg("openmp") = has_openmp(),
                    py::arg("threads") = available_threads(), py::arg("compiler") = GRADFIT_COMPILER);
}

}  // namespace
}  // namespace gradfit

PYBIND11_MODULE(_core, module) {
    using namespace gradfit;
    module.attr("__version__") = GRADFIT_VERSION;
    py::register_local_exception<NonFinite>(module, "NonFinite", PyExc_ValueError);
    py::register_local_exception<Diverged>(module, "Diverged", PyExc_ArithmeticError);
    py::register_local_exception<OutOfMemory>(module, "OutOfMemory", PyExc_MemoryError);
    module.attr("LOSSES") = loss_traits();
    module.def("loss_domain", [](std::string_view name, double shape) {
        const Domain domain = find_loss(name).functions->domain(shape);
        return std::tuple{domain.lowest, domain.highest, domain.excludes_lowest};
    });
    module.def("configuration", configuration);
    module.def("cpu_quota", cpu_quota);
    module.def("require_memory", require_memory);
    bind_data(module);
    bind_sums(module);
    bind_fit(module);
}
