// Runs tasks on threads that live for one call, so a forked child inherits no dead pool.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>

namespace tsetlin {

struct Threads {
  std::size_t count;
  // Called now and then on the calling thread. It throws to stop the work, as on Ctrl-C.
  std::function<void()> poll;
};

// One thread's part in a job.
class Worker {
 public:
  struct Job {
    std::size_t n_tasks;
    std::atomic<std::size_t> next_task{0};
    std::atomic<bool> stopped{false};
  };

  Worker(Job& job, const std::function<void()>* poll);

  // Takes the next task; false when none is left.
  bool take(std::size_t& task);

  // Reports about how many words were touched. Throws when the job has been stopped.
  void report(std::size_t work) {
    if ((unchecked_work_ += work) >= kWorkBetweenChecks) check();
  }

  // The same, at once.
  void check();

 private:
  static constexpr std::size_t kWorkBetweenChecks = 1 << 20;

  Job& job_;
  const std::function<void()>* poll_;  // null on all but the calling thread
  std::size_t unchecked_work_ = 0;
  std::chrono::steady_clock::time_point last_poll_;
};

// Calls `work` once on each thread, and rethrows the first error after all have ended.
void run_tasks(std::size_t n_tasks, const Threads& threads,
               const std::function<void(Worker&)>& work);

}  // namespace tsetlin
