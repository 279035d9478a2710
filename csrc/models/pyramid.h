#pragma once

#include "models/conv_unit.h"
#include "models/model.h"

namespace imgnet {

// A feature pyramid with a dense head. From maps of stride 8, 16 and 32, it gives each cell of those three
// grids a box and a logit for each class. A fourth level lets a cell see the ends of a large object.
class Pyramid : public Initializable {
 public:
  // `inputs` are the maps' widths. The finest level is half as wide as the others.
  Pyramid(std::array<int64_t, 3> inputs, int64_t width, int64_t classes, double dropout);

  Outputs cells_of(const std::vector<at::Tensor>& maps);

  // Evens out the channels of the middle map, which come from several stages, unless that has been done.
  void adapt_to(const at::Tensor& middle_maps) const;
  void reseed(uint64_t seed) { seed_ = seed; }
  void initialize(const std::string& scheme, const at::Generator& generator) override;

  // Once its layers have been drawn.
  void expect_few_objects() const;

 private:
  ConvUnit add_unit(const std::string& name, int64_t inputs, int64_t outputs, int64_t kernel);
  at::Tensor narrowed(const at::Tensor& middle_maps) const;

  at::Tensor gains_;
  std::shared_ptr<Layer> narrow_, subdivide_;
  std::shared_ptr<BatchNorm> narrow_norm_;
  ConvUnit from_fine_, from_coarse_, down16_, down32_, down64_, up64_, up32_, up16_, mix8_, up8_;
  std::array<std::shared_ptr<Layer>, 3> outputs_;
  double dropout_;
  uint64_t seed_ = 0;
};

}  // namespace imgnet
