#pragma once

// The files in the folder of a compiled answer, extension or problem.

namespace warpmark::artifact {

constexpr const char* source = "answer.cu";
// `#define` lines that come before it, if there are any.
constexpr const char* macros = "macros.h";
constexpr const char* host_library = "host.so";
constexpr const char* cubin = "kernels.cubin";
constexpr const char* ptx = "kernels.ptx";
// See manifest.h.
constexpr const char* manifest = "manifest.json";
// Present when compiling failed: the verdict, or the log of nvcc.
constexpr const char* errors = "errors";
// Beside it, unless nvcc compiled: what each half's compiler said, or nothing if it succeeded.
constexpr const char* host_log = "host.log";
constexpr const char* device_log = "device.log";

}  // namespace warpmark::artifact
