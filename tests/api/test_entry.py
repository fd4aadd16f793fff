"""Entry points, as IR."""

from clcbuild import entry, ir
from clcbuild.runtime import abi
from clcbuild.signatures import Kernel
from support.passes import assert_same, module

KERNEL = """
    target datalayout = "A5"
    define internal void @kernel.k(ptr addrspace(5) %clc.context, ptr addrspace(3) %0, float %1) "mode"="own" {
      ret void
    }"""
DECLARED = (abi.Parameter("tile", abi.LOCAL, "", align=32), abi.Parameter("a b", abi.NUMBER, "", "float"))
RECEIVED = (ir.Parameter(ir.pointer(3), "", ("align 32",)), ir.Parameter(ir.FLOAT, "", ("noundef",)))
K = Kernel(abi.Signature("k", DECLARED, ()), "kernel.k", RECEIVED)
CONTEXT = f"%clc.context = alloca [{abi.LAUNCH.size + 24} x i8], align 8, addrspace(5)"
NOT_RAGGED = """
    %ragged = getelementptr inbounds i8, ptr addrspace(5) %clc.context, i32 56
    store i32 0, ptr addrspace(5) %ragged, align 8"""


def test_an_entry_point_takes_local_memory_as_an_offset_and_stores_the_launch():
    entry.add_gpu_entry(whole := module(KERNEL), K, "amdgpu_kernel")
    expected = f"""
        @__clc_dynamic_local_32 = external addrspace(3) global [0 x i8], align 32
        define amdgpu_kernel void @k(i32 %tile, float noundef %"a b", {entry.LAUNCH}) convergent nounwind "mode"="own" {{
          %local = getelementptr inbounds i8, ptr addrspace(3) @__clc_dynamic_local_32, i32 %tile
          {CONTEXT}
          %at = getelementptr inbounds i8, ptr addrspace(5) %clc.context, i32 0
          store {entry.LAUNCH}, ptr addrspace(5) %at, align 8
          {NOT_RAGGED}
          call void @kernel.k(ptr addrspace(5) %clc.context, ptr addrspace(3) %local, float %"a b")
          ret void }}"""  # noqa: E501
    assert_same(whole, KERNEL + expected)


def test_a_plain_one_has_the_kernels_parameters_and_the_targets_attributes():
    entry.add_gpu_entry(whole := module(KERNEL), K, "", ['"mode"="given"'], plain=True)
    expected = f"""
        define void @k(ptr addrspace(3) align 32 %tile, float noundef %"a b") convergent nounwind "mode"="given" {{
          {CONTEXT}
          {NOT_RAGGED}
          call void @kernel.k(ptr addrspace(5) %clc.context, ptr addrspace(3) %tile, float %"a b")
          ret void }}"""
    assert_same(whole, KERNEL + expected)
    assert not entry.uses_context(whole, K)
