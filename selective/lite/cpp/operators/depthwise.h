// Depthwise convolutions of an image whose channels are last, which is read where it is.
#pragma once

#include "../routes/convolution.h"
#include "ending.h"
#include "packing.h"

namespace selective::operators {

// Only then can the kernel clamp the sums.
bool takes_one_pass(const Shape& shape);

void convolve_each_channel(
    const Shape& shape, const Matrix& pixels, const Weight& weight, float* output,
    const Ending& ending);

} // namespace selective::operators
