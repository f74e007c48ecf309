#include "harness/sweep/study_turns.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>

#include "fringe/error.hpp"
#include "support/text.hpp"

namespace fringe {

// Workers must not inherit it, or the study would wait for them too.
StudyTurns::StudyTurns() {
  const char* const text = std::getenv("FRINGEBENCH_TURNS");
  const auto number = static_cast<int>(text != nullptr ? parse_number(text).value_or(-1) : -1);
  if (number > STDERR_FILENO && fcntl(number, F_SETFD, FD_CLOEXEC) == 0)
    socket_ = Descriptor(number);
}

void StudyTurns::pass() const {
  char byte = 0;
  if (is_in_study() && (send(socket_.get(), &byte, 1, MSG_NOSIGNAL) != 1 ||
                        TEMP_FAILURE_RETRY(recv(socket_.get(), &byte, 1, 0)) != 1))
    throw InputError("the study that started this sweep has ended; repeat its command to go on");
}

}  // namespace fringe
