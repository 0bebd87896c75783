// The real header, with the loading of its library redirected to the stand-in.
#pragma once

#include_next <cublas_v2.h>
#include <dlfcn.h>

/// With SNMF_STAND_IN_NO_CUBLAS set, this fails as it would on a machine without the library.
void* stand_in_dlopen(const char* name, int mode);
void* stand_in_dlsym(void* library, const char* name);

#define dlopen(name, mode) stand_in_dlopen(name, mode)
#define dlsym(library, name) stand_in_dlsym(library, name)
