#include "store/model_file.h"

#include "base/errors.h"
#include "base/options.h"
#include "models/registry.h"
#include "store/safetensors.h"

namespace imgnet {
namespace {

constexpr int model_format_version = 2;

Json parse_field(const TensorFile& file, const std::string& key) {
  if (!file.metadata.contains(key)) throw Error("its metadata lacks \"{}\".", key);
  // Copying or printing JSON recurses, so unbounded nesting could overflow the stack.
  return Json::parse(file.metadata.at(key), [&](int depth, Json::parse_event_t, Json&) {
    if (depth > 8) throw Error("its \"{}\" is nested too deeply.", key);
    return true;
  });
}

Preprocessing parse_preprocessing(const Json& json) {
  const Options checked(
      Json{{"size", {json.at("height"), json.at("width")}}, {"channels", json.at("channels")}});
  Preprocessing result{
      {checked.integer("channels"), json["height"], json["width"]}, json.at("mean"), json.at("std")};
  result.check();
  return result;
}

template <typename Step>
void blaming_file(const fs::path& path, const char* fault, const Step& step) {
  try {
    step();
  } catch (const c10::Error&) {
    throw Error("{} {}: it describes a model too large to hold.", path.string(), fault);
  } catch (const std::exception& error) {
    throw Error("{} {}: {}", path.string(), fault, error.what());
  }
}

}  // namespace

at::Tensor Classifier::choose(const at::Tensor& probabilities) const {
  if (finds_boxes()) {
    return at::where(probabilities.select(1, -1).le(1 - threshold), probabilities.slice(1, 0, -1).argmax(1),
                     std::ssize(classes) - 1);
  }
  return threshold == 0.5 ? probabilities.argmax(1) : probabilities.select(1, 1).gt(threshold).to(at::kLong);
}

void check_threshold(double threshold, const std::vector<std::string>& classes) {
  const Options in_range(Json{{"threshold", threshold}});
  if (threshold != 0.5 && classes.size() != 2 && classes.back() != nothing_class)
    throw UsageError("threshold is for a detector or for two classes, not {}.", classes.size());
}

Json describe_preprocessing(const Preprocessing& preprocessing) {
  const auto& [shape, mean, deviation] = preprocessing;
  return {{"channels", shape.channels},
          {"height", shape.height},
          {"width", shape.width},
          {"mean", mean},
          {"std", deviation}};
}

void write_model_file(const fs::path& path, const Classifier& classifier) {
  TensorFile file{classifier.model->state(),
                  {{"architecture", to_text(classifier.architecture)},
                   {"classes", to_text(classifier.classes)},
                   {"preprocessing", to_text(describe_preprocessing(classifier.preprocessing))},
                   {"threshold", to_text(classifier.threshold)}}};
  stamp_format(file, "model", model_format_version);
  write_safetensors(path, file);
}

Classifier read_model_file(const fs::path& path, std::shared_ptr<Model> custom) {
  std::error_code ignored;
  const fs::path location = fs::is_directory(path, ignored) ? path / model_file_name : path;
  if (!fs::exists(location, ignored)) {
    throw Error("there is no model at {}.\nGive a run folder, or the {} in one.", path.string(),
                model_file_name);
  }
  const TensorFile file = read_safetensors(location);
  check_format(file, location, "model", model_format_version);

  Classifier classifier;
  blaming_file(location, "is damaged", [&] {
    classifier.architecture = parse_field(file, "architecture");
    parse_field(file, "classes").get_to(classifier.classes);
    if (classifier.classes.size() < 2) throw Error("it names fewer than two classes.");
    classifier.preprocessing = parse_preprocessing(parse_field(file, "preprocessing"));
    if (file.metadata.at("format_version") != "1")
      parse_field(file, "threshold").get_to(classifier.threshold);
    check_threshold(classifier.threshold, classifier.classes);
  });
  const bool is_custom = classifier.architecture == Json{{"model", "custom"}};
  if (custom == nullptr && is_custom) {
    throw Error(
        "{} holds the weights of a custom torch.nn.Module, but not its code.\n"
        "Load it in Python, with imgnet.load(path, model=your_module).",
        location.string());
  }
  if (custom != nullptr && !is_custom) {
    throw UsageError("{} holds one of imgnet's own models: load it without model=.", location.string());
  }
  blaming_file(location, custom ? "does not suit this module" : "is damaged, or from a newer imgnet", [&] {
    classifier.model = custom ? std::move(custom)
                              : make_model(Options(classifier.architecture), classifier.preprocessing.shape,
                                           std::ssize(classifier.classes));
    if (is_detector(Options(classifier.architecture)) != classifier.finds_boxes())
      throw Error("its classes do not suit its model.");
    classifier.model->load_state(file.tensors);
  });
  return classifier;
}

}  // namespace imgnet
