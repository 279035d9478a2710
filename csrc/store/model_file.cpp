#include "store/model_file.h"

#include "base/errors.h"
#include "base/options.h"
#include "models/registry.h"
#include "store/safetensors.h"

namespace imgnet {
namespace {

constexpr int model_format_version = 3;

Json parse_field(const TensorFile& file, const std::string& key) {
  if (!file.metadata.contains(key)) throw Error("its metadata lacks \"{}\".", key);
  // Copying or printing JSON recurses, so unbounded nesting could overflow the stack.
  return Json::parse(file.metadata.at(key), [&](int depth, Json::parse_event_t, Json&) {
    if (depth > 8) throw Error("its \"{}\" is nested too deeply.", key);
    return true;
  });
}

Preprocessing parse_preprocessing(const Json& json) {
  const PixelFormat format = format_from_json(json);
  Preprocessing result{format.shape, json.at("mean"), json.at("std"), format.range, format.coarse_jpeg};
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

TensorFile as_tensor_file(const TrainedModel& trained) {
  TensorFile file{trained.model->state(),
                  {{"task", trained.task->name()},
                   {"architecture", to_text(trained.architecture)},
                   {"classes", to_text(trained.classes)},
                   {"preprocessing", to_text(describe_preprocessing(trained.preprocessing))},
                   {"threshold", to_text(trained.threshold)}}};
  if (!trained.class_thresholds.empty())
    file.metadata["class_thresholds"] = to_text(describe_class_thresholds(trained));
  // More would not fit the header. The run folder has them all.
  constexpr size_t most_digests = 750'000;
  if (trained.trained_on.size() <= most_digests)
    file.metadata["trained_on"] = to_text(trained.trained_on.to_json());
  stamp_format(file, "model", model_format_version);
  return file;
}

// The one place that knows what older files lack. An option that they do not name keeps its default.
void migrate(TensorFile& file) {
  const int version = std::stoi(file.metadata.at("format_version"));
  if (version < 2) file.metadata["threshold"] = "0.5";
  if (version < 3) {
    file.metadata["task"] = kind_of(Options(parse_field(file, "architecture"))).tasks.front();
    auto classes = parse_field(file, "classes").get<std::vector<std::string>>();
    // A detector's last class had an empty name, and stood for nothing.
    if (file.metadata["task"] == "detect" && !classes.empty()) classes.pop_back();
    file.metadata["classes"] = to_text(classes);
    Json preprocessing = parse_field(file, "preprocessing");
    preprocessing["coarse_jpeg"] = true;
    file.metadata["preprocessing"] = to_text(preprocessing);
  }
}

TrainedModel from_tensor_file(TensorFile file, const fs::path& location, std::shared_ptr<Model> custom) {
  check_format(file, location, "model", model_format_version);
  TrainedModel trained;
  Options architecture;
  blaming_file(location, "is damaged, or from a newer imgnet", [&] {
    migrate(file);
    architecture = Options(parse_field(file, "architecture"));
    trained.task = &task_named(file.metadata["task"], kind_of(architecture).finds_several.has_value());
    trained.architecture = architecture_of(architecture);
    parse_field(file, "classes").get_to(trained.classes);
    trained.preprocessing = parse_preprocessing(parse_field(file, "preprocessing"));
    trained.threshold = Options(Json{{"threshold", parse_field(file, "threshold")}}).number("threshold");
    trained.task->check_classes(trained.classes, trained.threshold);
    const Json own =
        file.metadata.contains("class_thresholds") ? parse_field(file, "class_thresholds") : Json::object();
    for (const auto& [name, value] : own.items()) {
      const auto found = std::ranges::find(trained.classes, name);
      if (found == trained.classes.end()) throw Error("it has a threshold for a class that it lacks.");
      trained.class_thresholds[found - trained.classes.begin()] =
          Options(Json{{"threshold", value}}).number("threshold");
    }
    if (file.metadata.contains("trained_on")) trained.trained_on = TrainedOn(parse_field(file, "trained_on"));
    if (std::ranges::count(kind_of(architecture).tasks, trained.task->name()) == 0)
      throw Error("its task does not suit its model.");
  });
  const bool is_custom = !kind_of(architecture).make;
  if (custom == nullptr && is_custom) {
    throw Error(
        "{} holds the weights of a custom torch.nn.Module, but not its code.\n"
        "Load it in Python, with imgnet.load(path, model=your_module).",
        location.string());
  }
  if (custom != nullptr && !is_custom) {
    throw UsageError("{} holds one of imgnet's own models: load it without model=.", location.string());
  }
  if (architecture.applies("timm_model")) check_timm_at_hand(architecture);
  blaming_file(location, custom ? "does not suit this module" : "is damaged, or from a newer imgnet", [&] {
    trained.model = custom
                        ? std::move(custom)
                        : make_model(architecture, trained.preprocessing.shape, std::ssize(trained.classes));
    trained.model->load_state(file.tensors);
  });
  return trained;
}

}  // namespace

Json describe_preprocessing(const Preprocessing& preprocessing) {
  Json json = format_to_json(preprocessing.format());
  json.update({{"mean", preprocessing.mean}, {"std", preprocessing.deviation}});
  return json;
}

Json describe_class_thresholds(const TrainedModel& trained) {
  Json json = Json::object();
  for (const auto& [label, threshold] : trained.class_thresholds) json[trained.classes[label]] = threshold;
  return json;
}

void write_model_file(const fs::path& path, const TrainedModel& trained) {
  check_replaceable(path, "a model file", [&] { return has_format(path, "model"); });
  write_safetensors(path, as_tensor_file(trained));
}

std::string model_file_bytes(const TrainedModel& trained) {
  return safetensors_bytes(as_tensor_file(trained));
}

TrainedModel read_model_file(const fs::path& path, std::shared_ptr<Model> custom) {
  std::error_code ignored;
  const fs::path location = fs::is_directory(path, ignored) ? path / model_file_name : path;
  if (!fs::exists(location, ignored)) {
    throw Error("there is no model at {}.\nGive a run folder, or the {} in one.", path.string(),
                model_file_name);
  }
  TrainedModel trained = from_tensor_file(read_safetensors(location), location, std::move(custom));
  const fs::path beside = location.parent_path() / trained_on_name;
  if (trained.trained_on.size() == 0 && location.filename() == model_file_name &&
      fs::exists(beside, ignored)) {
    const std::string bytes = read_file(beside);
    std::vector<uint64_t> digests(bytes.size() / sizeof(uint64_t));
    std::copy_n(bytes.data(), sizeof(uint64_t) * digests.size(), reinterpret_cast<char*>(digests.data()));
    trained.trained_on.add(trained.preprocessing.format(), digests);
  }
  return trained;
}

TrainedModel parse_model_file(const std::string& bytes, std::shared_ptr<Model> custom) {
  const MappedFile view{{bytes.data(), [](const char* /*bytes*/) {}}, bytes.size()};
  return from_tensor_file(parse_safetensors(view), "the pickled model", std::move(custom));
}

}  // namespace imgnet
