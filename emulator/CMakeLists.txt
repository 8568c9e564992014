warpmark_library(emulator
  SOURCES access_faults.cpp access_recording.cpp address_map.cpp async_copies.cpp block_runner.cpp
          call_stack.cpp decoder.cpp device_printf.cpp float_formats.cpp flow_order.cpp
          function_pointers.cpp grid.cpp instruction_traits.cpp lexer.cpp linker.cpp
          local_variables.cpp memory_access.cpp module.cpp operand_parser.cpp parser.cpp places.cpp
          special_registers.cpp symbols.cpp tally.cpp types.cpp variables.cpp warp.cpp
          warp_scheduler.cpp worker.cpp instructions/arithmetic.cpp instructions/arrival_barrier.cpp
          instructions/atomic.cpp instructions/bits.cpp instructions/comparison.cpp
          instructions/control.cpp instructions/conversion.cpp instructions/float_arithmetic.cpp
          instructions/fragments.cpp instructions/half_arithmetic.cpp
          instructions/integer_arithmetic.cpp instructions/matrix_memory.cpp
          instructions/matrix_product.cpp instructions/memory.cpp instructions/move.cpp
          instructions/narrow_conversion.cpp instructions/packed_integers.cpp
          instructions/warp_operations.cpp sampling/control_flow.cpp
          sampling/counted_loops.cpp sampling/dependence.cpp sampling/loop_skipper.cpp
          sampling/operands.cpp sampling/sampled_kernel.cpp sampling/sampler.cpp
          sanitizer/history.cpp sanitizer/investigation.cpp
          sanitizer/journal.cpp sanitizer/shared_screen.cpp sanitizer/variants.cpp
  PRIVATE fmt::fmt Threads::Threads)

# Contraction would make results depend on the host. The rest let lane loops be vectorised: clang
# would otherwise unroll them first, and then leave many as scalar code.
target_compile_options(warpmark_emulator PRIVATE
  -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-unroll-loops)
