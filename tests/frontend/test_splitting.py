"""A long program is built in pieces."""

import struct

from support.projects import CPU, PTX, filled


def test_a_program_that_is_split_keeps_its_kernels_and_what_they_share(make):
    shared = "typedef struct { int a; } S; constant S table[] = {{5}, {7}}; int get(int i) { return table[i].a; }\n"
    kernels = (f"kernel void k{n}(global int *o) {{ *o = get(*o + {n % 2}) + {n}; }}\n" for n in range(20))
    program = make({"a.cl": shared + "".join(kernels)}, targets=[CPU, PTX]).a
    assert [filled(program[name]) for name in program] == [n + (7 if n % 2 else 5) for n in range(20)]
    assert program.k0.binary(PTX) != program.k19.binary(PTX)


def test_kernels_of_a_long_program_share_its_variables(make):
    kernels = "".join(f"kernel void k{n}(global int *o) {{ *o = ++count; }}\n" for n in range(20))
    program = make({"a.cl": "global int count;\n" + kernels}, std="CL2.0").a
    assert [filled(program[name]) for name in program] == list(range(1, 21))


def test_a_large_table_is_shipped_once(make):
    numbers = [7_000_003 + 11 * n for n in range(2000)]
    tables = (
        f"constant int table[] = {{{str(numbers)[1:-1]}}}; constant int *constant halves[] = {{table, table + 1000}};"
    )
    reads = ["table[*o + {n}]", "halves[*o][{n}]", "{n}"]
    kernels = "".join(f"kernel void k{n}(global int *o) {{ *o = {reads[n % 3].format(n=n)}; }}\n" for n in range(30))
    program = make({"a.cl": tables + kernels}, targets=[CPU, PTX]).a
    assert [filled(program[f"k{n}"]) for n in range(30)] == [n if n % 3 == 2 else numbers[n] for n in range(30)]
    binaries = {program[name].binary(PTX) for name in program}
    assert len(binaries) > 1
    assert sum(b"table[8000]" in each for each in binaries) == 1
    assert program.k0.binary(CPU).count(struct.pack("<2000i", *numbers)) == 1
