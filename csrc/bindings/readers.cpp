#include "base/text.h"
#include "bindings/callbacks.h"
#include "data/folder.h"
#include "data/id_table.h"
#include "data/split_names.h"
#include "train/planner.h"

namespace imgnet::bindings {
namespace {

// File names need not be UTF-8.
py::list as_names(const std::vector<std::string>& texts) {
  py::list names;
  for (const std::string& text : texts)
    names.append(
        py::reinterpret_steal<py::str>(PyUnicode_DecodeFSDefaultAndSize(text.data(), std::ssize(text))));
  return names;
}

std::string text_of(py::handle name) {
  return py::reinterpret_steal<py::bytes>(PyUnicode_EncodeFSDefault(name.ptr()));
}

std::vector<std::string> texts_of(py::handle names) {
  std::vector<std::string> texts;
  for (const py::handle name : names) texts.push_back(text_of(name));
  return texts;
}

// From an imgnet.data.manifest.Manifest.
Manifest manifest_of(py::handle source) {
  Manifest manifest{.layout = text_of(source.attr("layout")),
                    .selector = text_of(source.attr("selector")),
                    .task = text_of(source.attr("task")),
                    .unexplained = source.attr("unexplained").cast<int64_t>(),
                    .notes = texts_of(source.attr("notes")),
                    .warnings = texts_of(source.attr("warnings")),
                    .letters_keep_case = false};
  for (const py::handle entry : source.attr("entries")) {
    manifest.entries.push_back({text_of(entry.attr("path")), {}, split_named(text_of(entry.attr("split")))});
    for (const py::handle label : entry.attr("labels"))
      manifest.entries.back().labels.push_back(
          {text_of(label.attr("name")), label.attr("box").cast<Box>(), label.attr("ignored").cast<bool>()});
  }
  for (const auto& [path, reason] : source.attr("skipped").cast<py::dict>())
    manifest.skipped.push_back({text_of(path), text_of(reason)});
  return manifest;
}

const char* name_or_null(std::optional<Split> split) { return split ? split_name(*split) : nullptr; }

// An ImageIndex, with the names that it needs.
struct OwnedIndex {
  explicit OwnedIndex(const py::list& names) : files(texts_of(names)), index(files) {}

  std::vector<std::string> files;
  ImageIndex index;
};

}  // namespace

void register_readers(py::module_& module) {
  py::class_<OwnedIndex>(module, "ImageIndex")
      .def(py::init<const py::list&>(), "images"_a)
      .def(
          "find",
          [](const OwnedIndex& self, const py::str& id, const py::str& beside) {
            return self.index.find(text_of(id), text_of(beside));
          },
          "id"_a, "beside"_a)
      .def(
          "read_table",
          [](const OwnedIndex& self, const fs::path& path) {
            const IdTable table = IdTable::read(path, self.index);
            py::list rows;
            for (const CsvRow& row : table.rows) rows.append(py::make_tuple(row.line, as_names(row.cells)));
            return py::make_tuple(as_names(table.header), table.ids, rows);
          },
          "path"_a);
  module.def("folded_name", [](const py::str& name) { return to_str(folded_name(text_of(name))); }, "name"_a);
  module.def(
      "split_in_name", [](const py::str& name) { return name_or_null(split_in_name(text_of(name))); },
      "name"_a);
  module.def(
      "split_of_file_name", [](const fs::path& path) { return name_or_null(split_of_file_name(path)); },
      "path"_a);
  module.def(
      "splits_by_folder",
      [](const py::list& paths) {
        std::vector<const char*> names;
        std::ranges::transform(splits_by_folder(texts_of(paths)), std::back_inserter(names), name_or_null);
        return names;
      },
      "paths"_a);
  module.def(
      "possible_tasks", [](const Json& options) { return possible_tasks(Options(options)); }, "options"_a);
  module.def(
      "open_folder",
      [](const fs::path& folder, const Json& options, const std::vector<std::string>& known_classes,
         const std::vector<std::string>& tasks, py::handle readers) {
        ReadingOptions reading{Options(options)};
        reading.known_classes = known_classes;
        reading.possible_tasks = tasks;
        const OtherReaders others = [=](const FoundFiles& found, const ReadingOptions& resolved) {
          std::vector<Manifest> manifests;
          if (found.labels.empty() && !resolved.labels) return manifests;
          const HeldGil gil;
          try {
            for (const py::handle manifest :
                 readers(found.root, as_names(found.images), as_names(found.labels), resolved.labels))
              manifests.push_back(manifest_of(manifest));
          } catch (const py::error_already_set& error) {
            if (!error.matches(py::module_::import("imgnet.errors").attr("ImgnetError"))) throw;
            throw Error("{}", text_of(py::str(error.value())));
          }
          return manifests;
        };
        const OtherReaders given = readers.is_none() ? OtherReaders() : others;
        const ReleasedGil release;
        return open_folder(folder, reading, given ? FallbackDecoder(decode_with_pillow) : FallbackDecoder(),
                           given);
      },
      "folder"_a, "options"_a, "known_classes"_a, "tasks"_a, "readers"_a);
}

}  // namespace imgnet::bindings
