// The sweeps of a study take turns, so that a point's visits lie minutes apart. The study gives
// each a socket in FRINGEBENCH_TURNS. A sweep hands its turn back with a byte, and gets it again
// with one.
#pragma once

#include "support/files.hpp"

namespace fringe {

class StudyTurns {
 public:
  StudyTurns();

  bool is_in_study() const { return socket_.get() >= 0; }
  // Returns when it is this sweep's turn again. Throws InputError if the study has ended.
  void pass() const;

 private:
  Descriptor socket_;
};

}  // namespace fringe
