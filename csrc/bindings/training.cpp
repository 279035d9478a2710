#include "bindings/callbacks.h"
#include "train/job.h"
#include "train/planner.h"
#include "train/run_folder.h"

namespace imgnet::bindings {

void register_training(py::module_& module) {
  py::class_<ProcessGroup>(module, "ProcessGroup")
      .def(py::init<>())
      .def(py::init<std::string, int64_t, int64_t>(), "group_name"_a, "rank"_a, "size"_a);

  py::class_<TrainedRun>(module, "TrainedRun")
      .def_readonly("folder", &TrainedRun::folder)
      .def_readonly("config", &TrainedRun::config)
      .def_readonly("history", &TrainedRun::history)
      .def_readonly("metrics", &TrainedRun::metrics)
      .def_readonly("was_finished", &TrainedRun::was_finished)
      .def_property_readonly("summary", [](const TrainedRun& self) { return to_str(summarize(self)); });

  module.def(
      "saved_options",
      [](const fs::path& folder) { return saved_options(folder).value_or(Options()).given(); }, "folder"_a);
  module.def(
      "choose_recipe", [](const Dataset& dataset) { return choose_recipe(dataset, decode_with_pillow); },
      "dataset"_a, without_gil());
  module.def(
      "train",
      [](const Dataset& dataset, const Json& options, std::optional<fs::path> out, bool resume,
         bool write_files, std::shared_ptr<Model> custom, py::handle fetch, const ProcessGroup& processes,
         py::handle reporter) {
        WeightsFetcher fetch_weights;
        if (!fetch.is_none()) {
          fetch_weights = [=](const std::string& name) {
            const HeldGil gil;
            try {
              return fetch(name).cast<std::pair<fs::path, Json>>();
            } catch (const py::error_already_set& error) {
              // The ladder can go on without some weights.
              if (!error.matches(py::module_::import("imgnet.errors").attr("ImgnetError"))) throw;
              throw Error("{}", py::str(error.value()).cast<std::string>());
            }
          };
        }
        const Job job{Options(options),  std::move(out),     resume,        write_files,
                      std::move(custom), decode_with_pillow, fetch_weights, processes};
        return observed(reporter, [&](Observer& observer) { return train(dataset, job, observer); });
      },
      "dataset"_a, "options"_a, py::kw_only(), "out"_a, "resume"_a, "write_files"_a, "custom"_a,
      "fetch_weights"_a, "processes"_a, "reporter"_a);
}

}  // namespace imgnet::bindings
