"""How the messages start that a compiled model raises, for the compiler and for `diagnose`."""

# Followed by the condition, such as "`ids` must have dtype int64".
INPUT_CONDITION = "selective: the input is outside the model's conditions: "

# Followed by a condition that depends on the values in tensors.
MODEL_CHECK = "selective: a check in the model failed: "
