#pragma once

#include "bindings/arrays.hpp"
#include "sums/rows.hpp"

namespace gradfit {

// A design, with the arrays that it borrows from.
struct HeldDesign {
    explicit HeldDesign(Index rows) : design(rows) {}
    // From a 2-D array, or another HeldDesign.
    explicit HeldDesign(py::handle source);

    void add_dense(py::array x);

    Design design;
    std::vector<py::object> held;
};

// A source as Python sees it.
struct HeldSource {
    Rows& rows() const;

    std::vector<py::object> held;
    std::unique_ptr<Source> source;
};

}  // namespace gradfit
