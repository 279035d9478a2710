#include "data/pixel_cache.h"

#include <ATen/Functions.h>
#include <ATen/Parallel.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <unordered_map>

#include "base/random.h"
#include "data/cache_slot.h"
#include "machine/memory.h"

namespace imgnet {
namespace {

// Changes whenever decoding or resizing does.
constexpr uint64_t pixels_version = 3;

// A hash of the file's path, size and times. 0 matches nothing.
uint64_t file_stamp(const std::string& path, std::chrono::duration<double> now) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return 0;
  // Within one tick of its disk's clock, a file could change again unnoticed.
  const double changed =
      static_cast<double>(status.st_mtim.tv_sec) + 1e-9 * static_cast<double>(status.st_mtim.tv_nsec);
  if (std::abs(now.count() - changed) < (status.st_mtim.tv_nsec == 0 ? 2.1 : 0.02)) return 0;
  uint64_t stamp = mix(hash_text(path), status.st_size);
  for (const timespec time : {status.st_mtim, status.st_ctim})
    stamp = mix(mix(stamp, time.tv_sec), time.tv_nsec);
  return stamp;
}

// A cache file: every image's pixels, then their files' stamps, then their digests.
struct StoredRows {
  static int64_t bytes_for(int64_t count, ImageShape shape) { return count * (shape.values() + 16); }

  StoredRows(const MappedFile& file, ImageShape shape) {
    const auto size = static_cast<int64_t>(file.size);
    const int64_t count = size % bytes_for(1, shape) == 0 ? size / bytes_for(1, shape) : 0;
    if (count == 0) return;
    pixels = at::from_blob(
        const_cast<char*>(file.data.get()), {count, shape.height, shape.width, shape.channels},
        [file](void* /*pixels*/) {}, at::kByte);
    const char* next = file.data.get() + pixels.numel();
    for (std::vector<uint64_t>* const list : {&stamps, &digests}) {
      list->resize(count);
      std::memcpy(list->data(), std::exchange(next, next + 8 * count), 8 * count);
    }
  }

  at::Tensor pixels;
  std::vector<uint64_t> stamps, digests;
};

class FileDecoder {
 public:
  FileDecoder(const Dataset& dataset, const PixelFormat& format, const FallbackDecoder& fallback,
              Observer& observer)
      : samples_(dataset.samples),
        shape_(format.shape),
        format_(format),
        fallback_(fallback),
        observer_(observer),
        stamps_(samples_.size()) {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    at::parallel_for(0, std::ssize(stamps_), 256, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) stamps_[i] = file_stamp(samples_[i].path, now);
    });
  }

  // Stays the same as files come and go. Two data sets with one name would only cost each other time.
  std::string slot_name() const {
    const auto folder_of = [](const Sample& sample) {
      return hash_text(fs::path(sample.path).parent_path().native());
    };
    const uint64_t place = mix(mix(pixels_version, folder_of(samples_.front())), folder_of(samples_.back()));
    return fmt::format("{}x{}x{}-{:016x}", shape_.height, shape_.width, shape_.channels,
                       mix(mix(place, fallback_ ? 1 : 0), hash_text(to_text(format_to_json(format_)))));
  }

  // If `stored` has just these files, but for some that still cannot be read.
  std::optional<DecodedFiles> reuse(const StoredRows& stored) const {
    std::vector<int64_t> missing;
    size_t row = 0;
    for (int64_t i = 0; i < std::ssize(stamps_); ++i) {
      if (row < stored.stamps.size() && stamps_[i] != 0 && stamps_[i] == stored.stamps[row]) {
        ++row;
      } else {
        missing.push_back(i);
      }
    }
    if (row == 0 || row < stored.stamps.size()) return {};
    Failures failures;
    for (const int64_t i : missing) {
      const std::array<Picture, 1> file{fs::path(samples_[i].path)};
      failures[i] = read_images(file, format_, fallback_, observer_).failures.front();
      if (failures[i].empty()) return {};
    }
    return DecodedFiles{stored.pixels, stored.digests, std::move(failures)};
  }

  // Takes from `old` what has not changed.
  DecodedFiles fill(std::FILE* file, const StoredRows& old) const {
    std::unordered_map<uint64_t, int64_t> old_rows;
    for (int64_t row = 0; row < std::ssize(old.stamps); ++row) old_rows[old.stamps[row]] = row;
    old_rows.erase(0);
    const auto write = [&](const void* bytes, size_t size) {
      if (std::fwrite(bytes, 1, size, file) < size)
        throw CacheFailure("a write failed: {}", last_system_error());
    };
    std::vector<uint64_t> stamps;
    std::vector<uint64_t> digests;
    const auto add = [&](int64_t i, const at::Tensor& images, const std::vector<uint64_t>& hashes,
                         int64_t row) {
      write(images.const_data_ptr<uint8_t>() + row * shape_.values(), shape_.values());
      stamps.push_back(stamps_[i]);
      digests.push_back(hashes[row]);
    };

    Failures failures;
    const int64_t count = std::ssize(samples_);
    const ScopedTask task(observer_, "reading images", 0, count);
    for (int64_t start = 0, end = 0; start < count; start = end) {
      observer_.throw_if_stopped();
      end = std::min(count, start + reading_chunk(shape_));
      std::vector<Picture> changed;
      for (int64_t i = start; i < end; ++i) {
        if (!old_rows.contains(stamps_[i])) changed.emplace_back(fs::path(samples_[i].path));
      }
      const ReadImages fresh = read_images(changed, format_, fallback_, observer_, start);
      const std::vector<uint64_t> fresh_digests = image_digests(fresh.pixels);
      for (int64_t i = start, row = 0; i < end; ++i) {
        if (const auto found = old_rows.find(stamps_[i]); found != old_rows.end()) {
          add(i, old.pixels, old.digests, found->second);
        } else if (fresh.failures[row].empty()) {
          add(i, fresh.pixels, fresh_digests, row++);
        } else {
          failures[i] = fresh.failures[row++];
        }
      }
      sync_file_range(fileno(file), 0, 0,
                      SYNC_FILE_RANGE_WRITE);  // the disk works while the next are decoded
    }
    for (const auto* const list : {&stamps, &digests}) write(list->data(), 8 * list->size());
    if (std::fflush(file) != 0) throw CacheFailure("a write failed: {}", last_system_error());
    return {StoredRows(map_open_file(fileno(file)), shape_).pixels, std::move(digests), std::move(failures)};
  }

 private:
  const std::vector<Sample>& samples_;
  ImageShape shape_;
  PixelFormat format_;
  const FallbackDecoder& fallback_;
  Observer& observer_;
  std::vector<uint64_t> stamps_;
};

}  // namespace

DecodedFiles decode_through_cache(const Dataset& dataset, const PixelFormat& format,
                                  const FallbackDecoder& fallback, Observer& observer) {
  const ImageShape shape = format.shape;
  const FileDecoder decoder(dataset, format, fallback, observer);
  const int64_t count = std::ssize(dataset.samples);
  try {
    // A limit of 0 asks that no image be written anywhere.
    if (cache_limit() > 0) {
      CacheSlot slot(decoder.slot_name());
      if (auto reused = decoder.reuse({slot.read(), shape})) return *std::move(reused);
      slot.lock(observer);
      StoredRows old(slot.read(), shape);  // another run may just have written it
      if (auto reused = decoder.reuse(old)) return *std::move(reused);
      const File file = slot.begin(StoredRows::bytes_for(count, shape));
      DecodedFiles files = decoder.fill(file.get(), old);
      old.pixels.reset();  // and with them its lock
      slot.commit(file.get());
      return files;
    }
  } catch (const CacheFailure& failure) {
    observer.message(fmt::format("note: going on without the cache ({})", failure.what()));
  }
  check_fits_memory(count, shape);
  const File memory(fdopen(memfd_create("imgnet", MFD_CLOEXEC), "w+b"), std::fclose);
  if (!memory) throw Error("cannot keep the images in memory: {}", last_system_error());
  return decoder.fill(memory.get(), {{}, shape});
}

void check_fits_memory(int64_t count, ImageShape shape) {
  if (count * shape.values() <= memory_limit()) return;
  throw Error(
      "{} images of {}x{} need {:.1f} GB of memory, and there are {:.1f}.\n"
      "Lower size. Image files, unlike arrays, can also stay on a disk that has room: see IMGNET_CACHE.",
      count, shape.height, shape.width, static_cast<double>(count * shape.values()) / 1e9,
      static_cast<double>(memory_limit()) / 1e9);
}

}  // namespace imgnet
