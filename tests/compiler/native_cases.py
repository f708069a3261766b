"""The programs that the real runtime is built for."""

from program_cases import cases
from random_programs import seeded_case

# NumPy cannot hold what `regions` returns.
CASES = {name: each for name, each in cases().items() if name != "regions"}
CASES |= {f"random_{seed}": seeded_case(seed) for seed in range(20)}
