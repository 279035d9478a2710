#pragma once

#include "kernels/simd/table.h"

namespace imgnet::simd::IMGNET_ISA {

inline void adam_step(const AdamStep& given, int64_t begin, int64_t end) {
  const AdamStep step = given;
  float* __restrict const weights = step.weights;
  const float* __restrict const gradients = step.gradients;
  float* __restrict const momenta = step.momenta;
  float* __restrict const variances = step.variances;
  // The averages of a silent unit decay into subnormal numbers, on which CPUs are many times slower.
  constexpr float negligible = 1e-30F;
  for (int64_t i = begin; i < end; ++i) {
    const float gradient = gradients[i] + step.l2 * weights[i];
    float momentum = step.beta1 * momenta[i] + step.gain1 * gradient;
    float variance = step.beta2 * variances[i] + step.gain2 * gradient * gradient;
    momentum = __builtin_fabsf(momentum) < negligible ? 0 : momentum;
    variance = variance < negligible ? 0 : variance;
    momenta[i] = momentum;
    variances[i] = variance;
    weights[i] = step.shrink * weights[i] - step.rate * momentum / (__builtin_sqrtf(variance) + step.epsilon);
  }
}

}  // namespace imgnet::simd::IMGNET_ISA
