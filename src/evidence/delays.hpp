#pragma once

#include <map>
#include <string>
#include <vector>

#include "evidence/run_record.hpp"
#include "evidence/stretches.hpp"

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

/// A job was ready and a slot was free, but CTest did not launch it: a job of the same run had what it needs.
struct HeldBack {
  std::size_t job = 0;
  std::size_t origin = 0;  ///< Index into RunRecord::origins
  std::string resource;
  Stretch time;  ///< From the first such instant to the last
  Micros length = 0;
  Holder holder;           ///< The last in its way
  std::size_t others = 0;  ///< How many more held the resource in that time
};

/// What one cause cost a run, or one part of a merged run. An instant counts once, however many jobs it
/// delayed; different causes may cover the same instant.
struct Delay {
  DelayCause cause = DelayCause::Resource;
  std::string resource;     ///< For DelayCause::Resource
  bool is_learned = false;  ///< Nobody declared that resource, so there is no size or claim to change
  /// Recorded waits, and time in which CTest held back a ready job, with a slot free, while a job of the
  /// same run had what it needed.
  Micros time = 0;
  Micros waited = 0;  ///< The part of `time` that recorded waits cover
  std::size_t jobs = 0;
  std::vector<Culprit> culprits;  ///< The costliest first
  std::vector<HeldBack> held_back;
  std::size_t origin = 0;  ///< Index into RunRecord::origins
};

/// The costliest first.
std::vector<Delay> delays(const RunRecord& run, Micros now);

/// What the delays say of each job that was held back, by the job's index.
std::map<std::size_t, std::vector<HeldBack>> held_back_by_job(const std::vector<Delay>& found);

/// Whether only shards of the same merged run were in the way.
bool is_behind_own_shards(const RunRecord& run, const Delay& delay);

/// A plain sentence or two: the cause, its cost and what would lift it. Not yet terminal-safe.
std::string delay_text(const RunRecord& run, const Delay& delay);

/// The texts of a part's few delays that are long enough to act on.
Strings part_advice(const RunRecord& run, const std::vector<Delay>& found, std::size_t origin);

/// Those of every part. If there are several parts, each text starts with its part's label.
Strings advice(const RunRecord& run, const std::vector<Delay>& found);

}  // namespace interlock
