#pragma once

#include <c10/core/Device.h>

#include <string>

#include "base/observer.h"

namespace imgnet {

// "auto", "cpu" or "cuda". CUDA's libraries are loaded here, and only where there is a GPU to use.
c10::Device choose_device(const std::string& name);

// Tells the observer if that name passes over a GPU that torch cannot use.
void note_unusable_gpu(const std::string& name, Observer& observer);

}  // namespace imgnet
