#pragma once

#include "kernels/simd/converted_rows.h"
#include "kernels/simd/depthwise.h"

// A 1 x 1 convolution and the depthwise one that follows it. The wide map between them never leaves the first
// cache: a panel of its channels at a time goes through a ring of a few rows.
namespace imgnet::simd::IMGNET_ISA {

inline constexpr int widest_strip = 8;

// Outputs of one row, for `vectors` vectors of channels. `lines` are the ring's rows, or null past the image.
struct FilteredRow {
  const float* lines[5];
  const float *taps, *bias;
  int64_t channels, vectors;
  Activation activation;
  float *output, *sums;
};

template <int Kernel, int Stride, int Strip>
__attribute__((noinline)) void filter_strips(const FilteredRow& given, int64_t x, int64_t strips) {
  const FilteredRow row = given;
  for (; strips > 0; --strips, x += Strip) {
    for (int64_t c = 0; c < row.vectors * lanes; c += lanes) {
      Floats<> sums[Strip];
      IMGNET_UNROLL for (int i = 0; i < Strip; ++i) sums[i] = load(row.bias + c);
      _Pragma("GCC unroll 1") for (int64_t y = 0; y < Kernel; ++y) {
        if (row.lines[y] == nullptr) continue;
        const float* const line = row.lines[y] + x * Stride * panel_width + c;
        Floats<> taps[Kernel];
        IMGNET_UNROLL for (int i = 0; i < Kernel; ++i) taps[i] =
            in_register(load(row.taps + (y * Kernel + i) * row.channels + c));
        _Pragma("GCC unroll 20") for (int column = 0; column < (Strip - 1) * Stride + Kernel; ++column) {
          const Floats<> input = in_register(load(line + column * panel_width));
          IMGNET_UNROLL for (int i = 0; i < Strip; ++i) {
            const int tap = column - i * Stride;
            if (tap >= 0 && tap < Kernel) sums[i] += input * taps[tap];
          }
        }
      }
      activate(row.activation, sums);
      IMGNET_UNROLL for (int i = 0; i < Strip; ++i) store(row.output + (x + i) * row.channels + c, sums[i]);
      if (row.sums == nullptr) continue;
      IMGNET_UNROLL for (int i = 1; i < Strip; ++i) sums[0] += sums[i];
      store(row.sums + c, load(row.sums + c) + sums[0]);
    }
  }
}

// In strips of nearly equal width.
inline void filter_row(const ConvShape& shape, const FilteredRow& row) {
  const int64_t strips = divide_up(shape.output_width, widest_strip);
  const int64_t narrow = shape.output_width / strips;
  const int64_t wider = shape.output_width % strips;
  with_depthwise_shape(shape, [&]<int Kernel, int Stride>() {
    const auto take = [&](int64_t width, int64_t x, int64_t count) {
      with_constant<widest_strip>(width,
                                  [&]<int Strip>() { filter_strips<Kernel, Stride, Strip>(row, x, count); });
    };
    if (wider > 0) take(narrow + 1, 0, wider);
    take(narrow, wider * (narrow + 1), strips - wider);
  });
}

// Some of the channels of the pixels that a band reads.
template <typename T>
struct Expansion {
  const T *left, *right;
  int64_t left_stride, depth;
  RowScales scales;
  Epilogue epilogue;
  int64_t channel;
  const int32_t* places;  // of each pixel in the ring
  float* ring;
  const T* next_right;
  int64_t rows_fetched_a_tile;
};

template <int Vectors, typename T>
__attribute__((noinline)) void expand_tiles(Expansion<T>& given, int64_t pixel, int64_t end) {
  constexpr int64_t right_step = panel_width * per_lane<T>;
  const Expansion<T> own = given;
  PanelFetcher<panel_vectors, T> ahead{own.next_right, right_step, own.rows_fetched_a_tile};
  for (; pixel < end; pixel += panel_rows) {
    ahead.fetch_some();
    const ProductTile<panel_rows, Vectors, T> tile(own.left + pixel * own.left_stride, own.left_stride,
                                                   per_lane<T>, own.right, right_step, own.depth);
    IMGNET_UNROLL for (int64_t v = 0; v < Vectors; ++v) {
      Floats<> values[panel_rows];
      tile.read(v, needs_scales<T> ? own.scales : RowScales(), pixel, values);
      const Floats<> bias = load(own.epilogue.bias + own.channel + v * lanes);
      const Floats<> scale =
          needs_scales<T> ? load(own.epilogue.scale + own.channel + v * lanes) : Floats<>{} + 1;
      IMGNET_UNROLL for (Floats<>& value : values) value = value * scale + bias;
      activate(own.epilogue.activation, values);
      IMGNET_UNROLL for (int r = 0; r < panel_rows; ++r)
          store(own.ring + own.places[pixel + r] + v * lanes, values[r]);
    }
  }
  given.next_right = ahead.next;
}

// The input rows that a band reads, and where their pixels go.
struct Ring {
  Ring(const ConvShape& shape, const ExpandedBand& band, float* scratch)
      : first_row(larger(0, band.first_row * shape.stride - shape.padding)),
        end_row(rows_read_by(shape, band.end_row - 1)),
        pixels((end_row - first_row) * shape.width),
        data(scratch),
        rows(smaller(end_row - first_row, shape.kernel + divide_up(pixels_expanded_ahead, shape.width))),
        line_size((shape.width + 2 * shape.padding) * panel_width),
        places(reinterpret_cast<int32_t*>(scratch + rows * line_size + panel_width)) {
    for (int64_t row = 0; row < rows; ++row) {
      fill_zeros(data + row * line_size, shape.padding * panel_width);
      fill_zeros(data + (row + 1) * line_size - shape.padding * panel_width, shape.padding * panel_width);
    }
    int32_t* place = places;
    for (int64_t y = first_row; y < end_row; ++y) {
      const int64_t start = line(y) - data + shape.padding * panel_width;
      for (int64_t x = 0, width = shape.width; x < width; ++x)
        *place++ = static_cast<int32_t>(start + x * panel_width);
    }
    // The last tile may run past the pixels.
    for (int spare = 0; spare < panel_rows; ++spare) *place++ = static_cast<int32_t>(rows * line_size);
  }

  static int64_t rows_read_by(const ConvShape& shape, int64_t output_row) {
    return smaller(shape.height, output_row * shape.stride - shape.padding + shape.kernel);
  }
  const float* line(int64_t y) const {
    return y < first_row || y >= end_row ? nullptr : data + (y - first_row) % rows * line_size;
  }
  float* end() const { return reinterpret_cast<float*>(places) + divide_up(pixels + panel_rows, 16) * 16; }

  int64_t first_row, end_row, pixels;
  float* data;
  int64_t rows, line_size;
  int32_t* places;
};

template <typename T>
void expand_and_filter(const ExpandedConv& conv, const ExpandedBand& band, float* scratch) {
  const ConvShape& shape = conv.shape;
  const Ring ring(shape, band, scratch);
  const float* const input = band.input + ring.first_row * shape.width * conv.inputs;
  const bool expands = conv.panels != nullptr;
  const ConvertedRows<T> left({input, expands ? ring.pixels : 0, conv.inputs, conv.inputs}, ring.end());
  const Panels<const T> panels = dense_panels<T>(conv.panels, conv.inputs);
  for (int64_t c = band.first_channel; c < band.end_channel; c = (c / panel_width + 1) * panel_width) {
    const int64_t vectors = (smaller(band.end_channel, (c / panel_width + 1) * panel_width) - c) / lanes;
    const int64_t depth = divide_up(conv.inputs, per_lane<T>);
    const T* const panel = expands ? panels.data + c / panel_width * panels.panel_stride : nullptr;
    Expansion<T> expansion{left.operands,
                           nullptr,
                           left.stride,
                           depth,
                           left.scales,
                           conv.expansion,
                           c,
                           ring.places,
                           ring.data,
                           nullptr,
                           divide_up(depth * panel_rows, ring.pixels)};
    if (expands) {
      expansion.right = panel + c % panel_width * per_lane<T>;
      expansion.next_right = panel + panels.panel_stride;
    }
    FilteredRow row{{},
                    conv.taps + c,
                    conv.bias + c,
                    shape.channels,
                    vectors,
                    conv.expansion.activation,
                    band.output + c,
                    band.sums != nullptr ? band.sums + c : nullptr};
    if (row.sums != nullptr) fill_zeros(row.sums, vectors * lanes);
    for (int64_t y = band.first_row, done = 0; y < band.end_row; ++y) {
      const int64_t needed = (Ring::rows_read_by(shape, y) - ring.first_row) * shape.width;
      if (done < needed && expands) {
        const int64_t wanted = larger(needed, done + pixels_expanded_ahead - panel_rows);
        const int64_t end = divide_up(smaller(wanted, ring.pixels), panel_rows) * panel_rows;
        with_constant<panel_vectors>(vectors,
                                     [&]<int Vectors>() { expand_tiles<Vectors>(expansion, done, end); });
        done = end;
      }
      for (; done < needed; ++done) {
        for (int64_t i = 0; i < vectors * lanes; i += lanes)
          store(ring.data + ring.places[done] + i, load(input + done * conv.inputs + c + i));
      }
      for (int64_t i = 0; i < shape.kernel; ++i)
        row.lines[i] = ring.line(y * shape.stride - shape.padding + i);
      filter_row(shape, row);
      row.output += shape.output_width * shape.channels;
    }
  }
}

}  // namespace imgnet::simd::IMGNET_ISA
