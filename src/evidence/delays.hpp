#pragma once

#include <string>
#include <vector>

#include "evidence/run_record.hpp"

namespace interlock {

enum class DelayCause {
  Resource,             ///< A claimed resource was taken
  MissingParallelSafe,  ///< A declared job ran alone
  RunsAlone,            ///< A job ran alone on the machine, and PARALLEL_SAFE is not the cure
  AloneInProject,       ///< A job had its project's gate to itself, as a retry does
  SameProject,          ///< Another run of the project had the same ordinary test, or was serial
  Slots                 ///< All --jobs slots were busy
};

/// A job that caused a delay.
struct Culprit {
  Holder holder;
  Micros time = 0;
};

/// What one cause cost a run. An instant counts once, however many jobs it delayed; different causes may
/// cover the same instant.
struct Delay {
  DelayCause cause = DelayCause::Resource;
  std::string resource;  ///< For DelayCause::Resource
  /// Recorded waits, and time in which CTest held back a ready job, with a slot free, while a job of the
  /// same run had what it needed.
  Micros time = 0;
  Micros waited = 0;  ///< The part of `time` that recorded waits cover
  std::size_t jobs = 0;
  std::vector<Culprit> culprits;  ///< The costliest first
};

/// The costliest first.
std::vector<Delay> delays(const RunRecord& run, Micros now);

/// A plain sentence or two: the cause, its cost and what would lift it. Not yet terminal-safe.
std::string delay_text(const RunRecord& run, const Delay& delay);

/// The texts of the few delays that are long enough to act on.
Strings advice(const RunRecord& run, const std::vector<Delay>& found);

}  // namespace interlock
