// Whole products on tensor cores, against plain loops, and what goes wrong with them.

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "tests/conformance/kernels.h"
#include "tests/emulator/support.h"
#include "tests/support/ptx_compiler.h"

namespace warpmark::emulator {
namespace {

using testing::HasSubstr;

constexpr int size = 32;

// Each kernel multiplies two 32 × 32 matrices with one warp, adding to what the result holds.
const char* const products = R"(
#include <cuda_bf16.h>
#include <mma.h>
using namespace nvcuda::wmma;

template <class Stored>
__device__ void stage(const float* from, Stored* to, bool by_column) {
  for (int i = threadIdx.x; i < 1024; i += 32) to[by_column ? i % 32 * 32 + i / 32 : i] = from[i];
  __syncthreads();
}

template <int M, int N, int K, class Element, class Stored, class Sum, class A, class B>
__device__ void product(const float* a, const float* b, float* c) {
  constexpr bool a_by_column = sizeof(A::by_column) == 2, b_by_column = sizeof(B::by_column) == 2;
  __shared__ __align__(32) Stored left[1024], right[1024];
  __shared__ __align__(32) Sum sums[1024];
  stage(a, left, a_by_column);
  stage(b, right, b_by_column);
  stage(c, sums, a_by_column);
  const auto at = [](int row, int column, bool by_column) {
    return by_column ? column * 32 + row : row * 32 + column;
  };
  const layout_t layout = a_by_column ? mem_col_major : mem_row_major;
  for (int row = 0; row < 32; row += M) {
    for (int column = 0; column < 32; column += N) {
      fragment<accumulator, M, N, K, Sum> sum;
      load_matrix_sync(sum, sums + at(row, column, a_by_column), 32, layout);
      for (int k = 0; k < 32; k += K) {
        fragment<matrix_a, M, N, K, Element, typename A::Layout> x;
        fragment<matrix_b, M, N, K, Element, typename B::Layout> y;
        load_matrix_sync(x, left + at(row, k, a_by_column), 32);
        load_matrix_sync(y, right + at(k, column, b_by_column), 32);
        mma_sync(sum, x, y, sum);
      }
      store_matrix_sync(sums + at(row, column, a_by_column), sum, 32, layout);
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < 1024; i += 32) c[i] = sums[at(i / 32, i % 32, a_by_column)];
}

struct Rows { using Layout = row_major; char by_column[1]; };
struct Columns { using Layout = col_major; char by_column[2]; };
#define PRODUCT(name, ...) extern "C" __global__ void name(const float* a, const float* b, float* c) \
  { product<__VA_ARGS__>(a, b, c); }
PRODUCT(square, 16, 16, 16, half, half, float, Rows, Columns)
PRODUCT(half_sums, 16, 16, 16, half, half, half, Columns, Rows)
PRODUCT(tall, 32, 8, 16, __nv_bfloat16, __nv_bfloat16, float, Rows, Rows)
PRODUCT(wide, 8, 32, 16, half, half, float, Columns, Columns)
PRODUCT(tf32, 16, 16, 8, precision::tf32, float, float, Rows, Rows)
PRODUCT(f64, 8, 8, 4, double, double, double, Columns, Rows)
PRODUCT(s8_across, 32, 8, 16, signed char, signed char, int, Columns, Rows)
PRODUCT(s8, 16, 16, 16, signed char, signed char, int, Rows, Columns)

extern "C" __global__ void by_hand(const float* a, const float* b, float* c) {
  __shared__ __align__(16) half left[1024], right[1024];
  stage(a, left, false);
  stage(b, right, false);
  const int lane = threadIdx.x;
  for (int row = 0; row < 32; row += 16) {
    for (int column = 0; column < 32; column += 8) {
      float* top = c + (row + lane / 4) * 32 + column + lane % 4 * 2;
      for (int k = 0; k < 32; k += 16) {
        asm volatile("{ .reg .b32 a<4>, b<2>;"
            "ldmatrix.sync.aligned.m8n8.x4.b16 {a0, a1, a2, a3}, [%4];"
            "ldmatrix.sync.aligned.m8n8.x2.trans.b16 {b0, b1}, [%5];"
            "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {a0, a1, a2, a3},"
            "{b0, b1}, {%0, %1, %2, %3}; }"
            : "+f"(top[0]), "+f"(top[1]), "+f"(top[256]), "+f"(top[257])
            : "l"(left + (row + lane % 16) * 32 + k + lane / 16 * 8),
              "l"(right + (k + lane % 16) * 32 + column) : "memory");
      }
    }
  }
})";

// Small enough that every type holds the sums exactly.
std::vector<float> small_integers(unsigned seed) {
  std::mt19937 random(seed);
  std::vector<float> values(size * size);
  for (float& value : values) value = static_cast<float>(random() % 15) - 7;
  return values;
}

TEST(TensorCores, MultiplyAsPlainLoopsDo) {
  Module module = load_module(compile_cuda(products));
  auto a = small_integers(1);
  auto b = small_integers(2);
  auto wanted = small_integers(3);
  for (int at = 0; at < size * size; ++at) {
    for (int k = 0; k < size; ++k) wanted[at] += a[at / size * size + k] * b[k * size + at % size];
  }
  for (const char* kernel :
       {"square", "half_sums", "tall", "wide", "tf32", "f64", "s8", "s8_across", "by_hand"}) {
    auto c = small_integers(3);
    TestLaunch({1}, {32}).with(a, b, c).run(module, kernel);
    EXPECT_EQ(c, wanted) << kernel;
  }
}

// Every lane has the same registers, so an element is the addend plus 8 equal products.
float sum_of_eight(float a, float b, float addend) {
  Module module = load_module(kernel_around(R"(
      ld.global.v4.b32 {%r0, %r1, %r2, %r3}, [%data];
      mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%r4, %r5, %r6, %r7},
          {%r0, %r0, %r0, %r0}, {%r1, %r1}, {%r2, %r2, %r2, %r2};
      setp.eq.u32 %p0, %lane, 0;
      @%p0 st.global.b32 [%data+16], %r4;)"));
  std::vector<float> data = {a, b, addend, 0, 0};
  TestLaunch({1}, {32}).with(data).run(module);
  return data[4];
}

TEST(TensorCores, KeepTwoExtraBitsAndTruncate) {
  EXPECT_EQ(sum_of_eight(0x1p-25F, 1, 1), 1 + 0x1p-22F);
  EXPECT_EQ(sum_of_eight(0x1p-26F, 1, 1), 1);
  EXPECT_EQ(sum_of_eight(-0x1p-26F, 1, 1), 1);
  // 8 + 1.75 units in the last place.
  EXPECT_EQ(sum_of_eight(1, 1, 0x1.Cp-20F), 8 + 0x1p-20F);
  EXPECT_EQ(sum_of_eight(1 + 0x1.FFp-11F, 1, 0), 8);
  EXPECT_EQ(sum_of_eight(0x1p100F, -0x1p100F, 0), -HUGE_VALF);
  EXPECT_TRUE(std::isnan(sum_of_eight(HUGE_VALF, 0, 1)));
}

const std::string load_left =
    "wmma.load.a.sync.aligned.row.m16n16k16.global.bf16 {%r0, %r1, %r2, %r3}, ";

Fault fault_of(const std::string& code, unsigned threads = 32) {
  Module module = load_module(kernel_around(code));
  std::vector<float> data(128);
  return TestLaunch({1}, {threads}).with(data).fault(module);
}

TEST(TensorCores, HaveTheirAccessesChecked) {
  EXPECT_EQ(fault_of(load_left + "[%data], 24;").kind, FaultKind::illegal_address);
  EXPECT_EQ(fault_of(load_left + "[%data+2], 8;").kind, FaultKind::misaligned_address);
  EXPECT_THAT(fault_of("wmma.store.d.sync.aligned.row.m16n16k16.f16 [%data+32], "
                       "{%r0, %r1, %r2, %r3};")
                  .message,
              HasSubstr("out-of-bounds write"));
  EXPECT_EQ(fault_of(".shared .align 16 .b8 tile[256];"
                     "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [tile+8];")
                .kind,
            FaultKind::misaligned_address);
}

// A GPU reads whole rows of 16 bytes there, so this padding faults.
TEST(TensorCores, SharedHalvesNeedAStrideOfEightElements) {
  const std::string load =
      ".shared .align 32 .b8 tile[1024];"
      "wmma.load.a.sync.aligned.row.m16n16k16.shared.bf16 {%r0, %r1, %r2, %r3}, [tile], ";
  EXPECT_EQ(fault_of(load + "20;").kind, FaultKind::misaligned_address);
  EXPECT_EQ(fault_of(load + "24; trap;").kind, FaultKind::trap);
}

TEST(TensorCores, NeedAWholeWarp) {
  EXPECT_THAT(fault_of(load_left + "[%data];", 16).message, HasSubstr("only 16 of the 32 threads"));
}

TEST(TensorCores, FormsThatAreNotCoveredAreNamed) {
  for (const std::string opcode : {"mma.sync.aligned.m8n8k4.row.col.f16.f16.f16.f16",
                                   "mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16",
                                   "wgmma.mma_async.sp.sync.aligned.m64n8k32.f16.f16.f16",
                                   "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32"}) {
    const Fault fault = fault_of(opcode + " {%r0, %r1}, {%r0, %r1}, {%r0, %r1}, {%r0, %r1};");
    EXPECT_EQ(fault.kind, FaultKind::unsupported);
    EXPECT_THAT(fault.message, HasSubstr(opcode));
  }
}

std::uint64_t wavefronts_of(const std::string& code) {
  Module module = load_module(kernel_around(".shared .align 32 .b8 tile[8192];" + code));
  std::vector<float> data(1);
  return TestLaunch({1}, {32}).with(data).run(module).shared_wavefronts;
}

// Rows 128 bytes apart all start in one bank. With 16 bytes of padding no two do.
TEST(TensorCores, PaddingRemovesTheBankConflictsOfLdmatrix) {
  const auto wavefronts = [](int stride_bytes) {
    return wavefronts_of(
        "mov.u32 %r4, tile; mad.lo.u32 %r4, %lane, " + std::to_string(stride_bytes) +
        ", %r4; ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r0, %r1, %r2, %r3}, [%r4];");
  };
  EXPECT_EQ(wavefronts(128), 32);
  EXPECT_EQ(wavefronts(144), 4);
}

// A lane reads column lane / 4 of row lane % 4, so rows must start 8 banks apart.
TEST(TensorCores, PaddingRemovesTheBankConflictsOfATf32Load) {
  const auto wavefronts = [](int stride) {
    return wavefronts_of(
        "wmma.load.b.sync.aligned.row.m16n16k8.shared.tf32 {%r0, %r1, %r2, %r3}, [tile], " +
        std::to_string(stride) + ";");
  };
  EXPECT_EQ(wavefronts(32), 16);
  EXPECT_EQ(wavefronts(40), 4);
}

}  // namespace
}  // namespace warpmark::emulator
