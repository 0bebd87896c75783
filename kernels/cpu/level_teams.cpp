// The fused solver with a restart on each thread. Compiled for each level, as level_kernels.cpp is.
#include "kernels/cpu/simd_team.hpp"
#include "kernels/fused/team_tasks.hpp"

namespace snmf::kernels::cpu {

template struct LevelTask<SNMF_LEVEL, SolveAsTeam<float>>;
template struct LevelTask<SNMF_LEVEL, SolveAsTeam<double>>;
template struct LevelTask<SNMF_LEVEL, PolishAsTeam<double>>;

}  // namespace snmf::kernels::cpu
