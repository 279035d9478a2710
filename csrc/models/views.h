#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <string>

// Test-time views. `views` is the option of that name.
namespace imgnet {

int64_t count_views(const std::string& views);

// Those of any set begin with the images themselves. Each has a name that no other view has.
at::Tensor view_of(const std::string& views, int64_t number, const at::Tensor& images);
std::string view_name(const std::string& views, int64_t number);

at::Tensor mean_over_views(const std::string& views, const at::Tensor& images,
                           const std::function<at::Tensor(const at::Tensor&)>& score);

}  // namespace imgnet
