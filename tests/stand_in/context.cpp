// A card's context, which takes a while to start, and its attributes.
#include <cuda_runtime.h>

#include <chrono>
#include <thread>

using stand_in::number_in_environment;

cudaError_t cudaInitDevice(int /*number*/, unsigned /*device_flags*/, unsigned /*flags*/) {
  std::this_thread::sleep_for(std::chrono::seconds(number_in_environment("SNMF_STAND_IN_START_SECONDS", 0)));
  return cudaSuccess;
}

/// On paper it is as fast as an H100, however few multiprocessors it has.
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int number) {
  cudaDeviceProp properties{};
  if (const cudaError_t status = cudaGetDeviceProperties(&properties, number); status != cudaSuccess)
    return status;
  switch (attribute) {
    case cudaDevAttrMemoryPoolsSupported:
      *value = number_in_environment("SNMF_STAND_IN_NO_POOLS", 0) == 0 ? 1 : 0;
      return cudaSuccess;
    case cudaDevAttrClockRate:
      *value = 1'980'000 * 132 / properties.multiProcessorCount;
      return cudaSuccess;
    case cudaDevAttrMemoryClockRate:
      *value = 2'619'000;
      return cudaSuccess;
    case cudaDevAttrGlobalMemoryBusWidth:
      *value = 5120;
      return cudaSuccess;
    case cudaDevAttrSingleToDoublePrecisionPerfRatio:
      *value = 2;
      return cudaSuccess;
    default:
      return stand_in::failing(cudaErrorInvalidValue);
  }
}
