#include "infer/stream.h"

#include "data/walk.h"
#include "infer/submission.h"

namespace imgnet {

std::vector<std::string> images_at(const std::vector<fs::path>& paths, Observer& observer, bool& all_read) {
  std::vector<std::string> files;
  for (const fs::path& path : paths) {
    std::error_code shown_on_reading;
    if (!fs::is_directory(path, shown_on_reading)) {
      files.push_back(path);
      continue;
    }
    const FoundFiles found = find_files(path);
    if (found.images.empty()) throw Error("there are no images in {}.", path.string());
    const std::string prefix = path == "." ? "" : path / "";
    for (const std::string& file : found.images) files.push_back(prefix + file);
    for (const Skipped& folder : found.skipped)
      observer.message("error: " + unreadable(fs::path(folder.path), folder.reason));
    all_read &= found.skipped.empty();
  }
  return files;
}

bool stream_predictions(const Engine& engine, const PredictionStream& stream, const FallbackDecoder& fallback,
                        Observer& observer) {
  bool all_read = true;
  std::vector<std::string> files = images_at(stream.paths, observer, all_read);
  std::optional<Submission> submission;
  if (stream.like)
    files = submission.emplace(*stream.like, files, engine.trained(), stream.format.shows_probabilities())
                .files();
  stream.write(submission ? submission->header() : stream.format.header());
  int64_t unfamiliar = 0;
  for (size_t start = 0; start < files.size(); start += engine.chunk_size()) {
    std::vector<Picture> pictures;
    for (size_t i = start; i < std::min<size_t>(files.size(), start + engine.chunk_size()); ++i)
      pictures.emplace_back(fs::path(files[i]));
    std::string rows;
    for (size_t i = start; const Prediction& prediction : engine.predict(pictures, fallback, observer)) {
      rows += submission ? submission->row(i, prediction) : stream.format.row(files[i], prediction);
      if (!prediction.error.empty()) {
        all_read = false;
        observer.message("error: " + prediction.error);
      } else if (stream.on_image) {
        stream.on_image(files[i], prediction);
      }
      unfamiliar += prediction.familiar == false ? 1 : 0;
      ++i;
    }
    stream.write(rows);
  }
  if (unfamiliar > 0)
    observer.message(
        fmt::format("note: {} of the {} images are unlike all that trained the model, so their labels may "
                    "mean nothing; --json marks them",
                    unfamiliar, files.size()));
  return all_read;
}

}  // namespace imgnet
