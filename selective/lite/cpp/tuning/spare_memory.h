// The memory of large tensors that a run has freed, kept for the tensors that follow.
#pragma once

namespace selective::spare_memory {

// Only what is allocated between these two is kept when it is freed.
void start_run();
void end_run();

// Frees all that is kept. What is still in use will not be kept either.
void release();

} // namespace selective::spare_memory
