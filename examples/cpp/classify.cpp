// classify RUN FILE...: labels each file on a thread of its own, and then a frame held in memory.
#include <imgnet/predictor.h>

#include <future>
#include <iostream>

int main(int count, char** words) try {
  if (count < 2) throw std::invalid_argument("usage: classify RUN FILE...");
  const imgnet::Predictor predictor(words[1]);
  const auto print = [](const imgnet::Prediction& prediction) {
    std::cout << prediction.label.value_or("nothing") << ' ' << prediction.confidence << '\n';
  };

  std::vector<std::future<imgnet::Prediction>> answers;
  for (int i = 2; i < count; ++i)
    answers.push_back(std::async(std::launch::async, [&, i] { return predictor.predict(words[i]); }));
  for (auto& answer : answers) print(answer.get());

  // As a camera or OpenCV would give it: blue first, and each row padded.
  constexpr int width = 50;
  constexpr int height = 40;
  constexpr int stride = 160;
  std::vector<std::uint8_t> frame(std::size_t{height} * stride, 60);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) frame[y * stride + 3 * x] = 120 + 2 * y + x;
  }
  print(predictor.predict({frame.data(), width, height, imgnet::PixelOrder::bgr, stride}));
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
