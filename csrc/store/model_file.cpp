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
  Preprocessing result{shape_from_json(json), json.at("mean"), json.at("std")};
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

TensorFile as_tensor_file(const Classifier& classifier) {
  TensorFile file{classifier.model->state(),
                  {{"architecture", to_text(classifier.architecture)},
                   {"classes", to_text(classifier.classes)},
                   {"preprocessing", to_text(describe_preprocessing(classifier.preprocessing))},
                   {"threshold", to_text(classifier.threshold)}}};
  // More would not fit the header. The run folder has them all.
  constexpr size_t most_digests = 750'000;
  if (classifier.trained_on.size() <= most_digests)
    file.metadata["trained_on"] = to_text(classifier.trained_on.to_json());
  stamp_format(file, "model", model_format_version);
  return file;
}

Classifier from_tensor_file(const TensorFile& file, const fs::path& location, std::shared_ptr<Model> custom) {
  check_format(file, location, "model", model_format_version);
  Classifier classifier;
  blaming_file(location, "is damaged", [&] {
    classifier.architecture = parse_field(file, "architecture");
    parse_field(file, "classes").get_to(classifier.classes);
    if (classifier.classes.size() < 2) throw Error("it names fewer than two classes.");
    classifier.preprocessing = parse_preprocessing(parse_field(file, "preprocessing"));
    if (file.metadata.at("format_version") != "1")
      parse_field(file, "threshold").get_to(classifier.threshold);
    if (file.metadata.contains("trained_on"))
      classifier.trained_on = TrainedOn(parse_field(file, "trained_on"));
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
  Json json = shape_to_json(preprocessing.shape);
  json.update({{"mean", preprocessing.mean}, {"std", preprocessing.deviation}});
  return json;
}

void write_model_file(const fs::path& path, const Classifier& classifier) {
  check_replaceable(path, "a model file", [&] { return has_format(path, "model"); });
  write_safetensors(path, as_tensor_file(classifier));
}

std::string model_file_bytes(const Classifier& classifier) {
  return safetensors_bytes(as_tensor_file(classifier));
}

Classifier read_model_file(const fs::path& path, std::shared_ptr<Model> custom) {
  std::error_code ignored;
  const fs::path location = fs::is_directory(path, ignored) ? path / model_file_name : path;
  if (!fs::exists(location, ignored)) {
    throw Error("there is no model at {}.\nGive a run folder, or the {} in one.", path.string(),
                model_file_name);
  }
  Classifier classifier = from_tensor_file(read_safetensors(location), location, std::move(custom));
  const fs::path beside = location.parent_path() / trained_on_name;
  if (classifier.trained_on.size() == 0 && location.filename() == model_file_name &&
      fs::exists(beside, ignored)) {
    const std::string bytes = read_file(beside);
    std::vector<uint64_t> digests(bytes.size() / sizeof(uint64_t));
    std::copy_n(bytes.data(), sizeof(uint64_t) * digests.size(), reinterpret_cast<char*>(digests.data()));
    classifier.trained_on.add(classifier.preprocessing.shape, digests);
  }
  return classifier;
}

Classifier parse_model_file(const std::string& bytes, std::shared_ptr<Model> custom) {
  const MappedFile view{{bytes.data(), [](const char* /*bytes*/) {}}, bytes.size()};
  return from_tensor_file(parse_safetensors(view), "the pickled model", std::move(custom));
}

}  // namespace imgnet
