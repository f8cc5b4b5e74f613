#pragma once

#include "objective/objective.hpp"
#include "objective/survey.hpp"

namespace gradfit {

// Optimisers work on standardised columns z = (x - shift) * unit - offcentre. Keeping the last term apart
// lets sparse columns stay sparse, and makes the centring exact whatever the shift was rounded to.
struct Scaling {
    Scaling() = default;
    Scaling(const Survey& survey, Indices columns, Index outputs);

    // Centres and scales a target too.
    void scale_target(const Survey& survey, Index target, bool rescale);
    Scaling select(const Indices& kept) const;
    double centre(Index j) const { return shift[j] + offcentre[j] / unit[j]; }

    // Between standardised parameters and the user's units, both in `shape`.
    void to_user(ConstSpan theta, Span user) const;
    void from_user(ConstSpan user, Span theta) const;
    // The same linear predictor in another scaling of the same columns, without the rounding of user units.
    Vector convert(ConstSpan theta, const Scaling& other) const;
    // Between `shape` and a line for each output with every column of X and an intercept.
    Vector expand(ConstSpan parameters) const;
    Vector contract(ConstSpan full) const;

    Index design_columns = 0;
    Indices columns;  // of X
    Shape shape;
    Vector shift;
    Vector unit;
    Vector offcentre;
    Index target = 0;
    double target_shift = 0;
    double target_scale = 1;
};

}  // namespace gradfit
