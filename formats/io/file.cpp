#include "formats/io/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <vector>

#include <utility>

#include "formats/model/error.hpp"

namespace peakscope {
namespace {

struct stat status_of(std::FILE* file) {
  struct stat status{};
  if (fstat(fileno(file), &status) != 0) throw_system_error("cannot read");
  return status;
}

FileHandle open_spool() {
  std::string name = std::filesystem::temp_directory_path() / "peakscope-XXXXXX";
  FileHandle spool(fdopen(mkostemp(name.data(), O_CLOEXEC), "w+b"));
  if (!spool) throw_system_error("cannot create a temporary file for piped input");
  unlink(name.c_str());
  return spool;
}

}  // namespace

void throw_system_error(std::string_view action) {
  throw Error(fmt::format("{}: {}", action, std::generic_category().message(errno)));
}

InputFile::InputFile(const std::filesystem::path& path)
    : file_(path == "-" ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rbe")) {
  if (!file_) throw_system_error("cannot open");
  const mode_t mode = status_of(file_.get()).st_mode;
  if (S_ISDIR(mode)) throw Error("this is a folder, not a trace file");
  if (!S_ISREG(mode)) pipe_ = std::exchange(file_, open_spool());
  opened_as_ = size_and_time();
}

void InputFile::spool_until(uint64_t offset) {
  constexpr size_t kSpoolBytes = size_t{64} << 10;
  std::vector<char> chunk(kSpoolBytes);
  while (spooled_ < offset && std::feof(pipe_.get()) == 0) {
    const size_t size = std::fread(chunk.data(), 1, chunk.size(), pipe_.get());
    if (std::ferror(pipe_.get()) != 0) throw_system_error("cannot read");
    if (std::fwrite(chunk.data(), 1, size, file_.get()) != size || std::fflush(file_.get()) != 0) {
      throw_system_error("cannot spool piped input");
    }
    spooled_ += size;
  }
}

size_t InputFile::read_at(uint64_t offset, std::span<char> buffer) {
  if (pipe_) spool_until(offset + buffer.size());
  size_t filled = 0;
  while (filled < buffer.size()) {
    const ssize_t size =
        pread(fileno(file_.get()), buffer.data() + filled, buffer.size() - filled, static_cast<off_t>(offset + filled));
    if (size < 0) throw_system_error("cannot read");
    if (size == 0) break;
    filled += static_cast<size_t>(size);
  }
  furthest_ = std::max(furthest_, offset + filled);
  return filled;
}

double InputFile::progress() const {
  return opened_as_.first == 0 ? 0 : static_cast<double>(furthest_) / static_cast<double>(opened_as_.first);
}

std::pair<uint64_t, int64_t> InputFile::size_and_time() const {
  const struct stat status = status_of(file_.get());
  return {status.st_size, (status.st_mtim.tv_sec * 1'000'000) + (status.st_mtim.tv_nsec / 1000)};
}

void InputFile::throw_if_changed() const {
  if (!pipe_ && size_and_time() != opened_as_) throw Error("the file has changed since it was read");
}

}  // namespace peakscope
