#include "host/cli/console.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <utility>

namespace snmf {
namespace {

constexpr double kTerminalSeconds = 0.2;
constexpr double kShortestLogSeconds = 1;
constexpr double kLongestLogSeconds = 60;

std::atomic<bool> is_interrupted = false;

/// The handler runs only once, so a second signal ends the program.
void handle_signals_with(void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

}  // namespace

Console::Console()
    : on_terminal_(isatty(STDERR_FILENO) != 0),
      next_seconds_(on_terminal_ ? kTerminalSeconds : kShortestLogSeconds) {}

Console::~Console() {
  clear_line();
  if (catches_signals_) handle_signals_with(SIG_DFL);
}

JobContext Console::context_for(JobOptions options) {
  options.on_message = [this](const std::string& lines) { clear_line(), std::fputs(lines.c_str(), stderr); };
  options.on_status = [this](const std::string& status) { show_status(status); };
  return {std::move(options), {[this](const Progress&) { return is_wanted(); }, {}}};
}

void Console::clear_line() {
  if (std::exchange(has_line_, false)) std::fputs("\r\033[K", stderr);
}

void Console::show_status(const std::string& status) {
  const double now = watch_.seconds();
  if (now < next_seconds_) return;
  next_seconds_ = now + (on_terminal_ ? kTerminalSeconds : std::min(now, kLongestLogSeconds));
  clear_line();
  std::fputs((on_terminal_ ? status : status + "\n").c_str(), stderr);
  has_line_ = on_terminal_;
}

/// Signals are caught only from the first progress report. Before that there is no work to save.
bool Console::is_wanted() {
  if (!std::exchange(catches_signals_, true)) handle_signals_with([](int) { is_interrupted = true; });
  return !is_interrupted;
}

}  // namespace snmf
