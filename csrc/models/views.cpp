#include "models/views.h"

#include <ATen/ATen.h>

#include <map>
#include <vector>

namespace imgnet {
namespace {

struct View {
  bool mirrored = false;
  int64_t shift = 0;  // along the diagonal, in 32nds of the shorter side
  int64_t quarter_turns = 0;
};

const std::vector<View>& views_named(const std::string& name) {
  static const std::map<std::string, std::vector<View>> sets{
      {"single", {{}}},
      {"mirrored", {{}, {true}}},
      {"shifted", {{}, {true}, {true, -1}, {false, 1}}},
      {"turned", {{}, {false, 0, 1}, {false, 0, 2}, {false, 0, 3}}}};
  return sets.at(name);
}

at::Tensor seen_as(const View& view, at::Tensor images) {
  if (view.shift != 0) {
    const int64_t pixels = view.shift * std::max<int64_t>(1, std::min(images.size(2), images.size(3)) / 32);
    images = at::reflection_pad2d(images, {-pixels, pixels, -pixels, pixels});
  }
  if (view.mirrored) images = images.flip(3);
  return view.quarter_turns == 0 ? images : images.rot90(view.quarter_turns, {2, 3});
}

}  // namespace

int64_t count_views(const std::string& views) { return std::ssize(views_named(views)); }

at::Tensor view_of(const std::string& views, int64_t number, const at::Tensor& images) {
  return seen_as(views_named(views).at(number), images);
}

std::string view_name(const std::string& views, int64_t number) {
  return number == 0 ? "single" : views + std::to_string(number);
}

at::Tensor mean_over_views(const std::string& views, const at::Tensor& images,
                           const std::function<at::Tensor(const at::Tensor&)>& score) {
  std::vector<at::Tensor> scores;
  for (const View& view : views_named(views)) scores.push_back(score(seen_as(view, images)));
  return at::stack(scores).mean(0);
}

}  // namespace imgnet
