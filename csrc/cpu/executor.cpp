#include "cpu/executor.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

namespace imbfw {
namespace {

// Training calls come tens of microseconds apart, and waking a sleeping thread takes about as long.
constexpr std::chrono::microseconds spin_time{300};

// Yielding gives way when there are more threads than cores, but can cost a whole time slice, so short waits do not.
constexpr std::chrono::microseconds yield_after{40};

template <class Done> bool spin_until(Done done) {
    const auto start = std::chrono::steady_clock::now();
    while (!done()) {
        const auto waited = std::chrono::steady_clock::now() - start;
        if (waited > spin_time) return false;
        if (waited > yield_after) std::this_thread::yield();
    }
    return true;
}

struct Job {
    const void* body;
    void (*call)(const void*, int64_t, int);
    void (*poll)();
    int threads;
    std::atomic<bool> failed = false;
    std::exception_ptr error = nullptr;
};

class ThreadPool {
public:
    bool claim() { return !claimed.exchange(true); }

    // Runs the tasks [first, last) and gives up the claim.
    void run(Job& job, int64_t first, int64_t last) {
        spawn(job.threads);
        for (int worker = 0; worker < job.threads; ++worker) {
            shares[worker].next.store(first + (last - first) * worker / job.threads, std::memory_order_relaxed);
            shares[worker].end = first + (last - first) * (worker + 1) / job.threads;
        }
        current = &job;
        wanted = job.threads;
        ++generation;
        if (sleepers > 0) {
            std::lock_guard lock(mutex);
            wake.notify_all();
        }
        work(job, 0);
        // Only workers that have joined are waited for, so one that is slow to wake costs nothing.
        current = nullptr;
        while (!spin_until([&] { return inside == 0; })) std::this_thread::sleep_for(spin_time / 4);
        claimed = false;
    }

private:
    struct alignas(64) Share {
        std::atomic<int64_t> next;
        int64_t end;
    };

    void spawn(int threads) {
        try {
            for (; spawned < threads; ++spawned)
                std::thread(&ThreadPool::serve, this, spawned, generation.load()).detach();
        } catch (const std::system_error&) {
            // The system allows no more threads; those that exist take over the missing ones' shares.
        }
    }

    // A worker starts on its own share, whose rows are likely still in its cache, and then helps the others.
    void work(Job& job, int worker) {
        try {
            for (int step = 0; step < job.threads; ++step) {
                Share& share = shares[(worker + step) % job.threads];
                for (int64_t task; !job.failed && (task = share.next++) < share.end;) {
                    job.call(job.body, task, worker);
                    if (worker == 0 && job.poll) job.poll();
                }
            }
        } catch (...) {
            if (!job.failed.exchange(true)) job.error = std::current_exception();
        }
    }

    void serve(int worker, uint64_t seen) {
        const auto called = [&] { return generation != seen && worker < wanted; };
        for (;;) {
            if (!spin_until(called)) {
                std::unique_lock lock(mutex);
                ++sleepers;
                wake.wait(lock, called);
                --sleepers;
            }
            seen = generation;
            ++inside;
            if (Job* job = current; job && worker < job->threads) work(*job, worker);
            --inside;
        }
    }

    Share shares[max_threads];
    std::atomic<bool> claimed = false;
    std::atomic<Job*> current = nullptr;
    std::atomic<uint64_t> generation = 0;
    std::atomic<int> wanted = 0, inside = 0, sleepers = 0;
    int spawned = 1;  // the caller is worker 0
    std::mutex mutex;
    std::condition_variable wake;
};

// Never freed, as its threads outlive static destructors. A forked child has none of them and starts afresh.
ThreadPool* pool = [] {
    pthread_atfork(nullptr, nullptr, [] { pool = new ThreadPool; });
    return new ThreadPool;
}();

}  // namespace

void Executor::dispatch(int64_t tasks, const void* body, void (*call)(const void*, int64_t, int)) const {
    // While another caller has the pool this one works alone: nobody waits, and no thread is added.
    for (int64_t task = 0; task < tasks; ++task) {
        const int useful = int(std::min<int64_t>(threads, tasks - task));
        if (useful > 1 && pool->claim()) {
            Job job{body, call, poll, useful};
            pool->run(job, task, tasks);
            if (job.error) std::rethrow_exception(job.error);
            return;
        }
        call(body, task, 0);
        if (poll) poll();
    }
}

}  // namespace imbfw
