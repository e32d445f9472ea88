"""Random programs of several kernels against a reference that tags each value with its origins.
WARPSAN_TEST_SEED and WARPSAN_TEST_PROGRAM_COUNT choose others."""

import ctypes
import math
import operator
import os
import random
import subprocess
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import pytest
from architectures import GENCODE

SEED = int(os.environ.get("WARPSAN_TEST_SEED", 20260103))
SEEDS = range(SEED, SEED + int(os.environ.get("WARPSAN_TEST_PROGRAM_COUNT", 8)))
WARP, TURNS = 32, 3
# By the words in a buffer: the blocks and threads of a launch.
SHAPES = {32: [(1, 32)], 64: [(1, 64), (2, 32), (2, 32), (1, 32)], 128: [(2, 64)] * 4 + [(1, 64)]}
ORDINARY = [0.5, 0.75, 1.0, 1.25, 1.5, 2.0]
HUGE = 2.0**100
SEVERITIES = ["error", "warning", "note"]
OPERATIONS = {"__fadd_rn": operator.add, "__fsub_rn": operator.sub, "__fmul_rn": operator.mul}
PRELUDE = """#include <cstdio>
#include <cstdlib>
#include <vector>
#define OK(call) if (int error = (call)) exit((fprintf(stderr, "%d: %d\\n", __LINE__, error), 90))
template <class T> void upload(float *to, std::vector<T> words) {
  OK(cudaMemcpy(to, words.data(), 4 * words.size(), cudaMemcpyHostToDevice)); }
void print(const float *from, int count) { std::vector<float> words(count);
  OK(cudaMemcpy(words.data(), from, 4 * count, cudaMemcpyDeviceToHost));
  for (float word : words) printf("%a ", word); }"""


@dataclass(eq=False)
class Origin:
    causes: set = field(default_factory=set)  # any of them may be named
    fates: set = field(default_factory=set)


class Value(NamedTuple):
    number: float
    origins: frozenset = frozenset()  # of (line, kind)
    place: tuple = ()  # the deposit and the address, if it has only been moved since its load


@dataclass(eq=False)
class Deposit:
    """What one launch or copy wrote to one buffer."""

    is_copy: bool
    spoiled: dict = field(default_factory=lambda: defaultdict(set))  # addresses, by origin
    taken: set = field(default_factory=set)  # computed on by a later kernel, or moved by a copy
    read: set = field(default_factory=set)  # by anything


class Reference:
    def __init__(self):
        self.origins = defaultdict(Origin)
        self.memory, self.writers, self.deposits = [], {}, []

    def give_fate(self, value, fate):
        for origin in value.origins:
            self.origins[origin].fates.add(fate)

    def take(self, *values):
        """The compiler may leave out a load whose value a select drops."""
        for deposit, address in (value.place for value in values if value.place):
            deposit.taken.add(address)

    def result(self, line, exact, *operands, inf_kind="inf"):
        self.take(*operands)
        number = ctypes.c_float(exact).value
        if math.isfinite(number):
            return Value(number)
        nans = [each for each in operands if math.isnan(each.number)]
        carriers = nans or [each for each in operands if math.isinf(each.number)]
        origins = frozenset().union(*(each.origins for each in carriers))
        if not carriers or (math.isnan(number) and not nans):
            birth = (line, "nan" if math.isnan(number) else inf_kind)
            self.origins[birth].causes |= origins
            origins |= {birth}
        return Value(number, origins)

    def operate(self, line, name, a, b):
        return self.result(line, OPERATIONS[name](a.number, b.number), a, b)

    def clamp(self, extreme, value, bound):
        self.take(value)
        if not math.isnan(value.number) and extreme(value.number, bound.number) == value.number:
            return value
        self.give_fate(value, "killed")
        return bound

    def load(self, address, takes=False):
        deposit = self.writers.get(address)
        value = self.memory[address]._replace(place=(deposit, address) if deposit else ())
        if deposit:
            deposit.read.add(address)
        if takes:
            self.take(value)
        return value

    def store(self, values, is_copy=False):
        """Takes the values by their addresses."""
        self.deposits.append(deposit := Deposit(is_copy))
        for address, value in values.items():
            self.memory[address], self.writers[address] = value, deposit
            self.give_fate(value, "memory")
            for origin in value.origins:
                deposit.spoiled[origin].add(address)

    def severity(self, key):
        """None where the rules leave it open."""
        origin = self.origins[key]
        stores = [(each, each.spoiled[key]) for each in self.deposits if key in each.spoiled]
        is_left = any(not each.is_copy and not words & each.read for each, words in stores)
        if "host" in origin.fates or is_left:
            return "error"
        if any(words - each.taken for each, words in stores):
            return None
        return "warning" if "killed" in origin.fates or stores else "note"


class Program:
    """Writes the source, and runs each statement on the reference as it goes. A buffer is known by
    its offset in the one allocation."""

    def __init__(self, seed):
        self.random, self.reference = random.Random(seed), Reference()
        self.width = self.random.choice(list(SHAPES))
        self.lines, self.uploads, self.calls, self.printed = PRELUDE.splitlines(), [], [], []
        self.spare = self.new_buffer()
        self.results, self.unread = [self.new_buffer()], []
        for number in range(self.random.randint(3, 6)):
            kernel = Kernel(self, f"k{number}")
            if number and self.random.random() < 0.25:
                kernel.move_words()
            else:
                kernel.compute()
            if self.random.random() < 0.25:
                self.copy_on_device()
        for buffer in self.random.sample(self.results, 2):
            self.copy_to_host(buffer)
        self.lines.append("int main() { float *all;")
        self.lines.append(f"  OK(cudaMalloc(&all, {4 * len(self.reference.memory)}));")
        self.lines += [f"  {line}" for line in self.uploads + self.calls] + ["}"]

    def ordinary(self):
        return self.random.choices(ORDINARY, k=self.width)

    def new_buffer(self, numbers=None, kind="float"):
        start, numbers = len(self.reference.memory), numbers or self.ordinary()
        self.reference.memory += map(Value, numbers)
        self.uploads.append(f"upload<{kind}>(all + {start}, {{{', '.join(map(repr, numbers))}}});")
        return start

    def source(self, written=()):
        """Mostly a buffer that nothing has read yet, so that values travel far."""
        unread = [buffer for buffer in self.unread if buffer not in written]
        buffer = self.random.choice(unread or [b for b in self.results if b not in written])
        self.unread = [each for each in self.unread if each != buffer]
        return buffer

    def target(self, used):
        free = [buffer for buffer in self.results[1:] if buffer not in [*used, *self.unread]]
        if free and self.random.random() < 0.3:
            buffer = self.random.choice(free)
        else:
            self.results.append(buffer := self.new_buffer())
        self.unread.append(buffer)
        return buffer

    def part(self):
        first = self.random.randrange(self.width)
        return range(first, self.random.randint(first + 1, self.width))

    def copy_on_device(self):
        source = self.source()
        target, words = self.target([source]), self.random.choice([range(self.width), self.part()])
        self.calls.append(
            f"OK(cudaMemcpy(all + {target}, all + {source + words.start}, {4 * len(words)}, "
            "cudaMemcpyDeviceToDevice));"
        )
        moved = [self.reference.load(source + word, takes=True) for word in words]
        self.reference.store(dict(enumerate(moved, target)), is_copy=True)

    def copy_to_host(self, buffer):
        words = self.part()
        self.calls.append(f"print(all + {buffer + words.start}, {len(words)});")
        for word in words:
            self.reference.give_fate(value := self.reference.load(buffer + word), "host")
            self.printed.append(value.number)


class Kernel:
    """No buffer is both read and written, and none is written twice, so there is no race."""

    def __init__(self, program, name):
        self.program, self.name = program, name
        self.random, self.reference = program.random, program.reference
        self.blocks, self.block_size = self.random.choice(SHAPES[program.width])
        self.threads = range(self.blocks * self.block_size)
        self.takes_offsets = self.random.random() < 0.4
        self.buffers, self.written = {}, []  # the former with their types
        self.values, self.unused, self.expressions = {}, [], set()
        self.heading = len(program.lines)
        program.lines.append("")
        self.emit("int i = blockIdx.x * blockDim.x + threadIdx.x;")

    @property
    def line(self):
        """That of the next statement."""
        return len(self.program.lines) + 1

    def emit(self, statement):
        self.program.lines.append(f"  {statement}")

    def word(self, buffer, index="i", kind="float"):
        self.buffers[buffer] = kind
        if not self.takes_offsets:
            return f"b{buffer}[{index}]"
        return f"{'all' if kind == 'float' else f'(({kind} *)all)'}[b{buffer} + ({index})]"

    def close(self):
        if self.takes_offsets:
            pairs = [("float *all", "all"), *((f"int b{b}", str(b)) for b in self.buffers)]
        else:
            pairs = [(f"{t} *b{b}", f"({t} *)all + {b}") for b, t in self.buffers.items()]
        parameters, arguments = map(", ".join, zip(*pairs, ("int turns", str(TURNS))))
        self.program.lines[self.heading] = f"__global__ void {self.name}({parameters}) {{"
        self.program.lines.append("}")
        self.program.calls.append(
            f"{self.name}<<<{self.blocks}, {self.block_size}>>>({arguments});"
        )

    def permutation(self, name="i", size=None):
        size = size or self.program.width
        factor, shift = self.random.choice([1, 1, 3, 5, 11]), self.random.randrange(size)
        return f"({name} * {factor} + {shift}) & {size - 1}", lambda i: (i * factor + shift) % size

    def condition(self):
        modulus = self.random.choice([2, 3, 5, 7])
        bound = self.random.randrange(1, modulus)
        return f"i % {modulus} < {bound}", lambda i: i % modulus < bound

    def table(self, extreme=None, chosen=()):
        """An operand from memory, which the compiler cannot fold."""
        numbers = [extreme if i in chosen else x for i, x in enumerate(self.program.ordinary())]
        return self.word(self.program.new_buffer(numbers)), [Value(x) for x in numbers]

    def define(self, expression, compute):
        name = f"v{len(self.values)}"
        self.values[name] = [compute(i) for i in self.threads]
        self.unused.append(name)
        self.emit(f"float {name} = {expression};")
        return name

    def use(self, name=None, besides=None):
        others = [[n for n in names if n != besides] for names in (self.unused, self.values)]
        name = name or self.random.choice(
            self.random.choice([others[0] or others[1]] * 3 + others[1:])
        )
        self.unused = [each for each in self.unused if each != name]
        return name, self.values[name]

    def is_new(self, *expression):
        """The compiler would compute a repeated one only at its first line."""
        count = len(self.expressions)
        self.expressions.add(frozenset(expression))
        return len(self.expressions) > count

    def chosen_threads(self):
        return self.random.sample(self.threads, self.random.choice([1, 1, 2, 3, 5]))

    def load(self):
        buffer, (index, place) = self.program.source(self.written), self.permutation()
        self.define(self.word(buffer, index), lambda i: self.reference.load(buffer + place(i)))

    def root(self):
        text, x = self.table(-2.0, self.chosen_threads())

        def compute(i):
            exact = math.sqrt(x[i].number) if x[i].number > 0 else math.nan
            return self.reference.result(self.line, exact)

        self.define(f"__fsqrt_rn({text})", compute)

    def overflow(self, chosen=None, signs=(1, -1)):
        chosen = chosen or self.chosen_threads()
        (a, x), (b, y) = (
            self.table(HUGE, chosen),
            self.table(self.random.choice(signs) * HUGE, chosen),
        )
        return self.define(
            f"__fmul_rn({a}, {b})",
            lambda i: self.reference.operate(self.line, "__fmul_rn", x[i], y[i]),
        )

    def reciprocal(self, chosen=None):
        text, x = self.table(0.0, chosen or self.chosen_threads())

        def compute(i):
            exact = 1 / x[i].number if x[i].number else math.inf
            return self.reference.result(self.line, exact, inf_kind="div0")

        return self.define(f"__fdiv_rn(1.f, {text})", compute)

    def difference_of_infs(self):
        both = self.chosen_threads()
        left = self.overflow(both + self.chosen_threads()[1:], signs=[1])
        self.arithmetic("__fsub_rn", left, self.reciprocal(both + self.chosen_threads()[1:]))

    def arithmetic(self, name=None, left=None, right=None):
        name = name or self.random.choice(list(OPERATIONS))
        unused = self.unused
        a, x = self.use(left)
        b, y = self.use(right, besides=a)
        if not self.is_new(name, a, b):
            self.unused = unused
            return
        self.define(
            f"{name}({a}, {b})", lambda i: self.reference.operate(self.line, name, x[i], y[i])
        )

    def loop(self):
        name, (a, x) = self.random.choice(["__fadd_rn", "__fmul_rn"]), self.use()
        b, y = self.use(besides=a)
        result = self.define(a, x.__getitem__)
        for _ in range(TURNS):
            pairs = zip(self.values[result], y)
            self.values[result] = [self.reference.operate(self.line, name, *pair) for pair in pairs]
        self.emit(f"for (int k = 0; k < turns; k++) {result} = {name}({result}, {b});")

    def clamp(self, name=None):
        extreme, (a, x), (b, y) = self.random.choice([min, max]), self.use(name), self.table()
        self.define(
            f"f{extreme.__name__}f({a}, {b})", lambda i: self.reference.clamp(extreme, x[i], y[i])
        )

    def select(self):
        (text, holds), (a, x) = self.condition(), self.use()
        b, y = self.use(besides=a)
        self.define(
            f"{text} ? {a} : {b}",
            lambda i: x[i] if holds(i) else y[i],
        )

    def shuffle_xor(self):
        (a, x), mask = self.use(), self.random.choice([1, 2, 5, 16])
        self.define(f"__shfl_xor_sync(~0u, {a}, {mask})", lambda i: x[i ^ mask])

    def shuffle_down(self):
        (a, x), distance = self.use(), self.random.choice([1, 2, 7, 16])
        self.define(
            f"__shfl_down_sync(~0u, {a}, {distance})",
            lambda i: x[i + distance if i % WARP + distance < WARP else i],
        )

    def exchange(self):
        (a, x), size = self.use(), self.block_size
        index, place = self.permutation("threadIdx.x", size)
        self.emit(f"tile[threadIdx.x] = {a};")
        self.emit("__syncthreads();")
        self.define(f"tile[{index}]", lambda i: x[i - i % size + place(i % size)])
        self.emit("__syncthreads();")

    def store(self, name):
        (a, x), (index, place) = self.use(name), self.permutation()
        text, holds = self.condition() if self.random.random() < 0.6 else ("", lambda i: True)
        self.written.append(buffer := self.program.target(self.buffers))
        self.emit(f"{text and f'if ({text}) '}{self.word(buffer, index)} = {a};")
        self.reference.store({buffer + place(i): x[i] for i in self.threads if holds(i)})

    def compute(self):
        self.emit(f"__shared__ float tile[{self.block_size}];")
        births = [self.root, self.overflow, self.reciprocal, self.difference_of_infs]
        steps = [self.arithmetic, self.clamp, self.select] * 2
        steps += [self.loop, self.shuffle_xor, self.shuffle_down, self.exchange]
        starts = [self.load] * self.random.randint(1, 3)
        starts += self.random.choices(births, k=self.random.randint(1, 3))
        for step in starts + self.random.choices(steps, k=self.random.randint(3, 7)):
            step()
        while len(self.unused) > 2:
            self.random.choice([self.arithmetic, self.select])()
        for name in self.unused:
            self.store(name)
        # With a second use, no value is computed only in the threads that store or select it.
        for number, name in enumerate(self.values):
            self.emit(f"if (turns < 0) {self.word(self.program.spare, number)} = {name};")
        self.close()

    def move_words(self):
        source, (index, place) = self.program.source(), self.permutation()
        target = self.program.target([source])
        if self.random.random() < 0.5:
            places = self.random.choices(range(self.program.width), k=self.program.width)
            index = self.word(self.program.new_buffer(places, "int"), kind="int")
            place = places.__getitem__
        kind = self.random.choice(["float", "unsigned"])
        self.emit(f"{self.word(target, kind=kind)} = {self.word(source, index, kind)};")
        moved = [self.reference.load(source + place(i)) for i in self.threads]
        self.reference.store(dict(enumerate(moved, target)), is_copy=True)
        self.close()


class Row(NamedTuple):
    severity: str | None
    fates: set
    causes: set  # None stands for no cause

    def allows(self, reported):
        is_as_grave = self.severity in (None, reported.severity)
        return is_as_grave and self.fates == reported.fates and reported.causes <= self.causes

    def __str__(self):
        causes = "|".join(f"{line}:{kind}" for line, kind in sorted(self.causes - {None}))
        return " ".join([self.severity or "any", *sorted(self.fates), causes and f"from {causes}"])


def expected_rows(reference):
    return {
        key: Row(reference.severity(key), origin.fates, origin.causes or {None})
        for key, origin in reference.origins.items()
    }


def reported_rows(findings):
    """A line's notes are a finding of their own, and are joined with its others here."""

    def key_of(finding):
        prefix = "" if finding["origin"] == "born" else f"{finding['origin']}-"
        return finding["line"] or 0, prefix + finding["kind"]

    def is_compared(fate):
        return fate["fate"] in ("memory", "host") or fate["by"] in ("min", "max")

    groups = defaultdict(list)
    for finding in findings:
        groups[key_of(finding)].append(finding)
    return {
        key: Row(
            min((f["severity"] for f in group), key=SEVERITIES.index),
            {fate["fate"] for f in group for fate in f["fates"] if is_compared(fate)},
            {f["cause"] and key_of(findings[f["cause"]["finding"]]) for f in group},
        )
        for key, group in groups.items()
    }


def account(program, source, expected, reported, wrong):
    hidden = ("upload<", "if (turns < 0)", "int i =", "__shared__", "__syncthreads")
    numbered = list(enumerate(program.lines, 1))[len(PRELUDE.splitlines()) :]
    lines = [f"{n:3} {text}" for n, text in numbered if not text.strip().startswith(hidden)]
    lines += [f"in full: {source}", f"  {'origin':10} {'expected':48} reported"]
    for key in sorted(expected | reported):
        left, right = (str(rows.get(key, "-")) for rows in (expected, reported))
        lines.append(f"{'!' if key in wrong else ' '} {f'{key[0]}:{key[1]}':10} {left:48} {right}")
    return "\n".join(lines)


@pytest.mark.parametrize("seed", SEEDS)
def test_origins_causes_and_fates_are_those_of_the_reference(checked_on_cpu, tmp_path, seed):
    program, path = Program(seed), tmp_path / "flows"
    source = path.with_suffix(".cu")
    source.write_text("\n".join(program.lines) + "\n")
    flags = [GENCODE, "-w", "-lineinfo", "-cudart=shared"]
    subprocess.run(["nvcc", *flags, source, "-o", path], check=True)
    run = checked_on_cpu(path)
    printed = [float.fromhex(word).hex() for word in run.out.split()]
    assert printed == [number.hex() for number in program.printed], "the reference is wrong"
    expected, reported = expected_rows(program.reference), reported_rows(run.findings)
    wrong = expected.keys() ^ reported.keys()
    wrong |= {key for key in expected.keys() - wrong if not expected[key].allows(reported[key])}
    if wrong:
        pytest.fail(account(program, source, expected, reported, wrong), pytrace=False)
