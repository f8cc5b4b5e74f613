#pragma once

#include "sums/request.hpp"

namespace gradfit {

class Rows;

// Wherever the rows are.
class Source {
public:
    virtual ~Source() = default;

    virtual Vector sums(const Request& request) = 0;
    virtual Index columns() const = 0;
    virtual Index targets() const = 0;
    // True where reading the rows costs more than anything computed from them.
    virtual bool slow_to_read() const { return false; }
    // The few methods that need single rows ask for this.
    virtual Rows* in_memory() { return nullptr; }
};

}  // namespace gradfit
