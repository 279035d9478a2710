#pragma once

#include <vector>

#include "image/shape.h"
#include "models/network.h"

namespace imgnet {

// The narrow VGG-style net of the Dogs vs Cats experiment: thirteen 3 x 3 convolutions in five pooled groups,
// then four linear layers and a log-softmax.
class Vgg : public Network {
 public:
  Vgg(ImageShape input, int64_t classes);

  at::Tensor forward(const at::Tensor& images) override;
  at::Tensor features(const at::Tensor& images) override;

 private:
  std::vector<std::vector<std::shared_ptr<Layer>>> groups_;
  std::vector<std::shared_ptr<Layer>> dense_;
};

}  // namespace imgnet
