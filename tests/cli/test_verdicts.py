"""The lines that a report begins with, and the words for operations, tensors and kernels."""

import json

import pytest
import samples
from format_checks import Page, read_sarif
from samples import SCRIPT, fate, finding, place
from verdicts import GOLDEN, MOST_LINES, REMEDIES, assert_verdict_repairs, rows_of, verdict_of

FROM_HOST = {"what": "host-copy", "text": "from the host, by a copy", **place(39, SCRIPT)}
WEIGHT = {"name": "fc.weight", "shape": [512, 256], "dtype": "bfloat16", "index": [100, 3]}
BATCH = {"name": None, "shape": [64, 32], "dtype": "float32", "index": [18, 7]}
BACKWARD = {"forward": place(40, SCRIPT)}
NATIVE = "void at::native::vectorized_elementwise_kernel<4, {0}, std::array<char*, 2ul> >(int, {0})"


@pytest.fixture
def show(command, native, tmp_path):
    """Gives every form of a report with these findings."""

    def call(*findings, **fields):
        path, page, log = (tmp_path / name for name in ("r.json", "r.html", "r.sarif"))
        path.write_text(json.dumps(samples.report(findings, **fields)))
        again = tmp_path / "again.json"
        run = native(command, "report", "--html", page, "--sarif", log, "--json", again, path)
        if run.returncode == 0:
            run.rows, run.page = rows_of(run.stdout), Page(page).text
            run.messages = " ".join(r["message"]["text"] for r in read_sarif(log)["results"])
            run.findings = json.loads(again.read_text())["findings"]
        return run

    return call


def born(kind, operation, **fields):
    return finding(**{"kind": kind, "operation": operation, "format": "f32", **fields})


def loaded(came_from, **fields):
    return born("nan", "nan", origin="loaded", came_from=came_from, **fields)


@pytest.mark.parametrize("name", REMEDIES)
def test_a_training_case_has_its_golden_verdict(command, native, name):
    path = GOLDEN / f"{name}.json"
    if not path.exists():
        pytest.skip("no report from a GPU is kept; tests/verdicts.py says how to add one")
    text = native(command, "report", path).stdout
    assert text.startswith(path.with_suffix(".txt").read_text() + "\n")
    assert_verdict_repairs(name, text)


@pytest.mark.parametrize(
    ("birth", "words"),
    [
        (born("nan", "sqrt(-1)"), "root's argument"),
        (born("nan", "log2(-15.5)"), "logarithm or power"),
        (born("div0", "log(0)"), "log_softmax()"),
        (born("div0", "rsqrt(0)"), "epsilon inside the root"),
        (born("div0", "1 / 0"), "keep the divisor away from 0"),
        (born("div0", "1 / 0", **BACKWARD), "no finite derivative"),
        (born("nan", "0 / 0"), "all-zero case"),
        (born("nan", "0 / 0", **BACKWARD), "where()"),
        (born("nan", "-0 * inf + 1", **BACKWARD), "where()"),
        (born("nan", "0 / 0", op="aten::_softmax"), "masked entirely"),
        (born("nan", "-inf + inf"), "masked entirely"),
        (born("nan", "-inf * 0"), "do not multiply a mask"),
        (born("nan", "sin(inf)"), "look at the operands"),
        (born("nan", "a NaN from a constant", operands=[]), "within its domain"),
        (born("inf", "exp2(288.5)"), "subtract the largest value"),
        (born("inf", "(f16)81920", format="f16", step=1), "in f32 or bf16"),
        (born("inf", "(f16)81920", format="f16", step=180), "lower the learning rate"),
        (born("inf", "(f16)81920", format="f16", **BACKWARD), "lower the loss scale"),
        (born("inf", "(e5m2)81920", format="e5m2"), "before the cast"),
        (born("inf", "seen", role="seen", rerun="warpsan fp ./app"), "with: warpsan fp ./app"),
        (born("underflow", "(f16)1e-9", severity="warning"), "scale the loss up"),
        (born("saturation", "(e4m3)900", severity="warning"), "each block a scale"),
        (loaded(FROM_HOST, tensor=WEIGHT), "go back to a checkpoint"),
        (loaded(FROM_HOST, tensor=BATCH), "drop the bad sample"),
        (loaded({"what": "never-written"}), "write the buffer before it is read"),
        (loaded({"what": "kernel"}), "find what wrote this memory"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_remedy_follows_from_the_birth(show, birth, words):
    assert words in show(birth).rows["usual remedy"]


def test_a_kernels_name_chooses_no_remedy(show):
    assert "all-zero case" in show(born("nan", "0 / 0", kernel="softmax")).rows["usual remedy"]


def test_it_tells_of_the_origin_of_the_first_error(show):
    cause = {"finding": 1, "link": "order"}
    run = show(
        born("div0", "log(0)", severity="warning", line=9, title="division by zero"),
        finding(launch=2, step=4, op="aten::mul", module="fc", fates=[fate("host", 30, 3)]),
        born("nan", "inf + -inf", title="NaN", line=20, launch=3, cause=cause),
        directory="/srv/model",
    )
    assert verdict_of(run.stdout).splitlines() == [
        "verdict: 300 * 300 gave Inf (f16), in step 4",
        "  where:        src/norm.cu:12, in aten::mul, in module fc",
        "  line 12:      y[12] = x[i] * x[i];",
        "  then:         it leads to NaN on line 20 (inferred); it reaches the host on line 30",
        f"  usual remedy: {run.rows['usual remedy']}",
        "  also:         division by zero (f32) born on line 9, in launch 1",
    ]
    assert all(words in run.page for words in run.rows.values())


def test_the_fullest_has_eight_lines_and_says_what_is_missing(show):
    first = loaded({**FROM_HOST, "inferred": True}, inferred=True, fates=[fate("memory", 13, 1)])
    others = [finding(line=line, launch=line) for line in (20, 21, 22)]
    run = show(first, *others, cut_off=True)
    assert run.stdout.startswith("verdict: ") and len(run.rows) == MOST_LINES
    assert run.rows["verdict"].endswith("(inferred, not measured)")
    assert run.rows["value"].endswith("train.py:39 (inferred)")
    assert run.rows["also"].endswith("and 2 more below")
    assert run.rows["incomplete"] == "the run was cut off"


def test_only_a_clean_report_has_none(show):
    note = finding(severity="note")
    assert "verdict" not in show(note).stdout
    assert show(note, cut_off=True).rows == {
        "verdict": "no errors or warnings, but the report is incomplete",
        "incomplete": "the run was cut off",
    }


def test_the_forward_line_stands_for_a_call_of_backward(show):
    sources = {SCRIPT: {"40": "y = x.log()", "44": "loss.backward()"}}
    rows = show(born("nan", "0 / 0", **place(44, SCRIPT), **BACKWARD), sources=sources).rows
    assert rows["line 40"] == "y = x.log()" and "backward pass of" in rows["where"]


def test_causes_may_go_round_in_a_circle(show):
    run = show(finding(cause={"finding": 1}), finding(line=20, cause={"finding": 0}))
    assert run.rows["where"].startswith("/srv/model/src/norm.cu:12")


@pytest.mark.parametrize(
    ("birth", "words"),
    [
        (loaded(FROM_HOST, tensor=WEIGHT), "loaded from fc.weight[100, 3]"),
        (loaded(FROM_HOST, tensor=BATCH, step=20), "row 18 of the batch in step 20"),
        (finding(tensor=BATCH), "first stored in element [18, 7] of a 64x32 float32 tensor"),
        (finding(tensor={**BATCH, "shape": [], "index": []}), "a scalar float32 tensor"),
        (finding(tensor={**WEIGHT, "inferred": True}), "fc.weight[100, 3] (inferred)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_form_names_the_operation_and_the_tensor(show, birth, words):
    run = show({**birth, "op": "aten::addmm"})
    below = run.stdout.removeprefix(verdict_of(run.stdout))
    for text in (verdict_of(run.stdout), below, run.page, run.messages):
        assert words in text and "aten::addmm" in text


def test_a_share_of_elements_is_not_one_of_the_kernel(show):
    sentence = "3072 of 4096 values became 0"
    figures = {"elements": 4096, "share": 0.75, "details": [sentence]}
    run = show(born("underflow", "(f16)1e-9", title="underflow", severity="warning", **figures))
    assert "hit 75% of the elements" in run.rows["verdict"]
    assert run.rows["seen"] == f"(f16)1e-9; {sentence}"
    assert "of its kernel" not in run.page


def test_an_older_report_gets_empty_fields(show):
    older = finding()
    for key in ("op", "tensor", "device_stack"):
        older.pop(key, None)
    [filled] = show(older).findings
    assert [filled[key] for key in ("op", "tensor", "symbol")] == [None] * 3
    assert filled["device_stack"] == []


@pytest.mark.parametrize(
    "fields",
    [{"op": 1}, {"tensor": "x"}, {"tensor": {"index": [-1]}}, {"device_stack": [1]}, {"share": ""}],
)
def test_damaged_fields_are_refused(show, fields):
    run = show(finding(**fields))
    assert run.returncode == 2 and "must hold" in run.stderr


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("void mine::scale<float, 4>(float*)", "mine::scale<float, 4>"),
        ("(anonymous namespace)::scale(float*)", "scale"),
        (
            "std::enable_if<!(false), void>::type gemvx::kernel<int, 6>(int)",
            "gemvx::kernel<int, 6>",
        ),
        (
            NATIVE.format(
                "at::native::sqrt_kernel_cuda(at::TensorIteratorBase&)::{lambda()#2}::operator()() "
                "const::{lambda(float)#1}"
            ),
            "vectorized_elementwise_kernel<...sqrt_kernel_cuda...>",
        ),
        (
            NATIVE.format(
                "at::native::BinaryFunctor<float, float, at::native::DivFunctor<float> >"
            ),
            "vectorized_elementwise_kernel<...DivFunctor...>",
        ),
        (
            "void at::native::(anonymous namespace)::vectorized_layer_norm_kernel<c10::Half, "
            "float, false>(int)",
            "vectorized_layer_norm_kernel<Half, float, false>",
        ),
        ("_INTERNAL_a44e09ad_4_a_cu_74489705::scale(float*)", "scale"),
        ("roots[abi:v1][abi:cw51cXTLSUwv1sDU](Array<float, 1>)", "roots"),
        ("__nv_static_3__a___Z1kPf", "k"),
        ("__nv_static_99__a__k", "__nv_static_99__a__k"),
    ],
)
def test_a_kernel_has_a_short_name(show, name, label):
    run = show(finding(kernel=name))
    assert f" born in {label} at " in run.stdout and f" born in {label}" in run.page
    assert run.findings[0]["kernel"] == name


def test_short_names_tell_kernels_apart(show):
    names = [NATIVE.format(f"at::native::FillFunctor<{type}>") for type in ("float", "double")]
    run = show(*(finding(kernel=name) for name in names))
    for text in (run.stdout, run.page):
        assert "<...FillFunctor...> [float]" in text and "<...FillFunctor...> [double]" in text
