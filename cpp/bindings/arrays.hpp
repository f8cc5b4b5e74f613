#pragma once

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include "runtime/memory.hpp"
#include "runtime/threads.hpp"

namespace gradfit {

namespace py = pybind11;

template <class T>
using Contiguous =
    py::array_t<T, py::array::c_style | py::array::forcecast | py::detail::npy_api::NPY_ARRAY_ALIGNED_>;

inline ConstSpan span_of(const Contiguous<double>& array) {
    return {array.data(), static_cast<std::size_t>(array.size())};
}

// None gives an empty vector.
inline Vector to_vector(py::handle values) {
    if (values.is_none()) return {};
    const auto array = py::cast<Contiguous<double>>(values);
    return {array.data(), array.data() + array.size()};
}

template <class Values>
py::array to_array(const Values& values) {
    py::array_t<typename Values::value_type> array(std::ssize(values));
    std::copy(values.begin(), values.end(), array.mutable_data());
    return array;
}

// The scope of work in the core: other Python threads run, and Ctrl-C is heard.
class Released {
public:
    explicit Released(int threads) : scope_(threads, raise_signals) {}

private:
    static void raise_signals() {
        const py::gil_scoped_acquire gil;
        if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    }

    CallScope scope_;
    py::gil_scoped_release release_;
};

void bind_data(py::module_& module);
void bind_sums(py::module_& module);
void bind_fit(py::module_& module);

}  // namespace gradfit
