#include "analyzer/cli/desktop.hpp"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "analyzer/cli/commands.hpp"
#include "formats/io/file.hpp"
#include "formats/model/error.hpp"

namespace peakscope::cli {
namespace {

std::string desktop_program() {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename("peakscope-gui");
}

}  // namespace

int run_open(const Arguments& arguments) {
  std::vector<std::string> words{desktop_program(), "--"};
  words.insert(words.end(), arguments.traces.begin(), arguments.traces.end());
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  execv(pointers[0], pointers.data());
  throw_system_error("cannot run " + words[0]);
}

std::vector<Picture> pictures_beside(const std::filesystem::path& html, std::vector<Chart> charts) {
  std::vector<Picture> pictures;
  pictures.reserve(charts.size());
  for (Chart& chart : charts) {
    pictures.push_back({html.parent_path() / fmt::format("{}-{}.png", html.stem().string(), chart.file_suffix),
                        std::move(chart.json)});
  }
  return pictures;
}

void draw_pictures(const std::vector<Picture>& pictures) {
  if (pictures.empty()) return;
  const FileHandle request(std::tmpfile());
  if (!request) throw_system_error("cannot make a temporary file");
  // A file's name may hold any byte but zero.
  for (const Picture& picture : pictures)
    fmt::print(request.get(), "{0}{2}{1}{2}", picture.path.string(), picture.chart_json, '\0');
  if (std::fseek(request.get(), 0, SEEK_SET) != 0) throw_system_error("cannot write a temporary file");

  std::string program = desktop_program();
  std::string option = "--draw-charts";
  const std::array<char*, 3> arguments{program.data(), option.data(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(request.get()), STDIN_FILENO);
  pid_t child = 0;
  const int failure = posix_spawn(&child, program.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw Error(fmt::format("--png needs {}: {}", program, std::strerror(failure)));
  if (int status = 0; waitpid(child, &status, 0) != child || status != 0)
    throw Error("the PNG files could not be drawn");
}

}  // namespace peakscope::cli
