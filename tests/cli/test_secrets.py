"""No form of a report holds the tokens, keys and passwords of the command line."""

import json
import shlex
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent.parent / "fixtures"
SECRET = "Zq7vXw2LmN9pRt4KdY8s"
# Each @ stands for the secret in the command, and for its mask in the report.
MASKED = [
    "--token @",
    "--token=@ --lr 3",
    "-password @",
    "--hf_token @ --api-key @ --wandb.key @ --accessToken @ --client-secret @ --apikey @",
    "--aws-secret-access-key @ --db-pass @ --secret-value @ --api-keys @ --HFTOKEN @",
    "HF_TOKEN=@ PGPASSWORD=@ +logger.api_key=@",
    "--model_args pretrained=gpt2,token=@,dtype=half",
    "https://host/data?id=3&access_token=@&page=2",
    "-H 'Authorization: @' '--header=X-Api-Key: @' 'Bearer @'",
    """--config '{"api_key": "@", "max_tokens": 5}'""",
    """sh -c 'TOKEN=@ python train.py --password "@" --steps 3 --key @; ls'""",
]
ORDINARY = [
    "--max-tokens 512 --tokenizer gpt2 --max_new_tokens=64 --tokens-per-batch 4096",
    "--eos-token '</s>' --pad_token '[PAD]' --eos-token-id 2 --token 7 --num-key-value-heads 8",
    "--sort-key length --text_key content --keys a,b --monkey see --keyframes 10 --key-dim 64",
    "--password-file pw.txt --token-path t.txt --api-key-env NAME --pass 2 --passes 3 --author me",
    "--use-auth-token --steps 3 --no-password train.py --use_auth_token True --token -v",
    "hf_model_for_a_long_test sk-learn-baseline-run-0001 76c4d50a574f900bac3efcf077052112db418e0a",
    "https://host:8080/a@b ssh://git@host/repo token key password /data/key/token.txt",
]


@pytest.fixture
def shown(warpsan):
    return lambda *words: warpsan("none", "--device=cpu", "true", *words).report["command"][1:]


@pytest.mark.parametrize("line", MASKED)
def test_a_secret_is_known_by_its_name(shown, line):
    assert shown(*shlex.split(line.replace("@", SECRET))) == shlex.split(line.replace("@", "***"))


@pytest.mark.parametrize(
    ("words", "masked"),
    [
        (["--password", "1234", "--password", "-a b"], ["--password", "***"] * 2),
        (["--password=a b;c,d"], ["--password=***"]),
        ([f"hf_{SECRET}", f"--login=sk-proj-{SECRET}"], ["***", "--login=***"]),
        (["AKIA" + "A1" * 8, f"eyJ{SECRET}.{SECRET}.{SECRET}"], ["***", "***"]),
        (["--db=postgres://me:p@ss@host/db"], ["--db=postgres://me:***@host/db"]),
        ([f"https://{SECRET}@host/repo"], ["https://***@host/repo"]),
        ([f"-----BEGIN PRIVATE KEY-----\n{SECRET}\n"], ["***"]),
    ],
)
def test_a_secret_of_any_shape(shown, words, masked):
    assert shown(*words) == masked


@pytest.mark.parametrize("line", ORDINARY)
def test_ordinary_arguments_stay(shown, line):
    assert shown(*shlex.split(line)) == shlex.split(line)


def test_the_program_gets_its_secret(warpsan):
    assert warpsan("fp", "echo", "--token", SECRET).out == f"--token {SECRET}\n"


def every_form(command, native, folder, name, *words):
    paths = {form: folder / form for form in ("json", "html", "sarif", "log-file")}
    run = native(command, name, *(f"--{form}={path}" for form, path in paths.items()), *words)
    assert run.returncode == 0, run.stderr
    texts = {form: path.read_text() for form, path in paths.items()}
    assert SECRET not in "".join([*texts.values(), run.stdout, run.stderr])
    return texts


def test_the_screen_s_command_is_masked(command, native, programs, tmp_path):
    if not (programs / "job").exists():
        pytest.skip("a sanitized build has no CUDA programs for the CPU device")
    job = ["env", f"HF_TOKEN={SECRET}", programs / "job", programs / "job.cubin", "spoil"]
    texts = every_form(command, native, tmp_path, "fp", "--device=cpu", "--screen", *job)
    assert all("HF_TOKEN=***" in text for text in texts.values())


@pytest.mark.parametrize("copies", [1, 2])
def test_an_older_report_is_masked_when_it_is_rendered(command, native, tmp_path, copies):
    report = json.loads((FIXTURES / "version1.json").read_text())
    report["command"] = ["./app", "--password", f"it's {SECRET}", "--steps", "3"]
    rerun = f"warpsan fp --launch-skip 0 --launch-count 1 {shlex.join(report['command'])}"
    report["findings"][0] |= {"rerun": rerun, "details": [f"this finds the birth: {rerun}"]}
    paths = [tmp_path / f"old{copy}.json" for copy in range(copies)]
    for path in paths:
        path.write_text(json.dumps(report))
    texts = every_form(command, native, tmp_path, "report", *paths)
    assert "--launch-count 1 ./app --password '***' --steps 3\n" in texts["log-file"]
    assert json.loads(texts["json"])["command"] == ["./app", "--password", "***", "--steps", "3"]


def test_the_advice_to_move_fence_is_masked(command, native, programs, tmp_path):
    env = {
        "LD_LIBRARY_PATH": str(programs / "mock"),
        "XDG_STATE_HOME": str(tmp_path),
        "PMI_SIZE": "2",
    }
    run = native(command, "fence", "./app", "--token", SECRET, env=env)
    assert "mpiexec -n 2 ./app --token '***'\n" in run.stderr
