#include "harness/worker/worker_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <system_error>
#include <thread>

#include "fringe/error.hpp"
#include "harness/worker/mpirun.hpp"
#include "mpi/ranks.hpp"
#include "support/files.hpp"
#include "support/memory.hpp"
#include "support/programs.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

// A file in memory holds the request, and then the reply. CBOR carries any bytes and any number.
constexpr int mailbox_fd = 3;
constexpr int poll_ms = 20;
constexpr std::size_t kept_output_bytes = 600;

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::system_category(), "cannot run a worker");
  return result;
}

void put(int mailbox, const Json& message) {
  const std::vector<std::uint8_t> bytes = Json::to_cbor(message);
  checked(ftruncate(mailbox, 0));
  checked(static_cast<int>(pwrite(mailbox, bytes.data(), bytes.size(), 0)));
}

// Gives a discarded value if the mailbox holds no whole message.
Json message_in(int mailbox) {
  std::vector<std::uint8_t> bytes(checked(static_cast<int>(lseek(mailbox, 0, SEEK_END))));
  checked(static_cast<int>(pread(mailbox, bytes.data(), bytes.size(), 0)));
  return Json::from_cbor(bytes, true, false);
}

// Without the variables that would overrule the team and the repetitions that a record states.
std::vector<std::string> worker_environment(const Team& team) {
  std::vector<std::string> kept;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const bool overrules = text.starts_with("OMP_") || text.starts_with("GOMP_") ||
                           text.starts_with("KMP_") || text.starts_with("BENCHMARK_");
    if (!overrules || text.starts_with("OMP_STACKSIZE=")) kept.emplace_back(text);
  }
  if (team.ranks == 1) return kept;
  for (const std::string& setting : mpirun_environment(team.threads)) {
    const std::string name = setting.substr(0, setting.find('=') + 1);
    if (std::ranges::none_of(kept, [&](const std::string& k) { return k.starts_with(name); }))
      kept.push_back(setting);
  }
  return kept;
}

bool is_launched(const Team& team) { return team.ranks > 1 || !team.wrapper.empty(); }

// A launcher may pass no descriptor on, so its workers open the mailbox by name.
std::vector<std::string> worker_words(const Team& team, int mailbox) {
  if (!is_launched(team)) return {"fringebench", "worker"};
  std::vector<std::string> words = team.ranks > 1 ? mpirun_words(team.ranks) : team.wrapper;
  words.insert(words.end(), {fmt::format("/proc/{}/exe", getpid()), "worker",
                             fmt::format("/proc/{}/fd/{}", getpid(), mailbox)});
  return words;
}

pid_t start_worker(const Team& team, int mailbox, int output) {
  std::vector<std::string> words = worker_words(team, mailbox);
  std::vector<std::string> environment = worker_environment(team);
  const pid_t parent = getpid();
  const pid_t worker = checked(fork());
  if (worker > 0) return worker;
  // A session of its own, so that whatever it starts can be ended with it.
  setsid();
  // mpirun must live to end its ranks.
  prctl(PR_SET_PDEATHSIG, team.ranks > 1 ? SIGTERM : SIGKILL);
  if (getppid() != parent) _exit(1);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  // Out of the way first, in case it has one of the numbers that are about to be replaced.
  mailbox = fcntl(mailbox, F_DUPFD_CLOEXEC, mailbox_fd + 1);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(mailbox, mailbox_fd);
  execve(is_launched(team) ? words[0].c_str() : "/proc/self/exe", argv_of(words).data(),
         argv_of(environment).data());
  _exit(127);
}

// Waits a moment for output, and keeps the end of it. False if there was none.
bool collect_output(int pipe, int wait_ms, std::string& output) {
  pollfd readable{pipe, POLLIN, 0};
  if (poll(&readable, 1, wait_ms) <= 0) return false;
  std::array<char, 65'536> bytes{};
  const ssize_t count = read(pipe, bytes.data(), bytes.size());
  if (count <= 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));  // The worker is ending.
    return false;
  }
  output.append(bytes.data(), count);
  if (output.size() > kept_output_bytes) output.erase(0, output.size() - kept_output_bytes);
  return true;
}

// Leaves the process unreaped, so that its number cannot pass to another.
bool has_ended(pid_t process) {
  siginfo_t info{};
  return waitid(P_PID, process, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

// The ranks get a moment to give their memory back, and mpirun to remove its temporary files.
void end_ranks(pid_t mpirun, RankProcesses& processes) {
  constexpr double grace_s = 5;
  kill(mpirun, SIGTERM);
  for (const Stopwatch watch; watch.seconds() < grace_s;) {
    const bool starts_no_more = has_ended(mpirun);
    if (processes.kill_all() && starts_no_more) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(poll_ms));
  }
}

std::string passed_memory(const Limits& limits) {
  return fmt::format("exceeded the memory limit of {} (--max-memory)",
                     with_prefix(limits.resident_bytes, "B"));
}

std::string describe_end(int status, const Team& team) {
  // That is how mpirun passes on the signal that ended a rank.
  if (const int signal = WEXITSTATUS(status) - 128; team.ranks > 1 && signal > 0 && signal < NSIG)
    return "a rank " + describe_end(W_EXITCODE(0, signal), {});
  if (!WIFSIGNALED(status))
    return fmt::format("exited with status {} before it had finished", WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGKILL) return "was killed from outside, perhaps because memory ran out";
  return fmt::format("crashed with signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
}

// A batch system signals the processes of a cancelled job one by one. If the worker came first,
// the supervisor must not record a failure in the moment that it has left.
void await_own_end(int status, const Team& team) {
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  if (signal == SIGTERM || signal == SIGKILL || team.ranks > 1)
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
}

}  // namespace

Reply ask_worker(const Json& request, const Limits& limits, const Team& team) {
  const Descriptor mailbox(checked(memfd_create("fringebench", MFD_CLOEXEC)));
  put(mailbox.get(), {{"request", request}});
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC));
  const Descriptor pipe(ends[0]);
  const pid_t worker = start_worker(team, mailbox.get(), Descriptor(ends[1]).get());
  RankProcesses processes(worker, team.ranks);

  Reply reply;
  std::string output;
  const Stopwatch watch;
  while (reply.failure.empty() && !has_ended(worker)) {
    collect_output(pipe.get(), poll_ms, output);
    reply.peak_bytes = std::max(
        reply.peak_bytes, team.ranks > 1 ? processes.resident_bytes() : resident_bytes(worker));
    if (reply.peak_bytes > limits.resident_bytes) {
      reply.failure = passed_memory(limits);
    } else if (watch.seconds() > limits.timeout_s) {
      reply.failure = fmt::format("timed out after {} s (--timeout)", limits.timeout_s);
    }
  }
  if (team.ranks > 1) end_ranks(worker, processes);
  kill(-worker, SIGKILL);
  kill(worker, SIGKILL);
  int status = 0;
  waitpid(worker, &status, 0);
  collect_output(pipe.get(), 0, output);

  const Json answer = message_in(mailbox.get());
  if (reply.failure.empty() && (status != 0 || !answer.contains("peak_bytes"))) {
    reply.failure = describe_end(status, team);
    await_own_end(status, team);
  }
  if (!reply.failure.empty()) {
    if (!trim(output).empty()) reply.failure += fmt::format("; its last output: {}", trim(output));
    return reply;
  }
  reply.peak_bytes = answer.at("peak_bytes");
  reply.result = answer.value("result", Json());
  reply.bad_input = answer.value("bad_input", false);
  // A peak can be too brief for the polling to see.
  reply.failure = reply.peak_bytes > limits.resident_bytes ? passed_memory(limits)
                                                           : answer.value("failure", "");
  return reply;
}

int answer_request(const std::string& mailbox, const std::function<Json(const Json&)>& serve) {
  const Descriptor opened(mailbox.empty() ? -1 : open(mailbox.c_str(), O_RDWR | O_CLOEXEC));
  const int box = mailbox.empty() ? mailbox_fd : opened.get();
  // Only a file in memory has seals, so this cannot mistake a user's descriptor for the mailbox.
  const Json message = fcntl(box, F_GET_SEALS) >= 0 ? message_in(box) : Json();
  if (!message.contains("request"))
    throw InputError("`worker` is started by the other commands, not by hand");
  prctl(PR_SET_NAME, "fringebench");
  if (!mailbox.empty()) ranks::join();
  Json answer;
  try {
    answer["result"] = serve(message.at("request"));
    answer["peak_bytes"] = ranks::sum(peak_resident_bytes());
  } catch (const InputError& error) {
    answer = {{"failure", error.what()}, {"bad_input", true}};
  } catch (const std::bad_alloc&) {
    answer = {{"failure", "ran out of memory"}};
  } catch (const std::exception& error) {
    answer = {{"failure", fmt::format("threw an exception: {}", error.what())}};
  } catch (const ranks::OtherFailed&) {
    ranks::leave();
    return 0;
  }
  if (answer.contains("failure")) {
    const auto failure = answer["failure"].get<std::string>();
    if (ranks::are_out_of_step()) throw std::runtime_error(failure);
    if (ranks::count() > 1) answer["failure"] = fmt::format("rank {}: {}", ranks::index(), failure);
    answer["peak_bytes"] = peak_resident_bytes();
  }
  // A profiler may start the worker again.
  answer["request"] = message["request"];
  if (answer.contains("failure") ? ranks::fail(1) : ranks::index() == 0) put(box, answer);
  ranks::leave();
  return 0;
}

}  // namespace fringe
