#pragma once

#include <cstdint>
#include <vector>

#include "data/dataset.h"

namespace imgnet {

// Sets each sample's group from the group option, unless a column of labels already has.
void group_by_pattern(Dataset& dataset, const std::string& pattern);

// The samples that belong on one side of a split: identical pixels, Roboflow's NAME_jpg.rf.HASH.jpg, or one
// group.
std::vector<std::vector<int64_t>> related_samples(const Dataset& dataset);

// Gives data that has no validation split a stratified `fraction` of its training images, keeping copies
// of one photo together and a training image in every class. 0 turns validation images into training ones.
void choose_validation(Dataset& dataset, double fraction, uint64_t seed);

// Pools all the images, and sets aside those fractions for validation and for the test in the same way.
void split_anew(Dataset& dataset, double val_fraction, double test_fraction, uint64_t seed);

// How many validation and test images are related to a training image.
int64_t count_leaked(const Dataset& dataset);

}  // namespace imgnet
