#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <string>

// Test-time views. `views` is the option of that name.
namespace imgnet {

int64_t count_views(const std::string& views);

at::Tensor mean_over_views(const std::string& views, const at::Tensor& images,
                           const std::function<at::Tensor(const at::Tensor&)>& score);

}  // namespace imgnet
