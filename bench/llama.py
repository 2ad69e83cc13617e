"""Runs alma against llama.cpp with a model far too small for the job, and checks that it survives the replies."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from collections import Counter
from pathlib import Path

from releases import ROOT, commit, options, run

# Each API's context in tokens, and its flags: the first audits and plans, the second writes a patch.
RUNS = {
    "openai": ("3000", ["--dimensions=performance,security"]),
    "anthropic": ("2000", ["--bench=python3 bench/comparisons.py", "--metric=output", "--idea=keep `seen` in a set"]),
}


def install(work: Path) -> None:
    if not (work / "llama").exists():
        run(work, "micromamba", "create", "-yq", "-p", work / "llama", "-c", "conda-forge", "llama.cpp=*=cpu*")
    if not (work / "model.gguf").exists():
        run(work, sys.executable, "-m", "venv", work / "venv")
        run(work, work / "venv/bin/pip", "install", "--quiet", "gguf", "huggingface_hub", "ml_dtypes", "safetensors")
        run(work, work / "venv/bin/python", ROOT / "bench/to_gguf.py", work / "model.partial")
        (work / "model.partial").rename(work / "model.gguf")


def wait_until_ready(server: subprocess.Popen[bytes], url: str) -> None:
    while server.poll() is None:
        try:
            urllib.request.urlopen(f"{url}/health").close()
            return
        except OSError:
            time.sleep(0.5)
    sys.exit("llama-server did not start; see server.log")


def trial(alma: Path, work: Path, variables: dict[str, str], flags: list[str]) -> None:
    folder = work / "repository"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(ROOT / "fixtures/duplicates", folder)
    commit(folder)
    inherited = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
    command = [str(alma), "run", "--proposers=model", "--format=json", *flags]
    ran = subprocess.run(command, cwd=folder, env=inherited | variables, check=True, stdout=subprocess.PIPE)
    outcome = json.loads(ran.stdout)
    if not (outcome["attempts"] and outcome["usage"]["output_tokens"]):
        sys.exit("the model was never heard from")
    results = Counter(attempt["outcome"] for attempt in outcome["attempts"])
    print(variables["ALMA_MODEL_API"], outcome["status"], dict(results), outcome["usage"], flush=True)


def main() -> None:
    parser = options(__doc__, "llama")
    parser.add_argument("apis", nargs="*", default=list(RUNS))
    arguments = parser.parse_args()
    work = arguments.work
    work.mkdir(parents=True, exist_ok=True)
    install(work)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    flags = f"--host 127.0.0.1 --port {port} --ctx-size 1536 --parallel 1 --threads 1 --seed 1".split()
    command = [str(work / "llama/bin/llama-server"), "--model", str(work / "model.gguf"), *flags]
    with (work / "server.log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            wait_until_ready(server, url)
            shared = {"ALMA_HOME": str(work / "home"), "ALMA_MODEL": "smollm2", "ALMA_MODEL_URL": url}
            for api in arguments.apis:
                context, flags = RUNS[api]
                variables = shared | {"ALMA_MODEL_API": api, "ALMA_MODEL_CONTEXT": context}
                trial(arguments.alma, work, variables, flags)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
