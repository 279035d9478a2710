#pragma once

#include <cstdint>
#include <vector>

#include "data/dataset.h"

namespace imgnet {

// Gives data that has no validation split a stratified `fraction` of its training images, keeping copies
// of one photo together and a training image in every class. 0 turns validation images into training ones.
void choose_validation(Dataset& dataset, const std::vector<uint64_t>& digests, double fraction,
                       uint64_t seed);

// Pools all the images, and sets aside those fractions for validation and for the test in the same way.
void split_anew(Dataset& dataset, const std::vector<uint64_t>& digests, double val_fraction,
                double test_fraction, uint64_t seed);

// How many validation and test images are copies of a training image.
int64_t count_leaked(const Dataset& dataset, const std::vector<uint64_t>& digests);

}  // namespace imgnet
