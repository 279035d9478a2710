// Prints each vector kernel's error against plain loops, as a share of the result's norm. It needs nothing of
// torch, so it can be built for another processor and run under qemu.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "kernels/simd/table.h"

using namespace imgnet::simd;
using Values = std::vector<float>;

namespace {

const Table& table = generic::table;
constexpr int64_t plenty = 1 << 18;

// With room for the vector that a kernel may read past the end.
Values drawn(int64_t count) {
  static std::mt19937 bits;
  Values values(count + 16);
  std::ranges::generate(values, [] { return std::normal_distribution<float>()(bits); });
  return values;
}

void report(const std::string& name, const Values& actual, const Values& expected) {
  double error = 0;
  double norm = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(actual[i] - expected[i], 2);
    norm += std::pow(expected[i], 2);
  }
  std::printf("%s %g\n", name.c_str(), std::sqrt(error / norm));
}

void check_products() {
  constexpr int64_t rows = 19, inputs = 100, outputs = 20;
  const Values input = drawn(rows * inputs), weight = drawn(outputs * inputs), bias = drawn(outputs);
  const auto expected = [&](auto prologue) {
    Values result(rows * outputs);
    for (int64_t i = 0; i < rows * outputs; ++i) {
      result[i] = bias[i % outputs];
      for (int64_t k = 0; k < inputs; ++k)
        result[i] += prologue(input[i / outputs * inputs + k]) * weight[i % outputs * inputs + k];
    }
    return result;
  };
  const Values plain = expected([](float x) { return x; });
  const Values after_gelu = expected([](float x) { return x * (1 + std::erf(x / std::sqrt(2.F))) / 2; });
  Values result(plenty), scratch(plenty), panels(plenty), scales(plenty);
  table.linear({input.data(), weight.data(), bias.data(), inputs, outputs, 1, result.data()},
               {0, rows, 0, outputs});
  report("linear", result, plain);
  for (const auto& [name, kernels] :
       {std::pair{"fp32", table.dense}, {"int16", table.dense_int16}, {"int8", table.dense_int8}}) {
    for (int64_t first = 0; first < outputs; first += kernels.panel_width) {
      kernels.pack_panel(
          {&weight[first * inputs], std::min(kernels.panel_width, outputs - first), inputs, inputs},
          &panels[first / kernels.panel_width * kernels.panel_size(inputs)], &scales[first], scratch.data());
    }
    for (const bool gelu : {false, true}) {
      kernels.multiply({{input.data(), rows, inputs, inputs, gelu ? RowPrologue::gelu : RowPrologue::none},
                        panels.data(),
                        outputs,
                        {scales.data(), bias.data()},
                        result.data(),
                        outputs},
                       scratch.data());
      report(std::string(gelu ? "gelu-dense-" : "dense-") + name, result, gelu ? after_gelu : plain);
    }
  }
}

// `tap` gives the weight for a filter's place, an input channel and an output channel.
Values convolved(const ConvShape& shape, const Values& input, auto tap) {
  Values result(shape.output_height * shape.output_width * shape.filters);
  for (int64_t i = 0; i < std::ssize(result); ++i) {
    for (int64_t place = 0; place < shape.kernel * shape.kernel; ++place) {
      const int64_t y =
          i / shape.filters / shape.output_width * shape.stride - shape.padding + place / shape.kernel;
      const int64_t x =
          i / shape.filters % shape.output_width * shape.stride - shape.padding + place % shape.kernel;
      if (y < 0 || y >= shape.height || x < 0 || x >= shape.width) continue;
      for (int64_t c = 0; c < shape.channels; ++c)
        result[i] += input[(y * shape.width + x) * shape.channels + c] * tap(place, c, i % shape.filters);
    }
  }
  return result;
}

void check_convolutions() {
  constexpr int64_t width = 16;
  const Values input = drawn(9 * 11 * width), taps = drawn(25 * width * width), zeros(plenty);
  Values result(plenty), scratch(plenty), packed(plenty);

  const ConvShape strided{9, 11, width, 5, 6, width, 5, 2, 2, false};
  const Values spread = convolved(strided, input, [&](int64_t place, int64_t c, int64_t filter) {
    return c == filter ? taps[place * width + c] : 0;
  });
  table.depthwise({strided, input.data(), taps.data(), zeros.data(), {}, result.data(), nullptr}, 0, 5,
                  scratch.data());
  report("depthwise", result, spread);
  std::ranges::fill(result, 0);
  table.dense.expand_and_filter({strided, width, nullptr, {}, taps.data(), zeros.data()},
                                {input.data(), 0, 5, 0, width, result.data(), nullptr}, scratch.data());
  report("filter-in-bands", result, spread);

  const ConvShape same{9, 11, width, 9, 11, width, 3, 1, 1, false};
  const WinogradFilters filters{width, width, width * width};
  const WinogradPlan plan{3, 3, 12, width, width, 13 * width, 13 * width, filters, filters};
  table.winograd_pack(filters, taps.data(), packed.data(), 0, width);
  table.winograd_forward({same, input.data(), packed.data(), zeros.data(), {}, result.data(), nullptr}, plan,
                         0, 9, scratch.data());
  report("winograd", result, convolved(same, input, [&](int64_t place, int64_t c, int64_t filter) {
           return taps[(c * 9 + place) * width + filter];
         }));

  const Values whole = convolved(
      {9, 11, width, 6, 8, width, 3, 1, 0, false}, input,
      [&](int64_t place, int64_t c, int64_t filter) { return taps[(filter * 9 + place) * width + c]; });
  Values pooled(3 * 4 * width);
  for (int64_t i = 0; i < std::ssize(whole); ++i) {
    float& top = pooled[(i / width / 8 / 2 * 4 + i / width % 8 / 2) * width + i % width];
    top = std::max(top, whole[i]);
  }
  const ConvPoolShape pooling{9, 11, width, 3, 1, width, 3, 4, width};
  table.pack_filters(pooling, taps.data(), packed.data(), 0, 9 * width);
  table.conv_pool_relu(pooling, {input.data(), packed.data(), zeros.data(), result.data(), nullptr}, 0, 12);
  report("conv-pool-relu", result, pooled);
}

void check_norm() {
  constexpr int64_t rows = 7, channels = 24;
  const Values input = drawn(rows * channels), scale = drawn(channels), bias = drawn(channels);
  Values result(plenty), expected(rows * channels);
  for (int64_t i = 0; i < rows * channels; ++i) {
    const float x = input[i] * scale[i % channels] + bias[i % channels];
    expected[i] = x * std::clamp(x / 6 + 0.5F, 0.F, 1.F);
  }
  table.norm_forward({channels,
                      input.data(),
                      bias.data(),
                      {scale.data(), bias.data(), nullptr, Activation::hardswish},
                      nullptr},
                     0, rows, result.data());
  report("norm", result, expected);
}

}  // namespace

int main() {
  check_products();
  check_convolutions();
  check_norm();
}
