"""Steps that describe the node, and measure what it can do at best."""

import json

from bench.kit.jobs import Fit, only_solving, run_job
from bench.kit.node import Node
from bench.kit.steps import Result, Step, Target

LAYOUT_FIELDS = ("Model name", "CPU(s)", "Thread(s) per core", "Socket(s)", "NUMA node(s)", "L2 cache", "L3 cache")
PRODUCT_INSTRUCTIONS = {"avx2", "avx512f", "avx_vnni", "avx512_vnni", "avx512_bf16", "amx_int8", "amx_bf16"}


def processor(node: Node) -> Result:
    lines = node.run(["lscpu"], {"LC_ALL": "C"}).output.splitlines()
    fields = {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
    instructions = sorted(PRODUCT_INSTRUCTIONS & set(fields.get("Flags", "").split()))
    return Result({**{name: fields.get(name) for name in LAYOUT_FIELDS}, "instructions": instructions})


def card(node: Node) -> Result:
    query = "--query-gpu=name,driver_version,memory.total,compute_cap"
    cards = node.run([node.nvidia_tool("nvidia-smi"), query, "--format=csv,noheader"]).output
    return Result({"cards": cards.splitlines()})


def devices(node: Node) -> Result:
    lines = node.run_ours([node.program("snmf"), "devices"]).output.splitlines()
    if not any(line.startswith("cuda") and line.endswith("passed") for line in lines):
        raise ValueError(lines[-1])
    return Result({"devices": lines})


def start_up(node: Node) -> Result:
    """The least of a few runs of a job with next to no work."""
    nothing = Fit("identity.npy", 2, None)
    seconds = {
        device: min(run_job(node, nothing, only_solving(1), device=device).seconds for _ in range(3))
        for device in ("cuda", "cpu")
    }
    return Result(figures={"cuda_seconds": seconds["cuda"], "cpu_seconds": seconds["cpu"]})


def ceilings(node: Node) -> Result:
    return Result(figures=node.run_python("bench.kit.ceilings", ["torch"], node.sized("8192", "32")))


def crossovers(node: Node) -> Result:
    """It has no sizes that are small enough for the stand-in."""
    node.need_card("snmf bench")
    output = node.run_ours([node.program("snmf"), "bench", "--threads", "0", "--seconds", "0.05", "--json"]).output
    return Result(figures={"bench": json.JSONDecoder().raw_decode(output, output.index("{"))[0]})


def kernel_benchmarks(node: Node) -> Result:
    """The program has the general path compiled in, so of that it times the packed kernels."""
    name, *flags = node.sized("snmf_gpu_bench", "snmf_gpu_bench_smoke --smoke").split()
    cases = node.run_ours([node.program(name), *flags]).json_lines()
    rates = [
        case["restarts_per_s"]
        for case in cases
        if case["case"] == "fused" and (case["rows"], case["columns"]) == (4, 10) and case["sparseness_h"]
    ]
    return Result(figures={"constrained_4x10_per_second": max(rates, default=0), "cases": cases})


DESCRIBING_STEPS = (
    Step("processor", 5, "lscpu describes it", processor),
    Step("card", 10, "the driver lists it", card),
    Step("devices", 20, "every device passes its self-check", devices),
)
MEASURING_STEPS = (
    Step("start_up", 15, Target("cuda_seconds", 0.6), start_up),
    Step("ceilings", 30, Target("copy_tb_per_s", at_least=3), ceilings),
)
CROSSOVERS_STEP = Step("crossovers", 30, "every fit passes its check in float64", crossovers)
KERNELS_STEP = Step("kernels", 90, Target("constrained_4x10_per_second", at_least=25e6), kernel_benchmarks)
