import pytest

from clcbuild_amdgcn import events, hidden_arguments, indexing
from support.passes import assert_rewrites, assert_same, module

COPY = "@_Z21async_work_group_copyPU7CLlocalfPU8CLglobalKfm9ocl_event"
COPYING = """
    define {library} {copy}(i64 %count, {library} %event) {{
      ret {library} %event
    }}
    define ptr addrspace(5) @f(ptr addrspace(5) %event) {{
      {body}
      ret ptr addrspace(5) %next
    }}
"""
CALL = f"%next = call ptr addrspace(5) {COPY}(i64 4, ptr addrspace(5) %event)"


def test_a_private_event_becomes_flat_for_the_library_and_private_again():
    copying = module(COPYING.format(library="ptr", copy=COPY, body=CALL))
    events.adapt_calls(copying)
    body = f"""%in = addrspacecast ptr addrspace(5) %event to ptr
      %out = call ptr {COPY}(i64 4, ptr %in)
      %next = addrspacecast ptr %out to ptr addrspace(5)"""
    assert_same(copying, COPYING.format(library="ptr", copy=COPY, body=body))


def test_a_copy_that_takes_private_events_is_called_as_it_is():
    copying = module(text := COPYING.format(library="ptr addrspace(5)", copy=COPY, body=CALL))
    events.adapt_calls(copying)
    assert_same(copying, text)


@pytest.mark.parametrize(
    ("processor", "instruction", "kept"),
    [
        ("gfx900", "%r = addrspacecast ptr addrspace(3) null to ptr", []),
        ("gfx803", "%r = addrspacecast ptr addrspace(3) null to ptr", ["queue-ptr", "implicitarg-ptr"]),
        ("gfx900", "%r = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()", ["implicitarg-ptr"]),
    ],
)
def test_a_kernel_does_without_the_hidden_arguments_that_nothing_it_calls_needs(processor, instruction, kept):
    calling = module(f"""
        define internal void @helper() {{
          {instruction}
          ret void
        }}
        define amdgpu_kernel void @k() {{
          call void @helper()
          ret void
        }}
    """)
    hidden_arguments.drop_unused(calling, processor)
    names, attributes = ("hostcall-ptr", "queue-ptr", "implicitarg-ptr"), calling.functions["k"].attributes
    assert [name for name in names if f'"amdgpu-no-{name}"' not in attributes] == kept


SIZES = "i64 %first, i64 %size, i64 %place"
PRODUCT = "%start = mul nuw i64 %first, %size\n"


def test_arithmetic_of_which_only_an_int_is_kept_has_32_bits():
    before = PRODUCT + "%id = add i64 %start, %place\n%raised = shl i64 %id, 32\n%i = trunc i64 %id to i32\n"
    after = """%b = trunc i64 %first to i32
               %c = trunc i64 %size to i32
               %product = mul i32 %b, %c
               %start = zext i32 %product to i64
               %d = trunc i64 %place to i32
               %low = add i32 %product, %d
               %id = zext i32 %low to i64
               %raised = shl i64 %id, 32\n"""
    assert_rewrites(indexing.narrow, SIZES, before + "%r = sub i32 0, %i", after + "%r = sub i32 0, %low")


@pytest.mark.parametrize("use", ["shl i64 %id, 31", "icmp ult i64 %id, 9", "trunc i64 %id to i48"])
def test_arithmetic_whose_upper_bits_are_used_keeps_them(use):
    body = f"{PRODUCT}%id = add i64 %start, %place\n%i = trunc i64 %id to i32\n%r = {use}"
    assert_rewrites(indexing.narrow, SIZES, body)
