// What this process may use of the machine. The environment is read at each call.
#pragma once

#include <string>
#include <vector>

#include "cpu/kernels.h"

namespace imbfw {

// OMP_NUM_THREADS, or else the processors that this process may run on, up to its CPU quota when first asked.
int thread_count();

// The tightest CPU quota of this process's control groups and their ancestors, in processors, rounded up; max_threads
// if there is none. `root` is the folder that holds proc and sys.
int cpu_quota(const std::string& root);

// The instruction sets that were compiled and that this CPU has, best first.
const std::vector<const Kernels*>& usable_kernels();

// The one that IMBFW_ISA names, or else the best.
const Kernels& chosen_kernels();

}  // namespace imbfw
