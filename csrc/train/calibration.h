#pragma once

#include <ATen/core/Tensor.h>

namespace imgnet {

// The factor for a model's scores that makes their softmax likeliest on held-out images (temperature
// scaling). If `balanced`, each class counts equally.
double calibrating_factor(const at::Tensor& scores, const at::Tensor& targets, bool balanced);

}  // namespace imgnet
