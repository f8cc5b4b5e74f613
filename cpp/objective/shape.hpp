#pragma once

#include "runtime/memory.hpp"

namespace gradfit {

// Parameters are a line for each output: the coefficients, then the intercept if there is one.
struct Shape {
    Index columns = 0;
    Index outputs = 1;
    bool intercept = true;

    Index width() const { return columns + (intercept ? 1 : 0); }
    Index size() const { return outputs * width(); }

    // Where the parameters of some columns, and the intercepts, lie.
    Indices positions(const Indices& kept) const {
        Indices found;
        for (Index k = 0; k < outputs; ++k) {
            for (const Index column : kept) found.push_back(k * width() + column);
            if (intercept) found.push_back(k * width() + columns);
        }
        return found;
    }

    // Subtracts their mean from the outputs' parameters at place j of each line.
    void centre_outputs(Index j, Span theta) const {
        double mean = 0;
        for (Index at = j; at < size(); at += width()) mean += theta[at] / static_cast<double>(outputs);
        for (Index at = j; at < size(); at += width()) theta[at] -= mean;
    }

    // Softmax ignores a shift common to all classes, so Newton's steps leave it out.
    void centre_outputs(Span theta) const {
        for (Index j = 0; outputs > 1 && j < width(); ++j) centre_outputs(j, theta);
    }
};

}  // namespace gradfit
