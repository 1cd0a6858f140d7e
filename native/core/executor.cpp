#include "core/executor.hpp"

#include <algorithm>
#include <future>
#include <vector>

namespace tsetlin {
namespace {

constexpr std::chrono::milliseconds kPollInterval{50};

struct Stopped {};  // unwinds a worker after another thread has failed

void work_until_stopped(Worker::Job& job, const std::function<void()>* poll,
                        const std::function<void(Worker&)>& work) {
  try {
    Worker worker(job, poll);
    work(worker);
  } catch (const Stopped&) {
  } catch (...) {
    job.stopped = true;
    throw;
  }
}

}  // namespace

Worker::Worker(Job& job, const std::function<void()>* poll)
    : job_(job), poll_(poll), last_poll_(std::chrono::steady_clock::now()) {}

bool Worker::take(std::size_t& task) {
  task = job_.next_task++;
  return task < job_.n_tasks;
}

void Worker::check() {
  unchecked_work_ = 0;
  if (job_.stopped) throw Stopped{};
  if (!poll_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - last_poll_ < kPollInterval) return;
  last_poll_ = now;
  (*poll_)();
}

void run_tasks(std::size_t n_tasks, const Threads& threads,
               const std::function<void(Worker&)>& work) {
  Worker::Job job{n_tasks};
  std::vector<std::future<void>> helpers;  // their destructors join the threads
  try {
    for (std::size_t i = 1; i < std::min(threads.count, n_tasks); ++i) {
      helpers.push_back(
          std::async(std::launch::async, [&] { work_until_stopped(job, nullptr, work); }));
    }
    work_until_stopped(job, &threads.poll, work);
    for (auto& helper : helpers) {
      while (helper.wait_for(kPollInterval) != std::future_status::ready) threads.poll();
      helper.get();
    }
  } catch (...) {
    job.stopped = true;
    throw;
  }
}

}  // namespace tsetlin
