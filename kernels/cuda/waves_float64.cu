#include "kernels/cuda/waves.cuh"

template struct snmf::kernels::gpu::WavesOnCard<double>;
