#include "cpu/machine.h"

#include <sched.h>

#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

#include "cpu/executor.h"
#include "errors.h"

namespace imbfw {

extern const Kernels baseline, avx2, avx512;

namespace {

long allowed_processors() {
#ifdef __linux__
    cpu_set_t mask;
    if (sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
#endif
    return std::thread::hardware_concurrency();
}

// Version 2 writes "max" for no quota, and version 1 writes -1.
int64_t quota_in(const std::string& folder, bool version_2) {
    int64_t quota = 0, period = 0;
    if (version_2) {
        std::ifstream(folder + "/cpu.max") >> quota >> period;
    } else {
        std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
        std::ifstream(folder + "/cpu.cfs_period_us") >> period;
    }
    return quota > 0 && period > 0 ? ceil_div(quota, period) : max_threads;
}

}  // namespace

int cpu_quota(const std::string& root) {
    int64_t least = max_threads;
    std::ifstream groups(root + "/proc/self/cgroup");  // lines of number:controllers:path
    for (std::string number, controllers, path;
         std::getline(groups, number, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
        const bool version_2 = controllers.empty();
        if (!version_2 && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
        // A container may see its own group at the top of the mount, whatever the path says.
        const std::string mount = root + (version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
        for (path += '/'; path.starts_with('/');) {
            path.erase(path.rfind('/'));
            least = std::min(least, quota_in(mount + path, version_2));
        }
    }
    return int(least);
}

int thread_count() {
    static const long quota = cpu_quota("");
    const char* setting = std::getenv("OMP_NUM_THREADS");
    const long asked = setting ? std::strtol(setting, nullptr, 10) : 0;
    return int(std::clamp<long>(asked > 0 ? asked : std::min(allowed_processors(), quota), 1, max_threads));
}

const std::vector<const Kernels*>& usable_kernels() {
    static const auto usable = [] {
        std::vector<const Kernels*> found;
#ifdef __x86_64__
        if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
            __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni"))
            found.push_back(&avx512);
        if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) found.push_back(&avx2);
#endif
        found.push_back(&baseline);
        return found;
    }();
    return usable;
}

const Kernels& chosen_kernels() {
    const char* forced = std::getenv("IMBFW_ISA");
    if (!forced || !*forced) return *usable_kernels().front();
    std::string names;
    for (const Kernels* kernels : usable_kernels()) {
        if (std::string_view(forced) == kernels->name) return *kernels;
        names += (names.empty() ? "" : ", ") + std::string(kernels->name);
    }
    throw InputError("IMBFW_ISA is \"" + std::string(forced) + "\", but this CPU can run only: " + names + ".");
}

}  // namespace imbfw
