"""RMSNorm, softmax and a 4-bit matrix-vector product, in `torch_op.torch` and `torch_op.jax`.

Each works along the last axis, in float32, float16 or bfloat16, on the CPU or on a GPU of NVIDIA's or AMD's.
"""

# cl/ops.clcpp has these too.
GROUP, MATVEC_GROUP, ROWS_IN_A_PART, BLOCK = 256, 64, 32, 32


def check_weight(x, weight):
    if weight.shape != x.shape[-1:]:
        raise ValueError(f"rows of {x.shape[-1]} need as many weights, not the shape {tuple(weight.shape)}")


def check_matrix(digits, scales, x):
    rows, n = digits.shape[0], x.shape[-1]
    if n % BLOCK or digits.shape != (rows, n // 2) or scales.shape != (rows, n // BLOCK):
        raise ValueError(f"each {BLOCK} numbers of a vector need {BLOCK // 2} bytes and a scale in every row")
