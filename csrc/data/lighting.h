#pragma once

#include "data/preprocessing.h"

namespace imgnet {

// Normalised images of a subject in their middle, each as a camera might see it in another light: dimmer and
// noisier, brighter, tinted, hazy, or lit from behind.
at::Tensor relight(const at::Tensor& images, const Preprocessing& preprocessing, uint64_t seed);

}  // namespace imgnet
