#include "kernels/cuda/register_restarts.cuh"

template snmf::kernels::gpu::RegisterKernel snmf::kernels::gpu::register_kernel<3>(int);
